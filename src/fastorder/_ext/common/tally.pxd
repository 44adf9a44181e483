"""Sums of weights by key, at a cost that depends on the keys that occur and not on their range."""

from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.string cimport memset
from libcpp.vector cimport vector

# The first `size` of `keys` and `sums` are in use, in the order in which the keys came.
cdef struct Tally:
    vector[int32_t] keys
    vector[double] sums
    int64_t size
    vector[int32_t] table  # a hash table of positions in `keys`, or -1
    int n_bits


cdef inline int restart(Tally* tally, int64_t n_additions, int64_t n_keys) except -1 nogil:
    """Forget all keys, and make room for this many additions of keys below `n_keys`."""
    cdef size_t most = min(n_additions, n_keys)
    tally.size, tally.n_bits = 0, 0
    while <int64_t> 1 << tally.n_bits < min(4 * n_additions, n_keys):
        tally.n_bits += 1
    if tally.keys.size() < most:
        tally.keys.resize(most)
        tally.sums.resize(most)
    tally.table.resize(<size_t> 1 << tally.n_bits)
    memset(tally.table.data(), -1, tally.table.size() * sizeof(int32_t))
    return 0


cdef inline int32_t add(Tally* tally, int32_t key, double weight) noexcept nogil:
    """Return the key's position."""
    # A key within the table's size is its own hash, so a table for all keys has no collisions.
    cdef uint32_t mask = (<uint32_t> 1 << tally.n_bits) - 1
    cdef uint32_t slot = (key + <uint32_t> (key >> tally.n_bits) * 2654435761U) & mask
    cdef int32_t position = tally.table[slot]
    while position >= 0 and tally.keys[position] != key:
        slot = (slot + 1) & mask
        position = tally.table[slot]
    if position < 0:
        position = tally.table[slot] = tally.size
        tally.keys[position], tally.sums[position] = key, 0
        tally.size += 1
    tally.sums[position] += weight
    return position
