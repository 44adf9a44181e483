# distutils: language = c++
"""Coordinate ascent on the prices of clauses, which makes heavy conflicts light.

Any prices give a valid bound, so this needs no guarantee of its own. It comes close to the LP's
optimum in a few hundred cheap sweeps but may stall there, and the simplex method does the rest.
"""

cimport cython
from libc.math cimport INFINITY

from ...common.bits cimport is_subset, pop_label, word_t
from ...common.random cimport draw
from ..polytope.clauses cimport Patterns, violated_patterns
from ...common.clock cimport spend
from ...common.extremes cimport larger, least_gap
from ...common.hashing cimport add_key, clear_keys, has_key
from ..problem cimport arcs_between
from ...common.sums cimport add

cdef int sweeps_per_round = 4
cdef int clauses_per_arc = 10
cdef size_t most_clauses = 400_000

# A stride of 1 is the best step. At 2 a price is mirrored at no gain, which shakes the ascent out
# of a stall; so does taking a little off all prices before a run.
cdef double first_stride = 2.0
cdef double last_stride = 1.8
cdef double kept_price = 0.97

# By mask and state: 1 or 0 for a member or not, and 0 or infinity to hide those that are not.
cdef double[16][4] member, hidden
for mask in range(16):
    for state in range(4):
        member[mask][state] = mask >> state & 1
        hidden[mask][state] = 0 if mask >> state & 1 else INFINITY


cdef inline double margin(const double* costs, const Clause* clause, int which) noexcept nogil:
    """What it costs one of the clause's pairs to leave its set of states."""
    costs += 4 * clause.slots[which]
    return least_gap(costs, hidden[15 - clause.masks[which]], hidden[clause.masks[which]])


cdef inline void charge(double* costs, Clause clause, double price) noexcept nogil:
    cdef double[4] charged
    cdef int which, state
    for which in range(3):
        for state in range(4):
            charged[state] = (
                costs[4 * clause.slots[which] + state] + price * member[clause.masks[which]][state]
            )
        for state in range(4):
            costs[4 * clause.slots[which] + state] = charged[state]


cdef inline int count_inside(const Clause* clause, const uint8_t* states) noexcept nogil:
    """3 violates the clause, and 2 makes it tight."""
    cdef int which, count = 0
    for which in range(3):
        count += clause.masks[which] >> states[clause.slots[which]] & 1
    return count


cdef inline uint64_t key_of(const Clause* clause) noexcept nogil:
    cdef uint64_t key = 0
    cdef int which
    for which in range(3):
        key = (key + 16 * <uint64_t> clause.slots[which] + clause.masks[which]) * (
            0x9E3779B97F4A7C15ULL
        )
    return key


