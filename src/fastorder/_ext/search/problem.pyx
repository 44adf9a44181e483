# distutils: language = c++
"""One instance, as every stage sees it, with the best order and the best bound so far.

A state's cost is what it scores less than its pair's best state, and an order's loss is the sum
of its costs. The stages minimise the loss and prove lower bounds on it. Costs are never negative,
so a huge score that no good order uses cannot drown the others in rounding error.

A forbidden state costs a penalty of twice the largest loss that an allowed order can have. So the
stages need no special case: the optimum is allowed if any order is, and a bound above three
quarters of the penalty proves that none is.
"""

cimport cython
from libc.math cimport INFINITY, NAN, fabs, isinf, ldexp
from libc.stdint cimport uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcmp, memcpy, memset

from ..common.bits cimport bit_in_word, clear_arcs, is_subset, pop_label, set_bit, transpose_arcs
from ..common.clock cimport spend, start_clock
from ..common.pairs cimport INCOMPARABLE, OVER, TIED, UNDER, pair_index
from .grid cimport bound_below, fit_grid, lift, refine_grid
from .screen cimport HAMMING, SUBSET, read_cost, read_scores, screen
from ..common.sums cimport Sum, add

cdef double absolute_tolerance = 1e-7
cdef double relative_tolerance = 1e-9

ABSOLUTE_TOLERANCE = absolute_tolerance
RELATIVE_TOLERANCE = relative_tolerance

cdef uint8_t[4] state_of_arcs = [INCOMPARABLE, OVER, UNDER, TIED]

cdef extern from "Python.h":
    const bint PY_LITTLE_ENDIAN

cdef uint64_t low_bits = 0x0101010101010101ULL
cdef uint64_t eight_incomparable = low_bits * INCOMPARABLE


cdef inline uint64_t read_eight(const uint8_t* states, int count) noexcept nogil:
    """Up to eight states, the first in the lowest byte, filled up with incomparable ones."""
    cdef uint64_t eight = eight_incomparable
    cdef int index
    if count >= 8 and PY_LITTLE_ENDIAN:
        memcpy(&eight, states, 8)
        return eight
    for index in range(min(count, 8) - 1, -1, -1):
        eight = eight << 8 | states[index]
    return eight


cdef inline void add_eight(
    uint64_t flags, int label, int first, int64_t width, word_t* arcs, word_t* transposed
) noexcept nogil:
    """Set the arc from `label` to `first + b` for each byte b of `flags` with its low bit set."""
    cdef word_t heads = (flags & low_bits) * 0x0102040810204080ULL >> 56
    arcs[label * width + (first >> 6)] |= heads << (first & 63)
    if first & 63 > 56 and heads >> (64 - (first & 63)):
        arcs[label * width + (first >> 6) + 1] |= heads >> (64 - (first & 63))
    while heads:
        set_bit(transposed + (first + pop_label(&heads, 0)) * width, label)


cdef void collect_arcs(
    const uint8_t* states, int n_labels, int64_t width, word_t* arcs, word_t* arcs_in
) noexcept nogil:
    cdef int i, j
    cdef uint64_t eight
    clear_arcs(arcs, n_labels, width)
    clear_arcs(arcs_in, n_labels, width)
    for i in range(n_labels):
        for j in range(i + 1, n_labels, 8):
            eight = read_eight(states + (j - i - 1), n_labels - j)
            if eight != eight_incomparable:
                # States 0 and 3, whose two bits agree, have i -> j; the odd states have j -> i.
                add_eight(~(eight ^ eight >> 1), i, j, width, arcs, arcs_in)
                add_eight(eight, i, j, width, arcs_in, arcs)
        states += n_labels - i - 1


