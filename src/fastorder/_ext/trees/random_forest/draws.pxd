"""Drawing a node's candidate features, in scikit-learn's order.

One permutation of the features lasts a whole tree. It starts with those known to be constant in
the node, followed by those just found to be, and ends with the candidates, last drawn first.

Where a draw falls among the features not yet settled does not depend on how earlier ones turned
out, so a node's first `max_features` draws are planned at once.
"""

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy

cdef struct Draws:
    int32_t* features
    uint32_t* planned  # positions, less `n_found`; has room for `max_features`
    int32_t* settled  # scratch for twice as many
    uint32_t n_features
    uint32_t max_features
    uint32_t state  # of the generator; never 0
    uint32_t n_undrawn
    uint32_t n_known  # constant in an ancestor
    uint32_t n_known_drawn
    uint32_t n_planned
    uint32_t n_found  # constant here for the first time
    uint32_t n_candidates
    uint32_t position  # of the feature drawn last


cdef inline void start_tree(Draws* draws, uint32_t state) noexcept nogil:
    cdef int64_t feature, n_features = draws.n_features
    for feature in range(n_features):
        draws.features[feature] = <int32_t> feature
    draws.state = state if state else 1


cdef inline uint32_t draw(Draws* draws) noexcept nogil:
    """A position, less `n_found`. One below `n_known` is a known constant, which settles it."""
    draws.state ^= draws.state << 13
    draws.state ^= draws.state >> 17
    draws.state ^= draws.state << 5
    cdef uint32_t position = draws.n_known_drawn + (draws.state & 0x7fffffffu) % draws.n_undrawn
    draws.n_undrawn -= 1
    draws.n_known_drawn += position < draws.n_known
    return position


cdef inline void start_node(Draws* shared, uint32_t n_known) noexcept nogil:
    cdef Draws draws = shared[0]
    cdef uint32_t position, n_left = draws.max_features
    draws.n_undrawn = draws.n_features
    draws.n_known = n_known
    draws.n_known_drawn = draws.n_planned = draws.n_found = draws.n_candidates = 0
    while n_left and n_known + draws.n_planned < draws.n_features:
        draws.planned[draws.n_planned] = position = draw(&draws)
        draws.n_planned += position >= n_known
        n_left -= 1
    shared[0] = draws


cdef inline bint must_go_on(const Draws* draws) noexcept nogil:
    """Constant features count towards `max_features`, but one candidate is sought to the end."""
    return draws.n_candidates == 0 and draws.n_known + draws.n_found < draws.n_features


cdef inline int32_t next_feature(Draws* draws) noexcept nogil:
    """The next feature to `settle`, or -1."""
    cdef uint32_t position, n_settled = draws.n_found + draws.n_candidates
    if n_settled < draws.n_planned:
        position = draws.planned[n_settled]
    elif must_go_on(draws):
        while (position := draw(draws)) < draws.n_known:
            pass
    else:
        return -1
    draws.position = position + draws.n_found
    return draws.features[draws.position]


cdef inline const int32_t* foresee(const Draws* draws, uint32_t n_ahead) noexcept nogil:
    """Where a later draw falls if the features until then vary. Each constant moves it on by 1."""
    cdef uint32_t index = draws.n_found + draws.n_candidates + n_ahead
    return draws.features + (draws.planned[index] + draws.n_found if index < draws.n_planned else 0)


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

    No processor can guess the outcomes, so masks stand in for the branches. Settled features are
    kept aside at first, so that no load has to wait for a store whose address is an outcome.
    """
    cdef Draws draws = shared[0]
    cdef int32_t* features = draws.features
    cdef int32_t* front = features + draws.n_known
    cdef int32_t* back = features + draws.n_features - 1
    cdef int32_t* found = draws.settled
    cdef int32_t* candidates = draws.settled + draws.max_features
    cdef int64_t k, position, is_new, n_found = 0, n_candidates = 0
    cdef int32_t feature, varies
    for k in range(draws.n_planned):
        position = draws.planned[k] + n_found
        found[n_found] = candidates[n_candidates] = feature = features[position]
        varies = varying[feature >> 6] >> (feature & 63) & 1
        features[position] = front[n_found] ^ ((front[n_found] ^ back[-n_candidates]) & -varies)
        n_candidates += varies
        n_found += 1 - varies
    memcpy(front, found, n_found * sizeof(int32_t))
    for k in range(n_candidates):
        back[-k] = candidates[k]
    draws.n_found, draws.n_candidates = n_found, n_candidates

    while must_go_on(&draws):
        position = draw(&draws)
        is_new = position >= draws.n_known
        draws.position = position + draws.n_found
        feature = features[draws.position]
        if varying[feature >> 6] >> (feature & 63) & is_new:
            settle(&draws, True)
        else:
            k = draws.n_known + draws.n_found
            move_drawn(&draws, k ^ ((k ^ draws.position) & (is_new - 1)))
            draws.n_found += is_new
    shared[0] = draws


cdef inline int32_t candidate(const Draws* draws, int64_t index) noexcept nogil:
    return draws.features[draws.n_features - 1 - index]
