from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector

from ..common.pairs cimport INCOMPARABLE, OVER, TIED, UNDER
from ..common.tally cimport Tally


cdef class Frequencies:
    cdef const int64_t[::1] starts, label_starts
    cdef const int32_t[::1] members, labels
    cdef const double[::1] weights
    cdef int64_t n_rows, n_labels

    cdef int tally_labels(
        self, int64_t row, Tally* tally, vector[int64_t]* starts, vector[int32_t]* seen
    ) except -1 nogil


cdef inline void write_states(
    double first, double second, double both, int64_t n_states, double* proba
) noexcept nogil:
    """A pair's state probabilities, from P(y_i = 1), P(y_j = 1) and P(y_i = y_j = 1)."""
    # Rounding is monotone and a marginal sums the same terms and more, so these are >= 0.
    cdef double over = first - both, under = second - both
    proba[OVER] = over
    proba[UNDER] = under
    if n_states == 4:
        proba[TIED] = both
        proba[INCOMPARABLE] = max(1 - first - under, 0.0)
    else:
        proba[INCOMPARABLE] = max(1 - over - under, 0.0)
