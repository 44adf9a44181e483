# distutils: language = c++
"""The frequencies of labels and pairs within single leaves."""

import numpy as np

from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector

from .frequencies cimport Frequencies, sum_empty
from .mixture cimport Mixture

cdef enum:
    # Reading this many numbers of a summary is about as quick as weighing one member.
    NUMBERS_PER_MEMBER = 4


def summarise_leaves(Frequencies leaves, const int64_t[::1] chosen, bint with_pairs):
    """Summarise those of the `chosen` rows of `leaves` for which that is cheaper than the members.

    Return these leaves, and each one's number of labels, chance of no label, labels, their chances
    and, if `with_pairs`, their pairs' joint frequencies.
    """
    cdef Mixture mixture = Mixture(leaves)
    cdef vector[int64_t] kept, sizes
    cdef vector[int32_t] labels, positions
    cdef vector[double] empty, chances, joint
    cdef int64_t i, size, n_pairs
    cdef int32_t position
    with nogil:
        for i in range(chosen.shape[0]):
            mixture.load(chosen[i])
            size = mixture.tally.size
            n_pairs = size * (size - 1) // 2 if with_pairs else 0
            if size + n_pairs > NUMBERS_PER_MEMBER * <int64_t> mixture.neighbours.size():
                continue
            kept.push_back(chosen[i])
            sizes.push_back(size)
            empty.push_back(sum_empty(&mixture.neighbours))
            positions.clear()
            for position in range(size):
                positions.push_back(position)
            mixture.sort_by_label(&positions)
            for position in positions:
                labels.push_back(mixture.tally.keys[position])
                chances.push_back(mixture.tally.sums[position])
            if with_pairs:
                mixture.count_pairs(&positions)
                joint.insert(joint.end(), mixture.both.begin(), mixture.both.end())
    return (
        to_array(kept.data(), kept.size(), np.int64),
        to_array(sizes.data(), sizes.size(), np.int64),
        to_array(empty.data(), empty.size(), np.float64),
        to_array(labels.data(), labels.size(), np.int32),
        to_array(chances.data(), chances.size(), np.float64),
        to_array(joint.data(), joint.size(), np.float64),
    )


cdef to_array(const void* start, int64_t length, dtype):
    cdef int64_t n_bytes = length * np.dtype(dtype).itemsize
    return np.frombuffer((<const char*> start)[:n_bytes], dtype)
