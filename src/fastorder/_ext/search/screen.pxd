from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint8_t

from ..common.pairs cimport INCOMPARABLE, TIED

cdef enum Scoring:
    HAMMING
    SUBSET
    REWARD
    SCORES

# The caller's array, read in place. Strides are in bytes.
cdef struct Source:
    const char* data
    int64_t n_pairs
    int64_t instance_stride
    int64_t pair_stride
    int64_t state_stride
    int n_columns
    int n_states
    bint is_double
    bint use_avx2
    Scoring scoring
    const double* reward
    int64_t reward_stride  # in values; 0 if all pairs share one table

cdef struct Screened:
    bint valid
    bint forbids  # whether some score is minus infinity
    double total  # of each pair's best score
    double magnitude  # the largest finite absolute score; 1 for HAMMING and SUBSET

cdef Screened screen(const Source* source, int64_t instance, uint8_t* states) noexcept nogil


cdef inline void read_values(
    const Source* source, int64_t instance, int64_t pair, double* values
) noexcept nogil:
    cdef int64_t stride = source.state_stride
    cdef const char* first = (
        source.data + instance * source.instance_stride + pair * source.pair_stride
    )
    cdef int column
    if source.is_double:
        for column in range(3):
            values[column] = (<const double*> (first + column * stride))[0]
        values[3] = (<const double*> (first + 3 * stride))[0] if source.n_columns == 4 else 0
    else:
        for column in range(3):
            values[column] = (<const float*> (first + column * stride))[0]
        values[3] = (<const float*> (first + 3 * stride))[0] if source.n_columns == 4 else 0


cdef inline void to_merits(const Source* source, int64_t pair, double* values) noexcept nogil:
    """Turn a pair's values into its states' scores, short of the logarithm under SUBSET."""
    cdef const double* table
    cdef double[4] expected = [0, 0, 0, 0]
    cdef int truth, state
    if source.n_states == 3:
        values[INCOMPARABLE] += values[TIED]
    if source.scoring == REWARD:
        table = source.reward + pair * source.reward_stride
        for truth in range(4):
            for state in range(4):
                if truth < source.n_states and state < source.n_states:
                    expected[state] += values[truth] * table[truth * source.n_states + state]
        for state in range(4):
            values[state] = expected[state]
    if source.n_states == 3:
        values[TIED] = -INFINITY


cdef inline void read_merits(
    const Source* source, int64_t instance, int64_t pair, double* merits
) noexcept nogil:
    read_values(source, instance, pair, merits)
    to_merits(source, pair, merits)
