from libc.stdint cimport int64_t, uint8_t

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

cdef void read_scores(
    const Source* source, int64_t instance, int64_t pair, double* scores
) noexcept nogil
cdef double read_cost(
    const Source* source, int64_t instance, int64_t pair, int best, int state, double scale
) noexcept nogil
cdef Screened screen(const Source* source, int64_t instance, uint8_t* states) noexcept nogil
