from libc.stdint cimport uint8_t

# Three pairs on three labels, each with a set of states (bit `arcs` of its mask). No order has
# all three pairs in their sets, so the shares of the sets add up to at most 2.
cdef struct Clause:
    int[3] slots
    uint8_t[3] masks

# The masks for the pairs (a, b), (a, c) and (b, c) of labels a < b < c.
cdef struct Pattern:
    uint8_t[3] masks

cdef enum:
    MOST_PATTERNS = 64

cdef struct Patterns:
    int count
    Pattern[MOST_PATTERNS] of

# By the three pairs' states, as 16 * arcs_ab + 4 * arcs_ac + arcs_bc: the patterns that they
# violate. Entry 64 lists all patterns.
cdef const Patterns* violated_patterns(int states) noexcept nogil

cdef enum:
    ALL_PATTERNS = 64


cdef inline double share_of(const double* values, int mask) noexcept nogil:
    """The share of a set of states, from a pair's forward arc, backward arc and tie."""
    return (
        (mask & 1) * (1 - values[0] - values[1] + values[2])
        + (mask >> 1 & 1) * (values[0] - values[2])
        + (mask >> 2 & 1) * (values[1] - values[2])
        + (mask >> 3) * values[2]
    )
