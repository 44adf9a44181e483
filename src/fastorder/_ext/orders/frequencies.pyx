# distutils: language = c++
"""Probabilities of labels and pairs, as weighted frequencies among each row's neighbours."""

import numpy as np

cimport cython
from libc.math cimport NAN, signbit
from libcpp.algorithm cimport sort
from libcpp.utility cimport pair

from ..common.machine cimport prefetch
from ..common.pairs cimport pair_index
from ..common.tally cimport add, restart

cdef enum:
    # Scanning this many cells of a table for all labels costs about as much as hashing one label.
    CELLS_PER_LABEL = 8


cdef void add_labels(const vector[Neighbour]* neighbours, double* sums) noexcept nogil:
    cdef Neighbour near
    cdef int64_t n, i
    for n in range(<int64_t> neighbours.size()):
        near = neighbours[0][n]
        if near.chances == NULL:
            for i in range(near.size):
                sums[near.labels[i]] += near.weight
        else:
            for i in range(near.size):
                sums[near.labels[i]] += near.weight * near.chances[i]


cdef void add_pairs(
    const vector[Neighbour]* neighbours, int64_t n_labels, double* both
) noexcept nogil:
    cdef Neighbour near
    cdef int64_t n, i, j, offset
    for n in range(<int64_t> neighbours.size()):
        near = neighbours[0][n]
        for i in range(near.size):
            offset = pair_index(near.labels[i], 0, n_labels)
            if near.chances == NULL:
                for j in range(i + 1, near.size):
                    both[offset + near.labels[j]] += near.weight
            else:
                for j in range(i + 1, near.size):
                    both[offset + near.labels[j]] += near.weight * near.joint[j - i - 1]
                near.joint += near.size - i - 1


cdef int sort_tally(Tally* tally, vector[pair[int32_t, double]]* entries) except -1 nogil:
    cdef int64_t i
    entries.resize(tally.size)
    for i in range(tally.size):
        entries[0][i] = pair[int32_t, double](tally.keys[i], tally.sums[i])
    sort(entries.begin(), entries.end())
    for i in range(tally.size):
        tally.keys[i], tally.sums[i] = entries[0][i].first, entries[0][i].second
    return 0


