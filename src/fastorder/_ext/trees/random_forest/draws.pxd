"""Drawing a node's candidate features, in scikit-learn's order.

One permutation of the features lasts a whole tree. It starts with those known to be constant in
the node, followed by those just found to be, and ends with the candidates, last drawn first.

Where a draw falls among the features not yet settled does not depend on how earlier ones turned
out, so many draws are planned at once. The generator's numbers depend on the tree's seed alone, so
they are kept for the trees of the other targets.
"""

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from .grow_vectors cimport Plan, Vectors

cdef enum:
    KEPT_NUMBERS = 1 << 17  # a tree that takes more writes over them
    EXTRA_DRAWS = 64  # are planned at a time while no feature has varied

cdef struct Draws:
    const Vectors* vectors
    int32_t* features  # and one more, which is 0
    uint32_t n_features
    uint32_t max_features

    # Those up to `next` are used, and those up to `last` are known. The first is the seed, unless
    # they have been written over. There is room for KEPT_NUMBERS and the longest plan.
    uint32_t* numbers
    int64_t next
    int64_t last

    Plan plan
    int64_t first_used  # of the numbers, by the plan
    uint32_t n_planned
    uint32_t n_taken  # of the planned
    bint is_extra  # the plan ends with its first candidate

    uint32_t n_known  # constant in an ancestor
    uint32_t n_found  # constant here for the first time
    uint32_t n_candidates
    uint32_t position  # of the feature drawn last


cdef inline void start_tree(Draws* draws, uint32_t state) noexcept nogil:
    cdef int64_t feature, n_features = draws.n_features
    for feature in range(n_features):
        draws.features[feature] = <int32_t> feature
    state += state == 0
    if draws.numbers[0] != state:
        draws.numbers[0], draws.last = state, 0
    draws.next = 0


cdef inline const uint32_t* take_numbers(Draws* draws, int64_t n) noexcept nogil:
    if draws.next >= KEPT_NUMBERS:
        draws.numbers[0], draws.next, draws.last = draws.numbers[draws.next], 0, 0
    draws.next += n
    cdef uint32_t state = draws.numbers[draws.last]
    cdef int64_t k
    for k in range(draws.last, draws.next):
        state ^= state << 13
        state ^= state >> 17
        state ^= state << 5
        draws.numbers[k + 1] = state
    draws.last = max(draws.last, draws.next)
    return draws.numbers + draws.next - n + 1


cdef inline void end_plan(Draws* draws, int64_t n_kept) noexcept nogil:
    """Take back the draws after the first `n_kept` of the planned."""
    draws.next = draws.first_used + (draws.plan.turns[n_kept - 1] if n_kept else -1)


cdef inline void plan(Draws* draws, int32_t n_draws) noexcept nogil:
    """Make some draws, and list those that do not fall on a known constant."""
    cdef Plan* own = &draws.plan
    cdef int32_t n = min(n_draws, own.n_undrawn)
    cdef const uint32_t* numbers = take_numbers(draws, n)
    draws.n_planned = draws.vectors.plan_draws(numbers, n, own)
    draws.first_used, draws.n_taken = draws.next - n + 1, 0
    own.n_undrawn -= n
    own.n_known_drawn += n - draws.n_planned
    # Drawing ends once only known constants are left.
    if own.n_undrawn == own.n_known - own.n_known_drawn:
        end_plan(draws, draws.n_planned)


cdef inline void start_node(Draws* draws, uint32_t n_known) noexcept nogil:
    draws.plan.n_undrawn = draws.n_features
    draws.plan.n_known = draws.n_known = n_known
    draws.plan.n_known_drawn = draws.n_found = draws.n_candidates = 0
    draws.is_extra = False
    plan(draws, draws.max_features)


cdef inline bint must_go_on(const Draws* draws) noexcept nogil:
    """Constant features count towards `max_features`, but one candidate is sought to the end."""
    return draws.n_candidates == 0 and draws.n_known + draws.n_found < draws.n_features


cdef inline int32_t next_feature(Draws* draws) noexcept nogil:
    """The next feature to `settle`, or -1."""
    if draws.is_extra and draws.n_candidates:
        end_plan(draws, draws.n_taken)
        return -1
    while draws.n_taken == draws.n_planned:
        if not must_go_on(draws):
            return -1
        plan(draws, EXTRA_DRAWS)
        draws.is_extra = True
    draws.position = draws.plan.positions[draws.n_taken] + draws.n_found
    draws.n_taken += 1
    return draws.features[draws.position]


cdef inline const int32_t* foresee(const Draws* draws, uint32_t n_ahead) noexcept nogil:
    """Where a later draw falls if the features until then vary. Each constant moves it on by 1."""
    cdef uint32_t index = draws.n_taken - 1 + n_ahead
    if index >= draws.n_planned:
        return draws.features
    return draws.features + draws.plan.positions[index] + draws.n_found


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


cdef inline int64_t is_in(const uint64_t* features, int64_t feature) noexcept nogil:
    return features[feature >> 6] >> (feature & 63) & 1


cdef inline void draw_all(Draws* draws, const uint64_t* varying) noexcept nogil:
    """Draw and settle all of a node's features, given the set of those that vary in it.

    No processor can guess the outcomes, so masks stand in for the branches. Each outcome decides
    which of two neighbours is drawn next. Both are read while it is awaited.
    """
    cdef const int32_t* planned = draws.plan.positions
    cdef int32_t* features = draws.features
    cdef int64_t k, first, second, place, target, varies = 1, n_found = 0, n_found_before = 0
    cdef int64_t front = draws.n_known, back = draws.n_features - 1
    for k in range(draws.n_planned):
        place = planned[k] + n_found_before
        first, second = is_in(varying, features[place]), is_in(varying, features[place + 1])
        place, n_found_before = planned[k] + n_found, n_found
        varies = second ^ ((first ^ second) & varies)
        target = front + n_found + ((back - front - k) & -varies)
        features[place], features[target] = features[target], features[place]
        n_found += 1 - varies
    draws.n_found, draws.n_candidates = n_found, draws.n_planned - n_found
    while must_go_on(draws):
        seek_candidate(draws, varying)


cdef inline void seek_candidate(Draws* draws, const uint64_t* varying) noexcept nogil:
    """Settle some more features, up to the first that varies."""
    plan(draws, EXTRA_DRAWS)
    cdef const int32_t* planned = draws.plan.positions
    cdef int32_t* features = draws.features + draws.n_found
    cdef int32_t* front = features + draws.n_known
    cdef int64_t k, feature
    for k in range(draws.n_planned):
        feature = features[planned[k] + k]
        if is_in(varying, feature):
            draws.n_found += k
            draws.position = planned[k] + draws.n_found
            end_plan(draws, k + 1)
            settle(draws, True)
            return
        features[planned[k] + k] = front[k]
        front[k] = feature
    draws.n_found += draws.n_planned


cdef inline const int32_t* candidate(const Draws* draws, int64_t index) noexcept nogil:
    return draws.features + draws.n_features - 1 - index
