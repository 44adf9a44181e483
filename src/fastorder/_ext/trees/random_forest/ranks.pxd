"""Loops over a node's rows in one dense column. `ranks[row * width]` is a row's rank in it."""

from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t, uint64_t

from .grow cimport Tally
from .grow_vectors cimport Member

ctypedef fused Rank:
    uint16_t
    uint32_t

ctypedef fused Key:
    uint16_t
    uint32_t

# The rows up to a position of a sorted column.
cdef struct Prefix:
    int64_t n_rows
    uint64_t all  # the weight of the even states, and in the upper half that of the odd ones
    uint64_t upper  # the same for states 2 and 3 alone


cdef inline bint ranks_differ(
    const Rank* ranks, int64_t width, const Member* members, int64_t n
) noexcept nogil:
    """Whether the members, of which there are two at least, have more than one rank."""
    cdef uint32_t first = ranks[members[0].row * width]
    cdef uint32_t differs = first ^ ranks[members[n - 1].row * width]
    differs |= first ^ ranks[members[n >> 1].row * width]
    cdef int64_t i = 1
    while not differs and i < n - 1:
        differs = (
            (first ^ ranks[members[i].row * width])
            | (first ^ ranks[members[i + 1].row * width])
            | (first ^ ranks[members[min(i + 2, n - 1)].row * width])
            | (first ^ ranks[members[min(i + 3, n - 1)].row * width])
        )
        i += 4
    return differs != 0


cdef inline void add_tag(Prefix* prefix, uint64_t tag) noexcept nogil:
    cdef uint64_t weight = tag >> 2 << 32 * (tag & 1)
    prefix.all += weight
    prefix.upper += weight & -(tag >> 1 & 1)


cdef inline bint advance_to_gain(
    Prefix* prefix, const Key* keys, const float* gains, int64_t stride, int64_t n,
    uint32_t tag_mask, float least,
) noexcept nogil:
    """Extend a prefix to the next cut, among the first `n`, whose gain is at least `least`."""
    cdef Prefix sums = prefix[0]
    cdef int64_t i
    for i in range(prefix.n_rows, n):
        add_tag(&sums, keys[i * stride] & tag_mask)
        if gains[i * stride] >= least:
            prefix[0] = Prefix(i + 1, sums.all, sums.upper)
            return True
    return False


cdef inline void tally_prefix(const Prefix* prefix, Tally* tally) noexcept nogil:
    cdef uint64_t lower = prefix.all - prefix.upper
    tally.weights[0], tally.weights[1] = <int32_t> lower, lower >> 32
    tally.weights[2], tally.weights[3] = <int32_t> prefix.upper, prefix.upper >> 32
    tally.n_rows = prefix.n_rows


cdef inline void partition(
    const Rank* ranks, int64_t width, uint32_t cut, const Member* members, int64_t n,
    Member* parted, int64_t n_left,
) noexcept nogil:
    """Copy the `n_left` members of rank up to `cut` to `parted`, then the rest, all in order."""
    cdef int64_t i, first = 0, last, left = 0, right = n_left
    cdef uint64_t rights, is_right
    while first < n:
        last, rights = min(first + 64, n), 0
        for i in range(last - 1, first - 1, -1):
            rights = 2 * rights + (ranks[members[i].row * width] > cut)
        for i in range(first, last):
            is_right = rights & 1
            rights >>= 1
            parted[left ^ ((left ^ right) & -is_right)] = members[i]
            left, right = left + 1 - is_right, right + is_right
        first = last
