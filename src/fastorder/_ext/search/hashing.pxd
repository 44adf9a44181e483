"""Sets of odd 64-bit keys in a table whose size is a power of two, with 0 for an empty place."""

from libc.stdint cimport uint64_t
from libcpp.vector cimport vector


cdef inline uint64_t* find(vector[uint64_t]* table, uint64_t key) noexcept nogil:
    """The key's place, or the empty place where it belongs."""
    cdef uint64_t* places = table.data()
    cdef size_t at = key >> 40
    while True:
        at &= table.size() - 1
        if places[at] == 0 or places[at] == key:
            return &places[at]
        at += 1


cdef inline int clear_keys(vector[uint64_t]* table, size_t n_keys) except -1 nogil:
    """Make room for so many keys."""
    cdef size_t size = 16
    while size < 2 * n_keys:
        size *= 2
    table.assign(size, 0)
    return 0