@cython.final
cdef class Ascent:
    def __cinit__(self, Point point):
        self.point = point
        self.problem = point.problem

    cdef void reset(self) noexcept nogil:
        self.held.clear()
        self.costs.clear()
        self.random = self.rounds_left = self.last_released = 0

    cdef int hold(self, Clause clause, double price) except -1 nogil:
        cdef Priced priced
        priced.clause, priced.price = clause, price
        self.held.push_back(priced)
        return 0

    cdef double release_slack(self, double least_slack, Clause* clause) noexcept nogil:
        """Give up a priced clause that has slack at the point, and return its price, or 0."""
        cdef size_t n_held = self.held.size(), _
        cdef Priced* priced
        cdef double price
        for _ in range(n_held):
            self.last_released = self.last_released + 1 if self.last_released + 1 < n_held else 0
            self.problem.clock.work += 10
            priced = &self.held[self.last_released]
            if priced.price > 0 and self.point.excess(&priced.clause) < -least_slack:
                clause[0], price = priced.clause, priced.price
                priced.price = 0
                return price
        return 0

    cdef void abandon(self) noexcept nogil:
        """End the current run, and keep its prices."""
        self.rounds_left = 0

    cdef int begin(self, int n_rounds) except -1 nogil:
        cdef size_t index
        for index in range(self.held.size()):
            self.held[index].price *= kept_price
        self.last_released = 0
        self.n_rounds = self.rounds_left = n_rounds
        self.charge_afresh()
        return 0

    cdef int resume(self, int64_t work_limit) except -1 nogil:
        """Go on with the run, and say whether it is over."""
        cdef double stride
        cdef int _
        while self.rounds_left:
            if self.problem.clock.work >= work_limit or self.problem.clock.expired:
                return False
            stride = last_stride + (first_stride - last_stride) * self.rounds_left / self.n_rounds
            self.rounds_left -= 1
            self.decode()
            if not (self.prune() + self.separate()):
                self.rounds_left = 0  # the cheapest states are an order, and meet the bound
                break
            for _ in range(sweeps_per_round):
                if not self.problem.clock.expired:
                    self.sweep(stride)
        return True

    cdef double finish(self) except? -1 nogil:
        """Move the point to the cheapest states, and return the bound."""
        cdef double bound = self.charge_afresh()
        self.decode()
        return bound

    cdef void charge_held(self, double* charges, Sum* bound) noexcept nogil:
        """The held clauses' part of a certificate. The charges must start at 0."""
        cdef const double* charged
        cdef double sizes = 0
        cdef Priced priced
        cdef int which
        for priced in self.held:
            charge(charges, priced.clause, priced.price)
            add(bound, -2 * priced.price)
            for which in range(3):
                charged = charges + 4 * priced.clause.slots[which]
                sizes += max(max(charged[0], charged[2]), max(charged[1], charged[3]))
        bound.sizes += sizes
        self.problem.clock.work += 5 * self.held.size()

    cdef int add_new_pairs(self) except -1 nogil:
        cdef const double* costs
        cdef size_t slot
        cdef int arcs
        for slot in range(self.costs.size() // 4, self.point.pairs.size()):
            costs = self.problem.costs(self.point.pairs[slot].first, self.point.pairs[slot].second)
            self.costs.insert(self.costs.end(), costs, costs + 4)
            for arcs in range(4):
                if not self.point.allows(slot, arcs):
                    self.costs[4 * slot + arcs] += 4 * self.problem.loss  # dearer than any order
        return 0

    cdef double charge_afresh(self) except? -1 nogil:
        """Compute `costs` without the rounding of past steps, and return the bound."""
        cdef const double* costs
        cdef double bound = 0
        cdef Priced priced
        cdef size_t slot
        self.costs.clear()
        self.add_new_pairs()
        for priced in self.held:
            charge(self.costs.data(), priced.clause, priced.price)
            bound -= 2 * priced.price
        self.problem.clock.work += 5 * self.held.size()
        for slot in range(self.point.pairs.size()):
            costs = &self.costs[4 * slot]
            bound += min(costs[0], costs[1], costs[2], costs[3])
        spend(&self.problem.clock, 3 * self.costs.size())
        return bound

    cdef int decode(self) except -1 nogil:
        cdef const double* costs
        cdef int slot, best, low, high
        self.cheapest.resize(self.point.pairs.size())
        for slot in range(<int> self.point.pairs.size()):
            costs = &self.costs[4 * slot]
            low, high = costs[1] < costs[0], 2 + (costs[3] < costs[2])
            best = low + (high - low) * (min(costs[2], costs[3]) < min(costs[0], costs[1]))
            self.cheapest[slot] = best
            self.point.assign_state(slot, best)
        spend(&self.problem.clock, 2 * self.costs.size())
        return 0

    cdef int prune(self) except -1 nogil:
        """Forget the clauses without a price and shuffle the rest; say whether any is slack."""
        cdef size_t index, kept = 0, other, n_violated = 0
        cdef bint any_slack = False
        cdef Priced priced
        cdef int inside
        for index in range(self.held.size()):
            priced = self.held[index]
            if priced.price > 0:
                inside = count_inside(&priced.clause, self.cheapest.data())
                any_slack |= inside < 2
                n_violated += inside == 3
                other = draw(&self.random, kept + 1)
                self.held[kept] = self.held[other]
                self.held[other] = priced
                kept += 1
        self.held.resize(kept)
        clear_keys(&self.violated, n_violated)
        for index in range(kept):
            if count_inside(&self.held[index].clause, self.cheapest.data()) == 3:
                add_key(&self.violated, key_of(&self.held[index].clause))
        spend(&self.problem.clock, 10 * kept)
        return any_slack

    cdef int separate(self) except -1 nogil:
        """Add a few violated clauses for each arc i -> k, and say whether any is violated."""
        cdef int64_t width = self.problem.width, word, other, _
        cdef const word_t* arcs = self.point.full.data()
        cdef word_t heads, missing
        cdef int i, k, room, turn
        cdef bint any_violated = False
        for i in range(self.problem.n_labels):
            for word in range(width):
                heads = arcs[i * width + word]
                while heads:
                    k = pop_label(&heads, word)
                    self.problem.clock.work += 2 + width
                    if is_subset(arcs + k * width, arcs + i * width, width):
                        continue
                    any_violated = True
                    room = clauses_per_arc if self.held.size() < most_clauses else 0
                    # A random start spreads the few clauses over all labels.
                    other = draw(&self.random, width)
                    turn = <int> draw(&self.random, 64)
                    for _ in range(width):
                        other = other + 1 if other + 1 < width else 0
                        missing = arcs[k * width + other] & ~arcs[i * width + other]
                        missing = missing >> turn | missing << (-turn & 63)
                        while missing and room:
                            room -= 1
                            self.add_clause(
                                i, k, 64 * other + (pop_label(&missing, 0) + turn) % 64
                            )
            self.add_new_pairs()
            if spend(&self.problem.clock, width):
                break
        return any_violated

    cdef int add_clause(self, int i, int k, int j) except -1 nogil:
        """The cheapest states have i -> k -> j, but not i -> j."""
        cdef const word_t* arcs = self.point.full.data()
        cdef int64_t width = self.problem.width
        cdef int a = min(i, k, j), c = max(i, k, j), b = i + k + j - a - c
        cdef const Patterns* patterns
        cdef Priced priced
        if self.problem.has_ties:
            patterns = violated_patterns(
                16 * arcs_between(arcs, width, a, b)
                + 4 * arcs_between(arcs, width, a, c)
                + arcs_between(arcs, width, b, c)
            )
            self.point.make_clause(
                a, b, c, patterns.of[draw(&self.random, patterns.count)], &priced.clause
            )
        else:
            self.point.make_transitive(i, k, j, &priced.clause)
        priced.price = 0
        if not has_key(&self.violated, key_of(&priced.clause)):
            self.held.push_back(priced)
        self.problem.clock.work += 40
        return 0

    cdef void sweep(self, double stride) noexcept nogil:
        """Move each price toward the middle of its best interval, by the given stride.

        The bound rises until the step reaches the least of the three margins, and falls once it
        passes the second. The middle keeps the pairs away from a draw between two states.
        """
        cdef double* costs = self.costs.data()
        cdef Priced* priced
        cdef double first, second, third, step, factor = 0.5 * stride
        cdef size_t index
        for index in range(self.held.size()):
            priced = &self.held[index]
            first = margin(costs, &priced.clause, 0)
            second = margin(costs, &priced.clause, 1)
            third = margin(costs, &priced.clause, 2)
            step = larger(
                factor * (min(first, second) + min(max(first, second), third)), -priced.price
            )
            priced.price += step
            charge(costs, priced.clause, step)
        spend(&self.problem.clock, 12 * self.held.size())