@cython.final
cdef class Problem:
    def __dealloc__(self):
        free(self.cache)

    cdef int prepare(
        self, Source source, int n_labels, bint height_two, double grace, atomic[int]* stopped
    ) except -1:
        self.source = source
        self.clock.grace, self.clock.stopped = grace, stopped
        self.n_labels = n_labels
        self.width = (n_labels + 63) // 64
        self.has_ties = source.n_states == 4
        self.height_two = height_two
        self.wanted.resize(n_labels * self.width)
        self.wanted_in.resize(n_labels * self.width)
        self.order.resize(n_labels * self.width)
        self.transposed.resize(n_labels * self.width)
        self.known.resize(source.n_pairs + 1)
        # Not initialised, so that only the pages of pairs in conflicts are ever touched.
        self.cache = <Costs*> malloc((source.n_pairs + 1) * sizeof(Costs))
        if self.cache == NULL:
            raise MemoryError()
        return 0

    cdef bint load(self, int64_t instance, uint8_t* states, double deadline) noexcept nogil:
        """Write each pair's best state to `states`, and say whether the input is valid."""
        self.instance = instance
        start_clock(&self.clock, deadline)
        self.screened = screen(&self.source, instance, states)
        if not self.screened.valid:
            return False
        # Keeps sums of costs clear of overflow, and tolerances clear of underflow.
        self.scale = 1
        if self.screened.magnitude > 1e200:
            self.scale = ldexp(1, -400)
        elif self.screened.magnitude < 1e-100:
            self.scale = ldexp(1, 700)
        self.loss = self.penalty = INFINITY
        self.bound = self.grid.step = 0
        if self.screened.forbids:
            self.price_forbidden(states)
        collect_arcs(states, self.n_labels, self.width, self.wanted.data(), self.wanted_in.data())
        memset(self.known.data(), 0, self.known.size())
        return True

    cdef void price_forbidden(self, uint8_t* states) noexcept nogil:
        cdef double[4] scores
        cdef double best, worst, spread = 0
        cdef int64_t pair
        cdef int state
        for pair in range(self.source.n_pairs):
            read_scores(&self.source, self.instance, pair, scores)
            best = worst = scores[states[pair]]
            if best == -INFINITY:
                # A pair without any allowed state settles it, and the empty order stands in.
                memset(states, INCOMPARABLE, self.source.n_pairs)
                self.bound = INFINITY
                break
            for state in range(self.source.n_states):
                if scores[state] > -INFINITY:
                    worst = min(worst, scores[state])
            spread += best * self.scale - worst * self.scale
        self.penalty = 2 * spread if spread else 1

    cdef const double* costs(self, int first, int second) noexcept nogil:
        """The costs of the pair first < second, by its arcs."""
        cdef int64_t pair = pair_index(first, second, self.n_labels)
        cdef double* costs = self.cache[pair].of
        if not self.known[pair]:
            self.known[pair] = True
            self.read_costs(pair, costs)
        return costs

    cdef void read_costs(self, int64_t pair, double* costs) noexcept nogil:
        """Without keeping them, which spares the cache's pages if they are needed only once."""
        cdef double[4] scores
        cdef double best
        cdef int arcs
        read_scores(&self.source, self.instance, pair, scores)
        if not self.has_ties:
            scores[TIED] = -INFINITY
        best = max(scores[0], scores[1], scores[2], scores[3]) * self.scale
        for arcs in range(4):
            costs[arcs] = min(best - scores[state_of_arcs[arcs]] * self.scale, self.penalty)
        if not self.has_ties:
            costs[BOTH] = INFINITY
        self.clock.work += 20

    cdef void survey(self) noexcept nogil:
        """Read all costs, for what the searches of hard instances can make use of."""
        cdef Grid grid = Grid(INFINITY, 0, 0)
        cdef const double* costs
        cdef double second, total = 0, count = 0
        cdef int is_second_pass, i, j, arcs
        self.is_additive = self.has_ties and not self.screened.forbids
        self.typical_cost = 1
        for is_second_pass in range(2):
            for i in range(self.n_labels):
                for j in range(i + 1, self.n_labels):
                    costs = self.costs(i, j)
                    second = INFINITY
                    for arcs in range(4):
                        if 0 < costs[arcs] < self.penalty:
                            if is_second_pass:
                                fit_grid(&grid, costs[arcs])
                            else:
                                refine_grid(&grid, costs[arcs], self.loss)
                            second = min(second, costs[arcs])
                    if second <= self.loss:
                        total, count = total + second, count + 1
                    self.is_additive &= fabs(
                        (costs[NO_ARCS] + costs[BOTH]) - (costs[FORWARD] + costs[BACKWARD])
                    ) <= 1e-14 * (costs[FORWARD] + costs[BACKWARD])
                if spend(&self.clock, 25 * (self.n_labels - i)):
                    return
        self.typical_cost = total / count if count else self.loss
        if grid.step < INFINITY:
            self.grid = grid
            self.raise_bound(self.bound)

    cdef bint is_order(self, const word_t* arcs) noexcept nogil:
        """Whether the arcs meet every triple row of the program."""
        cdef int64_t width = self.width, word, other
        cdef int i, k
        cdef word_t heads
        for i in range(self.n_labels):
            for word in range(width):
                heads = arcs[i * width + word] & ~bit_in_word(i, word)
                while heads:
                    k = pop_label(&heads, word)
                    self.clock.work += width
                    if self.height_two:
                        for other in range(width):
                            if arcs[k * width + other] & ~(
                                bit_in_word(i, other) | bit_in_word(k, other)
                            ):
                                return False
                    elif not is_subset(arcs + k * width, arcs + i * width, width):
                        return False
        return True

    cdef double compare(self, const word_t* arcs, uint8_t* states) noexcept nogil:
        """Visit the pairs off their best state: write their states if asked, else sum the costs."""
        cdef int64_t width = self.width, word, at, pair
        cdef const word_t* wanted = self.wanted.data()
        cdef const word_t* wanted_in = self.wanted_in.data()
        cdef word_t* arcs_in = self.transposed.data()
        cdef word_t changed
        cdef int i, j, has, wants
        cdef Sum loss = Sum(0, 0, 0)
        cdef double cost
        transpose_arcs(arcs, arcs_in, self.n_labels, width)
        for i in range(self.n_labels):
            for word in range(i >> 6, width):
                at = i * width + word
                changed = (arcs[at] ^ wanted[at]) | (arcs_in[at] ^ wanted_in[at])
                while changed:
                    j = pop_label(&changed, word)
                    if j < i:
                        continue
                    pair = pair_index(i, j, self.n_labels)
                    has = has_bit(arcs + at, j & 63) + 2 * has_bit(arcs_in + at, j & 63)
                    if states:
                        states[pair] = state_of_arcs[has]
                        continue
                    wants = has_bit(wanted + at, j & 63) + 2 * has_bit(wanted_in + at, j & 63)
                    cost = read_cost(
                        &self.source, self.instance, pair, state_of_arcs[wants],
                        state_of_arcs[has], self.scale,
                    )
                    if has == BOTH and not self.has_ties:
                        return INFINITY
                    add(&loss, min(cost, self.penalty))
                    self.clock.work += 10
        spend(&self.clock, self.wanted.size())
        return loss.total + loss.error

    cdef void offer(self, const word_t* arcs) noexcept nogil:
        """Keep the arcs if they are a better order; nothing becomes the answer unchecked."""
        cdef double loss = self.compare(arcs, NULL) if self.is_order(arcs) else INFINITY
        if loss < self.loss:
            self.loss = loss
            memcpy(self.order.data(), arcs, self.order.size() * sizeof(word_t))

    cdef void raise_bound(self, double bound) noexcept nogil:
        self.bound = max(self.bound, lift(&self.grid, bound))

    cdef bint passes_screen(self) noexcept nogil:
        """Take the best states as the incumbent if they are an order, which is then optimal."""
        if self.is_order(self.wanted.data()):
            self.loss = 0
            memcpy(self.order.data(), self.wanted.data(), self.order.size() * sizeof(word_t))
        return self.loss == 0

    cdef double tolerance(self) noexcept nogil:
        """How far the bound may stay below the incumbent's loss in a proof."""
        if self.source.scoring == HAMMING or self.source.scoring == SUBSET:
            return absolute_tolerance
        return relative_tolerance * self.loss if self.loss < INFINITY else 0

    cdef double cutoff(self) noexcept nogil:
        """A bound that closes a node, with room to spare for rounding."""
        cdef double wanted = self.loss - 0.5 * self.tolerance()
        return min(bound_below(&self.grid, wanted), 0.8 * self.penalty)

    cdef bint meets(self, double bound) noexcept nogil:
        """Whether the incumbent is as good as any order that this bound covers."""
        if bound > 0.75 * self.penalty:
            return True
        return self.loss - lift(&self.grid, bound) <= self.tolerance()

    cdef bint is_proven(self) noexcept nogil:
        return self.meets(self.bound)

    cdef double write_order(self, uint8_t* states) noexcept nogil:
        """Turn the best states that `load` wrote into the incumbent's, and return its objective.

        That is minus infinity for an order with a forbidden state, and NaN if the sum overflows.
        """
        cdef int64_t pair
        cdef double[4] scores
        cdef double objective = 0
        if memcmp(self.order.data(), self.wanted.data(), self.order.size() * sizeof(word_t)):
            self.compare(self.order.data(), states)
        if self.source.scoring == HAMMING or self.source.scoring == SUBSET:
            return self.screened.total - self.loss
        if self.loss == 0 and self.scale == 1 and not self.screened.forbids:
            return self.screened.total
        # Scores of any size may cancel in total - loss, so they are added afresh.
        for pair in range(self.source.n_pairs):
            read_scores(&self.source, self.instance, pair, scores)
            objective += scores[states[pair]] * self.scale
        if isinf(objective / self.scale) and not isinf(objective):
            return NAN
        return objective / self.scale

    cdef double objective_bound(self, double objective) noexcept nogil:
        """What no allowed order scores more than, given the incumbent's objective."""
        if objective > -INFINITY:
            return objective + max(0, self.loss - self.bound) / self.scale
        if self.is_proven():
            return -INFINITY
        return self.screened.total - self.bound / self.scale if self.scale == 1 else INFINITY
