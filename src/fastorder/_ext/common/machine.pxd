"""What the walkers ask of the processor."""

from libc.stdint cimport int64_t, uintptr_t

cdef extern from "avx2.h" nogil:
    bint has_avx2 "FASTORDER_HAS_AVX2"()
    # call_in_avx2(function, pointer), for a pointer that is held in a variable.
    void call_in_avx2 "FASTORDER_CALL_IN_AVX2"(...)

cdef extern from * nogil:
    """
    #ifdef __GNUC__
    #define fastorder_fetch_byte(start, i, byte) \\
        __builtin_prefetch((const void*) ((uintptr_t) (start) + (i) * sizeof(*(start)) + (byte)))
    #else
    #define fastorder_fetch_byte(start, i, byte) ((void) 0)
    #endif
    #define fastorder_prefetch(start, i) fastorder_fetch_byte(start, i, 0)
    #define fastorder_prefetch_ends(start, i) \\
        (fastorder_prefetch(start, i), fastorder_fetch_byte(start, i, sizeof(*(start)) - 1))
    """
    # Begin to load start[i], which need not exist.
    void prefetch "fastorder_prefetch"(const void* start, int64_t i)
    # The same for an item that may lie in two cache lines, as the splits of a loaded model do.
    void prefetch_ends "fastorder_prefetch_ends"(const void* start, int64_t i)

cdef enum:
    CACHE_LINE = 64


cdef inline void* align(void* start) noexcept nogil:
    """The first start of a cache line at or after `start`."""
    return <char*> start + (-<uintptr_t> start) % CACHE_LINE
