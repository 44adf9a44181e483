"""Whole arc matrices, a word or a block of 64 by 64 labels at a time."""

from libc.stdint cimport int64_t
from libc.string cimport memset

from ..common.bits cimport word_t

cdef enum:
    MOST_WORDS = 32  # in a row


cdef inline void swap_corners(word_t* block, int size, int side, word_t low) noexcept nogil:
    """In each square of 2 * side rows, swap the two corners that are off the diagonal."""
    cdef word_t difference
    cdef int row, start = 0
    while start < size and side < size:
        for row in range(start, start + side):
            difference = (block[row] >> side ^ block[row + side]) & low
            block[row] ^= difference << side
            block[row + side] ^= difference
        start += 2 * side


cdef inline void transpose_block(word_t* block, int size) noexcept nogil:
    swap_corners(block, size, 32, 0x00000000FFFFFFFFULL)
    swap_corners(block, size, 16, 0x0000FFFF0000FFFFULL)
    swap_corners(block, size, 8, 0x00FF00FF00FF00FFULL)
    swap_corners(block, size, 4, 0x0F0F0F0F0F0F0F0FULL)
    swap_corners(block, size, 2, 0x3333333333333333ULL)
    swap_corners(block, size, 1, 0x5555555555555555ULL)


cdef inline void add_reversed(
    const word_t* arcs, word_t* target, int64_t n_labels, int64_t width
) noexcept nogil:
    """Give `target` the arc j -> i for each arc i -> j."""
    cdef word_t[64] block
    cdef word_t any_arcs
    cdef int64_t tails, heads, row, n_rows, size = 16 if n_labels <= 16 else 64
    for tails in range(width):
        n_rows = min(n_labels - 64 * tails, 64)
        for heads in range(width):
            any_arcs = 0
            for row in range(n_rows):
                block[row] = arcs[(64 * tails + row) * width + heads]
                any_arcs |= block[row]
            if not any_arcs:
                continue
            for row in range(n_rows, size):
                block[row] = 0
            # A constant size lets the compiler unroll the loops.
            if size == 16:
                transpose_block(block, 16)
            else:
                transpose_block(block, 64)
            for row in range(min(n_labels - 64 * heads, 64)):
                target[(64 * heads + row) * width + tails] |= block[row]


cdef inline void reverse_arcs(
    const word_t* arcs, word_t* target, int64_t n_labels, int64_t width
) noexcept nogil:
    memset(target, 0, n_labels * width * sizeof(word_t))
    add_reversed(arcs, target, n_labels, width)


cdef inline void find_tails(
    const word_t* arcs, word_t* tails, int64_t n_labels, int64_t width
) noexcept nogil:
    """The labels with an arc to another. The rest are sinks, through which no path leads."""
    cdef int64_t word, label, other
    cdef word_t found, heads
    for word in range(width):
        found = 0
        for label in range(64 * word, min(64 * word + 64, n_labels)):
            heads = arcs[label * width + word] ^ <word_t> 1 << (label & 63)
            if width > 1:
                for other in range(word):
                    heads |= arcs[label * width + other]
                for other in range(word + 1, width):
                    heads |= arcs[label * width + other]
            found |= <word_t> (heads != 0) << (label & 63)
        tails[word] = found
