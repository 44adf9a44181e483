from libc.stdint cimport int32_t, int64_t, uint32_t


cdef uint32_t draw_state(uint32_t seed) noexcept nogil
cdef void draw_counts(
    uint32_t seed, int64_t n_rows, int64_t n_draws, const double* cdf, int32_t* counts
) noexcept nogil
