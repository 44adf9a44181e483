# distutils: language = c++
"""From the leaves that a row reaches in the joint forest to its weighted members.

A negative leaf is left out. `sole_members` has a leaf's only member, or -1 if it has several.
Most leaves have one, and that table spares them three reads from far memory.
"""

import numpy as np

from libc.stdint cimport int32_t, int64_t

from ...common.machine cimport prefetch
from ...common.tally cimport Tally, add, restart


def count_members(
    const int32_t[:, ::1] leaves, const int64_t[::1] member_starts,
    const int32_t[::1] sole_members,
):
    """The members of each row's leaves, counting repeats, and the most that a row has."""
    count_array = np.empty(leaves.shape[0], np.int64)
    cdef int64_t[::1] counts = count_array
    cdef int64_t row, tree, count, most = 0
    cdef int32_t leaf
    with nogil:
        for row in range(leaves.shape[0]):
            count = 0
            for tree in range(leaves.shape[1]):
                prefetch(&sole_members[0], leaves[min(row + 1, leaves.shape[0] - 1), tree])
                leaf = leaves[row, tree]
                if leaf < 0:
                    continue
                if sole_members[leaf] >= 0:
                    count += 1
                else:
                    count += member_starts[leaf + 1] - member_starts[leaf]
            counts[row] = count
            most = max(most, count)
    return count_array, most


def weigh_members(
    const int32_t[:, ::1] leaves,
    const int64_t[::1] counts,
    const int64_t[::1] member_starts,
    const int32_t[::1] sole_members,
    const int32_t[::1] members,
    const double[::1] shares,
    int64_t n_members,
):
    """Each row's members and their mean shares, as the three arrays of a CSR matrix.

    `counts` is from `count_members`.
    """
    cdef int64_t row, tree, slot, start, n_used, n_rows = leaves.shape[0]
    cdef int64_t most = 0
    for row in range(n_rows):
        most += min(counts[row], n_members)
    cdef int32_t leaf
    cdef Tally tally
    start_array = np.zeros(n_rows + 1, np.int64)
    member_array, weight_array = np.empty(most, np.int32), np.empty(most)
    cdef int64_t[::1] starts = start_array
    cdef int32_t[::1] reached = member_array
    cdef double[::1] weights = weight_array
    with nogil:
        for row in range(n_rows):
            restart(&tally, counts[row], n_members)
            n_used = 0
            for tree in range(leaves.shape[1]):
                # Leaves lie far apart in memory, so those of the next rows are fetched early.
                prefetch(&sole_members[0], leaves[min(row + 2, n_rows - 1), tree])
                leaf = leaves[min(row + 1, n_rows - 1), tree]
                if leaf >= 0 and sole_members[leaf] < 0:
                    prefetch(&members[0], member_starts[leaf])
                    prefetch(&shares[0], member_starts[leaf])
                leaf = leaves[row, tree]
                if leaf < 0:
                    continue
                n_used += 1
                if sole_members[leaf] >= 0:
                    add(&tally, sole_members[leaf], 1)
                    continue
                for slot in range(member_starts[leaf], member_starts[leaf + 1]):
                    add(&tally, members[slot], shares[slot])
            start = starts[row]
            for slot in range(tally.size):
                reached[start + slot] = tally.keys[slot]
                weights[start + slot] = tally.sums[slot] / n_used
            starts[row + 1] = start + tally.size
    end = starts[n_rows]
    return start_array, member_array[:end], weight_array[:end]