@cython.final
cdef class Frequencies:
    """Trusts the arrays of a `Neighbours`, whose docstring describes them."""

    def __cinit__(self, neighbours):
        self.starts, self.members = neighbours.starts, neighbours.members
        self.weights = neighbours.weights
        self.label_starts, self.labels = neighbours.label_starts, neighbours.labels
        self.chances, self.empty, self.joint_starts, self.joint = neighbours.summaries
        self.n_rows, self.n_labels = self.starts.shape[0] - 1, neighbours.n_labels
        self.first_summary = self.label_starts.shape[0] - 1 - self.empty.shape[0]

    def write_marginals(self, double[:, ::1] marginals, double[::1] empty):
        """Fill the zeroed `marginals`, and each row's chance of no label.

        A row without neighbours has NaN for its marginals.
        """
        cdef vector[Neighbour] neighbours
        cdef int64_t row, label
        cdef double* sums
        with nogil:
            for row in range(self.n_rows):
                sums = &marginals[row, 0]
                self.list_neighbours(row, &neighbours)
                add_labels(&neighbours, sums)
                empty[row] = sum_empty(&neighbours)
                for label in range(self.n_labels):
                    sums[label] = NAN if neighbours.empty() else min(sums[label], 1.0)

    def write_pairs(self, double[:, :, ::1] proba):
        cdef int64_t n_labels = self.n_labels, n_states = proba.shape[2], row, i, j, at
        cdef double* out
        cdef vector[Neighbour] neighbours
        cdef vector[double] marginals, both
        with nogil:
            for row in range(self.n_rows if n_labels > 1 else 0):
                marginals.assign(n_labels, 0)
                both.assign(proba.shape[1], 0)
                self.list_neighbours(row, &neighbours)
                add_labels(&neighbours, marginals.data())
                add_pairs(&neighbours, n_labels, both.data())
                at, out = 0, &proba[row, 0, 0]
                for i in range(n_labels):
                    for j in range(i + 1, n_labels):
                        write_states(
                            marginals[i], marginals[j], both[at], n_states, out + at * n_states
                        )
                        at += 1

    def list_marginals(self):
        """The marginals of the labels that occur, and each row's chance of no label.

        The marginals come as values, rising labels, and each row's count.
        """
        cdef int64_t row, slot, member, i, count, at = 0, most = 0
        for row in range(self.n_rows):
            count = 0
            for slot in range(self.starts[row], self.starts[row + 1]):
                member = self.members[slot]
                count += self.label_starts[member + 1] - self.label_starts[member]
            most += min(count, self.n_labels)
        value_array, label_array = np.empty(most), np.empty(most, np.int32)
        count_array, empty_array = np.empty(self.n_rows, np.int64), np.empty(self.n_rows)
        cdef double[::1] values = value_array, empty = empty_array
        cdef int32_t[::1] labels = label_array
        cdef int64_t[::1] counts = count_array
        cdef vector[Neighbour] neighbours
        cdef vector[double] table
        cdef vector[pair[int32_t, double]] entries
        cdef Tally tally
        with nogil:
            for row in range(self.n_rows):
                self.list_neighbours(row, &neighbours)
                if not self.tally_labels(&neighbours, &tally, &table):
                    sort_tally(&tally, &entries)
                counts[row], empty[row] = tally.size, sum_empty(&neighbours)
                for i in range(tally.size):
                    values[at + i], labels[at + i] = min(tally.sums[i], 1.0), tally.keys[i]
                at += tally.size
        return value_array[:at], label_array[:at], count_array, empty_array

    cdef int list_neighbours(self, int64_t row, vector[Neighbour]* neighbours) except -1 nogil:
        cdef int64_t first = self.starts[row], n, member, start, summary
        cdef const int32_t* labels = &self.labels[0] if self.labels.shape[0] else NULL
        cdef Neighbour* near
        neighbours.resize(self.starts[row + 1] - first)
        for n in range(<int64_t> neighbours.size()):
            near, member = &neighbours[0][n], self.members[first + n]
            start, summary = self.label_starts[member], member - self.first_summary
            prefetch(labels, start)
            near.weight, near.labels = self.weights[first + n], labels + start
            near.size = self.label_starts[member + 1] - start
            near.chances = near.joint = NULL
            near.empty = near.size == 0
            if summary >= 0 and near.size:
                near.chances = &self.chances[start - self.label_starts[self.first_summary]]
                near.empty = self.empty[summary]
                if self.joint_starts[summary] < self.joint.shape[0]:
                    near.joint = &self.joint[self.joint_starts[summary]]
        return 0

    cdef int tally_labels(
        self, const vector[Neighbour]* neighbours, Tally* tally, vector[double]* table
    ) except -1 nogil:
        """Sum the marginals. Say if that went through the `table`, which sorts the labels."""
        cdef int64_t n, i, count = 0, size = 0
        cdef double chance
        cdef Neighbour near
        for n in range(<int64_t> neighbours.size()):
            count += neighbours[0][n].size
        if count * CELLS_PER_LABEL < self.n_labels:
            restart(tally, count, self.n_labels)
            for n in range(<int64_t> neighbours.size()):
                near = neighbours[0][n]
                for i in range(near.size):
                    chance = near.chances[i] if near.chances else 1
                    add(tally, near.labels[i], near.weight * chance)
            return False

        # Between calls the table holds -0, whose sign goes with any term, even one that underflows.
        table.resize(self.n_labels, -0.0)
        tally.keys.resize(self.n_labels)
        tally.sums.resize(self.n_labels)
        cdef double* cells = table.data()
        cdef double* sums = tally.sums.data()
        cdef int32_t* keys = tally.keys.data()
        add_labels(neighbours, cells)
        for i in range(self.n_labels):
            keys[size] = i
            size += not signbit(cells[i])
        for i in range(size):
            sums[i], cells[keys[i]] = cells[keys[i]], -0.0
        tally.size = size
        return True
