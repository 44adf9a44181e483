"""Sets of labels as rows of 64-bit words.

An arc matrix has one such row for each label, and its diagonal is set. With that, a relation is
transitive exactly when each row holds the rows of all its members.
"""

from libc.stdint cimport int64_t, uint64_t

ctypedef uint64_t word_t

cdef extern from * nogil:
    """
    #ifdef _MSC_VER
    #include <intrin.h>
    static inline int fastorder_lowest_bit(unsigned __int64 word) {
        unsigned long position;
        _BitScanForward64(&position, word);
        return (int) position;
    }
    #else
    #define fastorder_lowest_bit __builtin_ctzll
    #endif
    """
    int lowest_bit "fastorder_lowest_bit"(word_t word)


cdef inline word_t bit_in_word(int64_t label, int64_t word) noexcept nogil:
    """The part of the set {label} that lies in the given word."""
    return <word_t> (label >> 6 == word) << (label & 63)


cdef inline bint has_bit(const word_t* row, int64_t label) noexcept nogil:
    return (row[label >> 6] >> (label & 63)) & 1


cdef inline void set_bit(word_t* row, int64_t label) noexcept nogil:
    row[label >> 6] |= <word_t> 1 << (label & 63)


cdef inline void put_bit(word_t* row, int64_t label, bint value) noexcept nogil:
    row[label >> 6] ^= <word_t> (has_bit(row, label) != value) << (label & 63)


cdef inline int pop_label(word_t* members, int64_t word) noexcept nogil:
    """Remove and return the lowest label of `members`, which is the given word of some row."""
    cdef int label = <int> (64 * word) + lowest_bit(members[0])
    members[0] &= members[0] - 1
    return label


cdef inline bint is_subset(const word_t* row, const word_t* other, int64_t width) noexcept nogil:
    cdef word_t outside = 0
    cdef int64_t word
    for word in range(width):
        outside |= row[word] & ~other[word]
    return outside == 0


cdef inline void clear_arcs(word_t* arcs, int64_t n_labels, int64_t width) noexcept nogil:
    cdef int64_t i
    for i in range(n_labels * width):
        arcs[i] = 0
    for i in range(n_labels):
        set_bit(arcs + i * width, i)
