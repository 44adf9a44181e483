"""Every way to forbid a box of states on three labels, found by enumeration.

Six of these clauses are the program's transitivity rows. The others involve ties, such as "if a
is strictly over b and b has an arc to c, then a is strictly over c". Orders meet them anyway, but
they cut off nearly all the fractional optima that the six leave on noisy preorders.
"""

cdef Patterns[ALL_PATTERNS + 1] table


cdef bint is_preorder(int states) noexcept:
    cdef bint[3][3] arc
    cdef int pair, first, second, i, j, k
    for pair in range(3):
        first, second = pair // 2, 1 if pair == 0 else 2
        arc[pair][pair] = True
        arc[first][second] = states >> 2 * (2 - pair) & 1
        arc[second][first] = states >> 2 * (2 - pair) >> 1 & 1
    for i in range(3):
        for j in range(3):
            for k in range(3):
                if arc[i][k] and arc[k][j] and not arc[i][j]:
                    return False
    return True


cdef inline bint holds(int box, int states) noexcept:
    """A box is three masks of four bits each."""
    return box >> 8 + (states >> 4) & box >> 4 + (states >> 2 & 3) & box >> (states & 3) & 1


cdef void fill_table() noexcept:
    cdef bint[4096] forbidden
    cdef int box, states, bit
    cdef bint is_largest
    for box in range(4096):
        forbidden[box] = True
    for states in range(64):
        if is_preorder(states):
            for box in range(4096):
                forbidden[box] &= not holds(box, states)
    for box in range(4096):
        is_largest = forbidden[box] and box >> 8 and box & 0xF0 and box & 0xF
        for bit in range(12):
            is_largest = is_largest and (box >> bit & 1 or not forbidden[box | 1 << bit])
        for states in range(ALL_PATTERNS + 1 if is_largest else 0):
            if states == ALL_PATTERNS or holds(box, states):
                table[states].of[table[states].count].masks = [box >> 8, box >> 4 & 15, box & 15]
                table[states].count += 1


fill_table()


cdef const Patterns* violated_patterns(int states) noexcept nogil:
    return &table[states]


def list_patterns():
    return [
        tuple([table[ALL_PATTERNS].of[index].masks[pair] for pair in range(3)])
        for index in range(table[ALL_PATTERNS].count)
    ]
