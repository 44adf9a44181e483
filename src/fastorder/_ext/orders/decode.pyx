"""From orders to label vectors, levels and arc matrices, and back."""

from libc.stdint cimport int8_t, int16_t, int64_t, uint8_t

from ..common.pairs cimport INCOMPARABLE, OVER, TIED, UNDER
from .roles cimport IS_OVER, IS_TIED, IS_UNDER


cdef void collect_roles(const uint8_t* states, uint8_t* roles, int64_t n_labels) noexcept nogil:
    cdef int64_t i, offset, count
    cdef uint8_t state, is_over, is_under, tied, first_roles
    for i in range(n_labels - 1):
        first_roles, count = 0, n_labels - i - 1
        # Bytes throughout and no branches, so that the loop is vectorised.
        for offset in range(count):
            state = states[offset]
            is_over = 0xFF if state == OVER else 0
            is_under = 0xFF if state == UNDER else 0
            tied = IS_TIED if state == TIED else 0
            first_roles |= is_over & IS_OVER | is_under & IS_UNDER | tied
            roles[i + 1 + offset] |= is_under & IS_OVER | is_over & IS_UNDER | tied
        roles[i] |= first_roles
        states += count


cdef inline int8_t read(uint8_t roles, int8_t if_tied, int8_t if_alone) noexcept nogil:
    if roles & (IS_OVER | IS_UNDER):
        return roles & IS_OVER
    return if_tied if roles else if_alone


def decode_roles(const uint8_t[::1] roles, int8_t[::1] labels, int8_t if_tied, int8_t if_alone):
    cdef int64_t i
    for i in range(roles.shape[0]):
        labels[i] = read(roles[i], if_tied, if_alone)


def decode_labels(
    const uint8_t[:, ::1] states, int8_t[:, ::1] labels, int8_t if_tied, int8_t if_alone
):
    """Fill the zeroed `labels`. The last two values go to labels neither over nor under any."""
    cdef int64_t n_labels = labels.shape[1], row, i
    with nogil:
        for row in range(labels.shape[0]):
            if n_labels > 1:
                collect_roles(&states[row, 0], <uint8_t*> &labels[row, 0], n_labels)
            for i in range(n_labels):
                labels[row, i] = read(labels[row, i], if_tied, if_alone)


def decode_arcs(const uint8_t[:, ::1] states, uint8_t[:, :, ::1] arcs):
    """Fill the off-diagonal cells of `arcs`."""
    cdef int64_t n_labels = arcs.shape[1], row, i, j, pair
    cdef uint8_t state
    with nogil:
        for row in range(arcs.shape[0]):
            pair = 0
            for i in range(n_labels):
                for j in range(i + 1, n_labels):
                    state = states[row, pair]
                    arcs[row, i, j] = state == OVER or state == TIED
                    arcs[row, j, i] = state == UNDER or state == TIED
                    pair += 1


def encode_labels(const uint8_t[:, ::1] labels, const uint8_t[::1] table, uint8_t[:, ::1] states):
    """Give each pair the state `table[2 * y_i + y_j]`."""
    cdef int64_t n_labels = labels.shape[1], row, i, j, pair
    with nogil:
        for row in range(labels.shape[0]):
            pair = 0
            for i in range(n_labels):
                for j in range(i + 1, n_labels):
                    states[row, pair] = table[2 * labels[row, i] + labels[row, j]]
                    pair += 1


def encode_levels(const int16_t[:, ::1] levels, uint8_t[:, ::1] states):
    """A label of level 0 is incomparable with all others."""
    cdef int64_t n_labels = levels.shape[1], row, i, j, pair
    cdef int16_t first, second
    cdef uint8_t state
    with nogil:
        for row in range(levels.shape[0]):
            pair = 0
            for i in range(n_labels):
                first = levels[row, i]
                for j in range(i + 1, n_labels):
                    second = levels[row, j]
                    state = UNDER * (first > second) + TIED * (first == second)  # OVER is 0
                    states[row, pair] = state if first and second else <uint8_t> INCOMPARABLE
                    pair += 1


def count_ahead(const uint8_t[:, ::1] states, int16_t[:, ::1] n_ahead):
    """Add, for each label, the number of those that are over it."""
    cdef int64_t n_labels = n_ahead.shape[1], row, i, j, pair
    cdef int16_t count
    with nogil:
        for row in range(n_ahead.shape[0]):
            pair = 0
            for i in range(n_labels):
                count = 0
                for j in range(i + 1, n_labels):
                    count += states[row, pair] == UNDER
                    n_ahead[row, j] += states[row, pair] == OVER
                    pair += 1
                n_ahead[row, i] += count
