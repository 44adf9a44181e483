from libc.stdint cimport int32_t, int64_t

cdef enum:
    MAX_ROWS = 1024

cdef struct Tree:
    const void* splits  # of its forest
    int32_t root


cdef class Walker:
    cdef readonly int64_t n_rows
    cdef int64_t n_features
    cdef bint wide
    cdef bint avx2
    cdef int64_t max_trees
    cdef int64_t workspace_bytes

    cdef int64_t walk(
        self, const Tree* trees, int64_t n_trees, int32_t* leaves, void* workspace
    ) noexcept nogil


cdef int check_cells(
    Walker walker, const int32_t[::1] rows, const int32_t[::1] features, const double[::1] values
) except -1
