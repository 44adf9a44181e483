"""Sums of weights by key, at a cost that depends on the keys that occur and not on their range."""

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset
from libcpp.vector cimport vector

from .hashing cimport VACANT, Hashing, find_slot, size_hashing

# The first `size` of `keys` and `sums` are in use, in the order in which the keys came.
cdef struct Tally:
    vector[int32_t] keys
    vector[double] sums
    int64_t size
    Hashing hashing
    vector[int32_t] slot_keys
    vector[int32_t] slot_positions  # in `keys`


cdef inline int restart(Tally* tally, int64_t n_additions, int64_t n_keys) except -1 nogil:
    """Forget all keys, and make room for this many additions of keys below `n_keys`."""
    cdef size_t most = min(n_additions, n_keys)
    tally.size, tally.hashing = 0, size_hashing(min(4 * n_additions, n_keys), n_keys)
    if tally.keys.size() < most:
        tally.keys.resize(most)
        tally.sums.resize(most)
    if tally.slot_keys.size() < <size_t> tally.hashing.n_slots:
        tally.slot_keys.resize(tally.hashing.n_slots)
        tally.slot_positions.resize(tally.hashing.n_slots)
    memset(tally.slot_keys.data(), VACANT, tally.hashing.n_slots * sizeof(int32_t))
    return 0


cdef inline int32_t add(Tally* tally, int32_t key, double weight) noexcept nogil:
    """Return the key's position."""
    cdef int32_t* slot_keys = tally.slot_keys.data()
    cdef int64_t slot = find_slot(tally.hashing, slot_keys, key)
    if slot_keys[slot] == VACANT:
        slot_keys[slot], tally.slot_positions[slot] = key, <int32_t> tally.size
        tally.keys[tally.size], tally.sums[tally.size] = key, 0
        tally.size += 1
    tally.sums[tally.slot_positions[slot]] += weight
    return tally.slot_positions[slot]
