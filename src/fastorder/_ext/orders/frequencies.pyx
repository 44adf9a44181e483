# distutils: language = c++
"""Probabilities of labels and pairs, as weighted frequencies among each row's neighbours."""

import numpy as np

cimport cython

from ..common.pairs cimport pair_index
from ..common.tally cimport add, restart


@cython.final
cdef class Frequencies:
    """Trusts the arrays of a `Neighbours`, whose docstring describes them."""

    def __cinit__(self, neighbours):
        self.starts, self.members = neighbours.starts, neighbours.members
        self.weights = neighbours.weights
        self.label_starts, self.labels = neighbours.label_starts, neighbours.labels
        self.n_rows, self.n_labels = self.starts.shape[0] - 1, neighbours.n_labels

    def write_marginals(self, double[:, ::1] marginals):
        """Fill the zeroed `marginals`."""
        cdef int64_t row, slot, member, position
        cdef double weight
        cdef double* sums
        with nogil:
            for row in range(self.n_rows):
                sums = &marginals[row, 0]
                for slot in range(self.starts[row], self.starts[row + 1]):
                    member, weight = self.members[slot], self.weights[slot]
                    for position in range(self.label_starts[member], self.label_starts[member + 1]):
                        sums[self.labels[position]] += weight

    def write_pairs(self, double[:, :, ::1] proba):
        cdef int64_t n_labels = self.n_labels, n_states = proba.shape[2]
        cdef int64_t row, slot, member, position, other, end, offset, i, j, pair
        cdef double weight
        cdef double* out
        cdef double[:, ::1] marginals = np.zeros((self.n_rows, n_labels))
        cdef vector[double] both = vector[double](proba.shape[1])
        self.write_marginals(marginals)
        with nogil:
            for row in range(self.n_rows if n_labels > 1 else 0):
                for slot in range(self.starts[row], self.starts[row + 1]):
                    member, weight = self.members[slot], self.weights[slot]
                    end = self.label_starts[member + 1]
                    for position in range(self.label_starts[member], end):
                        offset = pair_index(self.labels[position], 0, n_labels)
                        for other in range(position + 1, end):
                            both[offset + self.labels[other]] += weight
                pair, out = 0, &proba[row, 0, 0]
                for i in range(n_labels):
                    for j in range(i + 1, n_labels):
                        write_states(
                            marginals[row, i], marginals[row, j], both[pair], n_states,
                            out + pair * n_states,
                        )
                        both[pair] = 0
                        pair += 1

    def list_marginals(self):
        """The marginals that are not 0, as CSR's values, unsorted indices and starts."""
        cdef int64_t[::1] starts = np.zeros(self.n_rows + 1, np.int64)
        cdef vector[int32_t] labels, seen
        cdef vector[int64_t] seen_starts
        cdef vector[double] sums
        cdef Tally tally
        cdef int64_t row
        with nogil:
            for row in range(self.n_rows):
                self.tally_labels(row, &tally, &seen_starts, &seen)
                labels.insert(labels.end(), tally.keys.begin(), tally.keys.begin() + tally.size)
                sums.insert(sums.end(), tally.sums.begin(), tally.sums.begin() + tally.size)
                starts[row + 1] = labels.size()
        return (
            np.frombuffer((<char*> sums.data())[:sums.size() * sizeof(double)], np.float64),
            np.frombuffer((<char*> labels.data())[:labels.size() * sizeof(int32_t)], np.int32),
            np.asarray(starts),
        )

    cdef int tally_labels(
        self, int64_t row, Tally* tally, vector[int64_t]* starts, vector[int32_t]* seen
    ) except -1 nogil:
        """Sum a row's marginals, and list each neighbour's labels by position in the tally."""
        cdef int64_t slot, member, position, count = 0
        cdef double weight
        starts.assign(1, 0)
        for slot in range(self.starts[row], self.starts[row + 1]):
            member = self.members[slot]
            count += self.label_starts[member + 1] - self.label_starts[member]
            starts.push_back(count)
        restart(tally, count, self.n_labels)
        seen.resize(count)
        cdef int32_t* out = seen.data()
        for slot in range(self.starts[row], self.starts[row + 1]):
            member, weight = self.members[slot], self.weights[slot]
            for position in range(self.label_starts[member], self.label_starts[member + 1]):
                out[0] = add(tally, self.labels[position], weight)
                out += 1
        return 0
