# distutils: language = c++
"""One row's label distribution under a calibration, which leaves no label a marginal of 0.

So the tally holds every label, at its own position.
"""

import numpy as np

cimport cython
from libc.stdint cimport int32_t, int64_t
from libcpp.algorithm cimport binary_search
from libcpp.vector cimport vector

from ..common.pairs cimport pair_index
from ..common.tally cimport Tally
from ..labels.ties cimport clip_tie, find_tie, find_tie_at
from .frequencies cimport Frequencies
from .mixture cimport Mixture


@cython.final
cdef class CalibratedMixture(Mixture):
    """Pairs with these `marginals`, as `CalibratedModel.pair_proba` gives them.

    They keep the correlations of the `frequencies`. Without those they have the odds `ratios`, and
    without any they are independent. `nested` is None or `Hierarchy.nested`.
    """

    cdef const double[:, ::1] marginals
    cdef const double[::1] ratios
    cdef const int32_t[::1] nested_starts, nested
    cdef bint has_frequencies
    cdef Tally counted
    cdef vector[double] uncalibrated
    cdef vector[int32_t] heavy

    def __init__(self, Frequencies frequencies, marginals, ratios, nested):
        cdef int32_t label, n_labels = marginals.shape[1]
        self.frequencies = frequencies
        self.has_frequencies = frequencies is not None
        self.marginals = marginals
        self.ratios = ratios
        if nested is None:
            self.nested_starts = np.zeros(n_labels + 1, np.int32)
            self.nested = np.zeros(1, np.int32)
        else:
            self.nested_starts = nested.indptr.astype(np.int32, copy=False)
            self.nested = nested.indices.astype(np.int32, copy=False)
        for label in range(n_labels):
            self.tally.keys.push_back(label)
        self.tally.size = n_labels
        self.width = n_labels // 64 + 1
        self.by_table = True

    cdef int load(self, int64_t row) except -1 nogil:
        cdef const double* marginals = &self.marginals[row, 0]
        cdef int64_t i
        self.tally.sums.assign(marginals, marginals + self.tally.size)
        self.is_indexed = not self.has_frequencies
        if self.has_frequencies:
            self.frequencies.list_neighbours(row, &self.neighbours)
            self.frequencies.tally_labels(&self.neighbours, &self.counted, &self.table)
            self.uncalibrated.assign(self.tally.size, 0)
            for i in range(self.counted.size):
                self.uncalibrated[self.counted.keys[i]] = self.counted.sums[i]
        return 0

    cdef int count_pairs(self, const vector[int32_t]* core) except -1 nogil:
        cdef size_t i, j, pair = 0
        Mixture.count_pairs(self, core)
        for i in range(core.size()):
            for j in range(i + 1, core.size()):
                self.both[pair] = self.find_both(core[0][i], core[0][j], self.both[pair])
                pair += 1
        return 0

    cdef int find_wishes(self, const vector[int32_t]* heavy, int64_t n_states) except -1 nogil:
        self.heavy = heavy[0]
        return Mixture.find_wishes(self, heavy, n_states)

    cdef int count_with(self, int64_t place) except -1 nogil:
        cdef int32_t heavy = self.heavy[place], light
        Mixture.count_with(self, place)
        for light in self.undecided:
            self.both[light] = self.find_both(
                min(heavy, light), max(heavy, light), self.both[light]
            )
        return 0

    cdef inline double find_both(self, int32_t i, int32_t j, double frequency) noexcept nogil:
        """For labels i < j, from their joint `frequency` among the neighbours."""
        cdef double first = self.tally.sums[i], second = self.tally.sums[j]
        cdef double both = first * second
        cdef const int32_t* nested = &self.nested[0]
        if binary_search(nested + self.nested_starts[i], nested + self.nested_starts[i + 1], j):
            return min(first, second)
        if self.has_frequencies:
            both = find_tie(self.uncalibrated[i], self.uncalibrated[j], frequency, first, second)
        elif self.ratios.shape[0]:
            both = find_tie_at(self.ratios[pair_index(i, j, self.tally.size)], first, second)
        return clip_tie(both, first, second)
