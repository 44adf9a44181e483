"""A label's place in an order: the bit sets of the labels below and above it."""

from ...common.bits cimport word_t
from ..problem cimport BACKWARD, FORWARD, NO_ARCS


cdef inline void shift_place(
    word_t* below, word_t* above, int arcs, word_t others_below, word_t others_above
) noexcept nogil:
    """Change one word of a place as far as having these arcs to another label demands."""
    if arcs == FORWARD:
        below[0] |= others_below
        above[0] &= others_above & ~others_below
    elif arcs == BACKWARD:
        above[0] |= others_above
        below[0] &= others_below & ~others_above
    elif arcs == NO_ARCS:
        below[0] &= ~others_above
        above[0] &= ~others_below
