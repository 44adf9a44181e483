"""The kernels' hash table: open addressing for keys that are not negative.

The caller keeps the array of keys, and beside it whatever else the slots hold.
"""

from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint64_t
from libcpp.vector cimport vector

cdef enum:
    VACANT = -1

ctypedef fused HashKey:
    int32_t
    int64_t

cdef struct Hashing:
    uint64_t multiplier
    int shift
    int64_t n_slots  # a power of two

# A table that holds nothing but its keys, which are 64-bit fingerprints less their lowest bit.
cdef struct KeySet:
    Hashing hashing
    vector[int64_t] keys


cdef inline Hashing size_hashing(int64_t least_slots, int64_t key_range) noexcept nogil:
    """For keys below `key_range`. If there is a slot for each of those, it is the key itself."""
    cdef int bits = 1
    while (<int64_t> 1 << bits) < least_slots:
        bits += 1
    if key_range <= <int64_t> 1 << bits:
        return Hashing(1, 0, <int64_t> 1 << bits)
    # 2^64 over the golden ratio (Knuth's multiplicative hashing).
    return Hashing(0x9E3779B97F4A7C15ULL, 64 - bits, <int64_t> 1 << bits)


cdef inline Hashing plan_hashing(int64_t n_keys, int64_t key_range) noexcept nogil:
    """Ample room for `n_keys` keys, in a table that is read far more often than it is cleared."""
    return size_hashing(max(4096, 4 * min(n_keys, key_range)), key_range)


cdef inline int64_t find_slot(Hashing hashing, const HashKey* keys, int64_t key) noexcept nogil:
    """The slot that has `key`, or else the vacant one where it belongs."""
    cdef int64_t slot = (<uint64_t> key * hashing.multiplier) >> hashing.shift
    # One branch, and a rare one: whether a key is present cannot be predicted.
    while min(<uint64_t> (keys[slot] ^ key), <uint64_t> (keys[slot] ^ VACANT)) != 0:
        slot = (slot + 1) & (hashing.n_slots - 1)
    return slot


cdef inline int clear_keys(KeySet* table, int64_t n_keys) except -1 nogil:
    """Empty the set, and make room for so many keys."""
    table.hashing = size_hashing(2 * n_keys + 16, INT64_MAX)
    table.keys.assign(table.hashing.n_slots, VACANT)
    return 0


cdef inline bint has_key(const KeySet* table, uint64_t fingerprint) noexcept nogil:
    cdef const int64_t* keys = table.keys.const_data()
    return keys[find_slot(table.hashing, keys, fingerprint >> 1)] != VACANT


cdef inline bint add_key(KeySet* table, uint64_t fingerprint) noexcept nogil:
    """Say whether it is new."""
    cdef int64_t* keys = table.keys.data()
    cdef int64_t slot = find_slot(table.hashing, keys, fingerprint >> 1)
    cdef bint is_new = keys[slot] == VACANT
    keys[slot] = fingerprint >> 1
    return is_new
