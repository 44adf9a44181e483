"""What the kernels that grow a joint tree share. The learner's `columns.py` makes the entries."""

from libc.stdint cimport int16_t, int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy

# A value's key in the high half, and its row or column in the low half. Keys rise with the values.
ctypedef uint64_t entry_t
# A value's number in a dense column, from `levels.pyx`.
ctypedef int16_t level_t

cdef extern from *:
    const uint32_t ZERO_KEY "0x80000000u"
    const uint32_t NAN_KEY "0xFFFFFFFFu"

cdef enum:
    AHEAD = 16  # how many rows before its turn a row's data is fetched
    MAX_LEVELS = 1 << 14
    NAN_LEVEL = -1

# The rows `rows[start:start + size]` of the tree's sample.
cdef struct Node:
    int64_t start
    int64_t size
    int64_t depth
    double weight

# A sparse feature's sorted entries in a node. The node's other rows have the value 0.
cdef struct Column:
    const entry_t* entries
    int64_t count
    int32_t feature


cdef inline uint32_t key_of(entry_t entry) noexcept nogil:
    return entry >> 32


cdef inline uint32_t index_of(entry_t entry) noexcept nogil:
    return <uint32_t> entry


cdef inline double value_of(uint32_t key) noexcept nogil:
    cdef uint32_t bits = key ^ ZERO_KEY if key & ZERO_KEY else ~key
    cdef float value
    memcpy(&value, &bits, sizeof(float))
    return value


cdef inline uint32_t to_key(float value) noexcept nogil:
    cdef uint32_t bits
    memcpy(&bits, &value, sizeof(float))
    return ~bits if bits & ZERO_KEY else bits | ZERO_KEY
