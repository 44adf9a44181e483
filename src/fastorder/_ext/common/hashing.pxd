"""Open addressing for keys that are not negative. The caller keeps what the slots hold."""

from libc.stdint cimport int64_t, uint64_t

cdef enum:
    VACANT = -1

cdef struct Hashing:
    uint64_t multiplier
    int shift
    int64_t n_slots  # a power of two


cdef inline Hashing plan_hashing(int64_t n_keys, int64_t key_range) noexcept nogil:
    """Room for `n_keys` keys below `key_range`, in memory that does not grow with that range."""
    cdef int bits = 12
    while (<int64_t> 1 << bits) < 4 * min(n_keys, key_range):
        bits += 1
    if key_range <= <int64_t> 1 << bits:
        return Hashing(1, 0, <int64_t> 1 << bits)
    # 2^64 over the golden ratio (Knuth's multiplicative hashing).
    return Hashing(0x9E3779B97F4A7C15ULL, 64 - bits, <int64_t> 1 << bits)


cdef inline int64_t find_slot(Hashing hashing, const int64_t* keys, int64_t key) noexcept nogil:
    """The slot that has `key`, or else the vacant one where it belongs."""
    cdef int64_t slot = (<uint64_t> key * hashing.multiplier) >> hashing.shift
    # One branch, and a rare one: whether a key is present cannot be predicted.
    while min(<uint64_t> (keys[slot] ^ key), <uint64_t> (keys[slot] ^ VACANT)) != 0:
        slot = (slot + 1) & (hashing.n_slots - 1)
    return slot
