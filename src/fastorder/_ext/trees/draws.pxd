"""Drawing a node's candidate features, in scikit-learn's order.

One permutation of the features lasts a whole tree. It starts with those known to be constant in
the node, followed by those just found to be, and ends with the candidates, last drawn first.
"""

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

cdef struct Draws:
    int32_t* features
    uint32_t n_features
    uint32_t max_features
    uint32_t state  # of the generator; never 0
    uint32_t n_undrawn
    uint32_t n_known  # constant in an ancestor
    uint32_t n_known_drawn
    uint32_t n_found  # constant here for the first time
    uint32_t n_candidates
    uint32_t position  # of the feature drawn last


cdef inline void start_tree(Draws* draws, uint32_t state) noexcept nogil:
    cdef int64_t feature, n_features = draws.n_features
    for feature in range(n_features):
        draws.features[feature] = <int32_t> feature
    draws.state = state if state else 1


cdef inline void start_node(Draws* draws, uint32_t n_known) noexcept nogil:
    draws.n_undrawn = draws.n_features
    draws.n_known = n_known
    draws.n_known_drawn = draws.n_found = draws.n_candidates = 0


cdef inline bint wants_more(const Draws* draws) noexcept nogil:
    """Constant features count towards `max_features`, but one candidate is sought to the end."""
    return draws.n_known + draws.n_found + draws.n_candidates < draws.n_features and (
        draws.n_features - draws.n_undrawn < draws.max_features or draws.n_candidates == 0
    )


cdef inline bint draw(Draws* draws) noexcept nogil:
    """Draw a position. False if its feature is known to be constant, which settles it."""
    draws.state ^= draws.state << 13
    draws.state ^= draws.state >> 17
    draws.state ^= draws.state << 5
    cdef uint32_t position = draws.n_known_drawn + (draws.state & 0x7fffffffu) % draws.n_undrawn
    cdef bint is_new = position >= draws.n_known
    draws.n_undrawn -= 1
    draws.n_known_drawn += not is_new
    draws.position = position + draws.n_found
    return is_new


cdef inline int32_t next_feature(Draws* draws) noexcept nogil:
    """The next feature to `settle`, or -1."""
    while wants_more(draws):
        if draw(draws):
            return draws.features[draws.position]
    return -1


cdef inline void move_drawn(Draws* draws, uint32_t target) noexcept nogil:
    cdef int32_t feature = draws.features[draws.position]
    draws.features[draws.position] = draws.features[target]
    draws.features[target] = feature


cdef inline void settle(Draws* draws, bint varies) noexcept nogil:
    if varies:
        draws.n_candidates += 1
        move_drawn(draws, draws.n_features - draws.n_candidates)
    else:
        move_drawn(draws, draws.n_known + draws.n_found)
        draws.n_found += 1


cdef inline void draw_all(Draws* shared, const uint64_t* varying) noexcept nogil:
    """Draw and settle all of a node's features, given the set of those that vary in it.

    No processor can guess these outcomes, so masks stand in for the branches.
    """
    cdef Draws draws = shared[0]
    cdef uint32_t is_new, varies, feature, target
    while wants_more(&draws):
        is_new = draw(&draws)
        feature = draws.features[draws.position]
        varies = (varying[feature >> 6] >> (feature & 63)) & is_new
        target = draws.n_known + draws.n_found
        target ^= (target ^ (draws.n_features - draws.n_candidates - 1)) & -varies
        move_drawn(&draws, target ^ ((target ^ draws.position) & (is_new - 1)))
        draws.n_candidates += varies
        draws.n_found += is_new - varies
    shared[0] = draws


cdef inline int32_t candidate(const Draws* draws, int64_t index) noexcept nogil:
    return draws.features[draws.n_features - 1 - index]
