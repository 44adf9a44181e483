# distutils: language = c++
"""Packing one target's trees, from the results of `Grower.grow`, into a forest."""

import numpy as np

cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t
from libcpp.map cimport map
from libcpp.pair cimport pair
from libcpp.vector cimport vector

from .grow cimport MAX_STATES, Tally, total_weight
from ..split cimport Split32

from ..split import SPLIT32


@cython.final
cdef class Leaves:
    """A forest's table of values: the pure leaves, then each different mixed one."""

    cdef int n_states
    cdef vector[double] values
    cdef map[pair[uint64_t, uint64_t], int32_t] known

    def __init__(self, int n_states):
        self.n_states = n_states
        self.values.resize(n_states * n_states)
        for state in range(n_states):
            self.values[state * (n_states + 1)] = 1

    cdef int32_t find_row(self, const Tally* leaf) except -1:
        cdef int state
        cdef int32_t* row = &self.known[pair[uint64_t, uint64_t](
            <uint64_t> leaf.weights[0] << 32 | leaf.weights[1],
            <uint64_t> leaf.weights[2] << 32 | leaf.weights[3],
        )]
        if row[0] == 0:
            row[0] = self.values.size() // self.n_states
            for state in range(self.n_states):
                self.values.push_back(leaf.weights[state] / <double> total_weight(leaf))
        return row[0]

    cdef inline int32_t renumber(self, int32_t node, int32_t offset, const Tally* mixed) except? 0:
        if node < -MAX_STATES:
            return ~self.find_row(mixed + ~node - MAX_STATES)
        return node + (offset if node >= 0 else 0)


def gather_forest(pieces, int64_t target, int n_states):
    """A target's splits, roots, values and importances, from pieces with its trees in order."""
    cdef const int32_t[:, ::1] words, tallies, own_roots
    cdef const double[::1] own_importances
    cdef const int64_t[::1] starts
    cdef int64_t tree, k, index, n_splits = 0, n_trees = 0
    for _, _, _, own_roots, starts in pieces:
        n_trees += own_roots.shape[0]
        for tree in range(own_roots.shape[0]):
            index = tree * own_roots.shape[1] + target
            n_splits += starts[index + 1] - starts[index]
    if n_splits + n_trees >= 2**31 - MAX_STATES:
        raise ValueError("a forest has too many nodes: lower n_estimators or max_depth")

    splits, roots = np.empty(n_splits, SPLIT32), np.empty(n_trees, np.int32)
    cdef Split32[::1] new_splits = splits
    cdef int32_t[::1] new_roots = roots
    cdef double[::1] importances = np.empty(n_splits)
    cdef Leaves leaves = Leaves(n_states)
    cdef const Tally* mixed
    cdef Split32 split
    cdef int32_t offset
    n_splits = n_trees = 0
    for words, own_importances, tallies, own_roots, starts in pieces:
        mixed = <const Tally*> &tallies[0, 0] if tallies.shape[0] else <const Tally*> NULL
        for tree in range(own_roots.shape[0]):
            index, offset = tree * own_roots.shape[1] + target, n_splits
            new_roots[n_trees] = leaves.renumber(own_roots[tree, target], offset, mixed)
            n_trees += 1
            for k in range(starts[index], starts[index + 1]):
                split = (<const Split32*> &words[k, 0])[0]
                split.left = leaves.renumber(split.left, offset, mixed)
                split.right = leaves.renumber(split.right, offset, mixed)
                new_splits[n_splits], importances[n_splits] = split, own_importances[k]
                n_splits += 1
    values = np.array(<double[:leaves.values.size()]> leaves.values.data())
    return splits, roots, values.reshape(-1, n_states), np.asarray(importances)
