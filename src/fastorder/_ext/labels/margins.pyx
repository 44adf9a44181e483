"""Pair probabilities with given marginals, and the correlations of other pair probabilities."""

from libc.math cimport sqrt
from libc.stdint cimport int64_t

from ..common.pairs cimport INCOMPARABLE, OVER, TIED, UNDER

# Added to each variance, so that a label that a model has hardly seen counts as independent.
cdef double LEAST_VARIANCE = 0.01


cdef inline double find_tie(const double* table, double first, double second) noexcept nogil:
    """The chance of both labels: at the table's correlation, or as near as the marginals allow."""
    cdef double own_first = table[OVER] + table[TIED], own_second = table[UNDER] + table[TIED]
    cdef double ratio = (
        first * (1 - first) * second * (1 - second)
        / (own_first * (1 - own_first) + LEAST_VARIANCE)
        / (own_second * (1 - own_second) + LEAST_VARIANCE)
    )
    cdef double tied = first * second + (table[TIED] - own_first * own_second) * sqrt(ratio)
    return min(max(tied, first + second - 1, 0.0), first, second)


def move_margins(
    const double[:, :, ::1] tables, const double[:, ::1] marginals, double[:, :, ::1] proba
):
    """Fill `proba`, of three or four states, from `tables` of four and marginals in [0, 1]."""
    cdef int64_t row, i, j, pair
    cdef double first, second, tied
    with nogil:
        for row in range(marginals.shape[0]):
            pair = 0
            for i in range(marginals.shape[1]):
                for j in range(i + 1, marginals.shape[1]):
                    first, second = marginals[row, i], marginals[row, j]
                    tied = find_tie(&tables[row, pair, 0], first, second)
                    proba[row, pair, OVER] = first - tied
                    proba[row, pair, UNDER] = second - tied
                    proba[row, pair, INCOMPARABLE] = max(1 - first - second + tied, 0.0)
                    if proba.shape[2] == 4:
                        proba[row, pair, TIED] = tied
                    else:
                        proba[row, pair, INCOMPARABLE] += tied
                    pair += 1
