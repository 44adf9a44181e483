from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector

from ..common.pairs cimport INCOMPARABLE, OVER, TIED, UNDER
from ..common.tally cimport Tally

# One of a row's neighbours: a training row, or the summary of a leaf.
cdef struct Neighbour:
    double weight
    const int32_t* labels  # in rising order
    int64_t size
    const double* chances  # of a summary's labels; NULL for a training row, where all are 1
    const double* joint  # of a summary's pairs, if it has them
    double empty  # the chance of no label


cdef class Frequencies:
    cdef const int64_t[::1] starts, label_starts, joint_starts
    cdef const int32_t[::1] members, labels
    cdef const double[::1] weights, chances, empty, joint
    cdef int64_t n_rows, n_labels
    cdef int64_t first_summary  # among the members

    cdef int list_neighbours(self, int64_t row, vector[Neighbour]* neighbours) except -1 nogil
    cdef int tally_labels(
        self, const vector[Neighbour]* neighbours, Tally* tally, vector[double]* table
    ) except -1 nogil


cdef inline double sum_empty(const vector[Neighbour]* neighbours) noexcept nogil:
    cdef double empty = 0
    cdef size_t i
    for i in range(neighbours.size()):
        empty += neighbours[0][i].weight * neighbours[0][i].empty
    return min(empty, 1.0)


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
