"""Loops over a node's rows in one dense column."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from .grow cimport Tally
from .grow_vectors cimport Member

# A column of the table. A row's rank is in the four bytes from `first + row * row_bytes`.
cdef struct Ranks:
    const uint8_t* first
    int64_t row_bytes
    uint32_t shift
    uint32_t mask  # of its bits, before the shift

ctypedef fused Key:
    uint16_t
    uint32_t

# A row on each side of a cut, whose ranks are the nearest to it.
cdef struct Neighbours:
    int32_t low
    int32_t high

# The rows up to a position of a sorted column.
cdef struct Prefix:
    int64_t n_rows
    uint64_t all  # the weight of the even states, and in the upper half that of the odd ones
    uint64_t upper  # the same for states 2 and 3 alone


cdef inline uint32_t read_bits(Ranks ranks, int64_t row) noexcept nogil:
    """A row's rank, still shifted."""
    cdef uint32_t word
    memcpy(&word, ranks.first + row * ranks.row_bytes, 4)
    return word & ranks.mask


cdef inline uint32_t read_rank(Ranks ranks, int64_t row) noexcept nogil:
    return read_bits(ranks, row) >> ranks.shift


cdef inline bint ranks_differ(Ranks ranks, const Member* members, int64_t n) noexcept nogil:
    """Whether the members, of which there are two at least, have more than one rank."""
    cdef uint32_t first = read_bits(ranks, members[0].row)
    cdef uint32_t differs = first ^ read_bits(ranks, members[n - 1].row)
    differs |= first ^ read_bits(ranks, members[n >> 1].row)
    cdef int64_t i = 1
    while not differs and i < n - 1:
        differs = (
            (first ^ read_bits(ranks, members[i].row))
            | (first ^ read_bits(ranks, members[i + 1].row))
            | (first ^ read_bits(ranks, members[min(i + 2, n - 1)].row))
            | (first ^ read_bits(ranks, members[min(i + 3, n - 1)].row))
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


cdef inline Neighbours partition(
    Ranks ranks, uint32_t cut, const Member* members, int64_t n, Member* parted, int64_t n_left
) noexcept nogil:
    """Copy the `n_left` members of rank up to `cut` to `parted`, then the rest, all in order."""
    cdef int64_t i, first = 0, last, left = 0, right = n_left
    cdef uint64_t rights, is_right, key, lowest = -1, highest = 0
    cdef uint32_t row, bits, least_right = (cut + 1) << ranks.shift
    while first < n:
        last, rights = min(first + 64, n), 0
        for i in range(last - 1, first - 1, -1):
            row = members[i].row
            bits = read_bits(ranks, row)
            rights = 2 * rights + (bits >= least_right)
            # The difference wraps round, which puts the ranks on the left above the others.
            key = <uint64_t> (bits - least_right) << 32 | row
            lowest, highest = min(lowest, key), max(highest, key)
        for i in range(first, last):
            is_right = rights & 1
            rights >>= 1
            parted[left ^ ((left ^ right) & -is_right)] = members[i]
            left, right = left + 1 - is_right, right + is_right
        first = last
    return Neighbours(<int32_t> highest, <int32_t> lowest)
