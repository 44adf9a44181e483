# distutils: language = c++
"""Coordinate ascent on the prices of clauses, which makes heavy conflicts light.

Any prices give a valid bound, so this needs no guarantee of its own. It comes close to the LP's
optimum in a few hundred cheap sweeps but may stall there, and the simplex method does the rest.
"""

cimport cython
from libc.math cimport fabs
from libc.string cimport memcpy, memset

from ...common.bits cimport is_subset, pop_label, put_bit
from ...common.clock cimport spend
from ...common.hashing cimport add_key, clear_keys, has_key
from ...common.random cimport draw
from ...common.sums cimport add
from ...common.vectors cimport extend
from ..arcs cimport MOST_WORDS, find_tails
from ..polytope.clauses cimport Patterns, violated_patterns
from ..polytope.point cimport Labels, slot_of, write_transitive
from ..problem cimport BOTH, FORWARD, arcs_between

cdef int sweeps_per_round = 4
cdef int clauses_per_arc = 6
cdef size_t most_clauses = 400_000

# A stride of 1 is the best step. At 2 a price is mirrored at no gain, which shakes the ascent out
# of a stall; so does taking a little off all prices before a run.
cdef double first_stride = 2.0
cdef double last_stride = 1.6
cdef double kept_price = 0.97

cdef enum:
    N_KINDS = 9

# By mask: its number of states, and its states followed by the others.
cdef uint8_t[16] size_of
cdef uint8_t[16][4] members_first
for mask in range(16):
    size_of[mask] = bin(mask).count("1")
    members_first[mask] = [
        state for is_in in (1, 0) for state in range(4) if mask >> state & 1 == is_in
    ]


cdef inline double margin(const double* costs, const uint8_t* states, int size) noexcept nogil:
    """What it costs a pair to leave its set, which is the first `size` of the states."""
    cdef double a = costs[states[0]], b = costs[states[1]]
    cdef double c = costs[states[2]], d = costs[states[3]]
    if size == 1:
        return min(b, min(c, d)) - a
    return min(c, d) - min(a, b) if size == 2 else d - min(min(a, b), c)


cdef inline void charge(
    double* costs, const uint8_t* states, int size, double price
) noexcept nogil:
    """Make the set cost this much more than the other states, in the fewest steps."""
    if size == 3:
        costs[states[3]] -= price
    else:
        costs[states[0]] += price
    if size == 2:
        costs[states[1]] += price


cdef inline Priced* sweep_kind(
    Priced* priced, const Priced* end, double* costs, double factor, int a, int b, int c
) noexcept nogil:
    """Go through the next clauses whose sets have the sizes a, b and c."""
    cdef double first, second, third, step
    cdef double* at_first
    cdef double* at_second
    cdef double* at_third
    while priced != end and priced.kind == a * b * c:
        at_first = costs + 4 * <size_t> priced.clause.slots[0]
        at_second = costs + 4 * <size_t> priced.clause.slots[1]
        at_third = costs + 4 * <size_t> priced.clause.slots[2]
        first = margin(at_first, priced.states[0], a)
        second = margin(at_second, priced.states[1], b)
        third = margin(at_third, priced.states[2], c)
        step = factor * (min(first, second) + min(max(first, second), third))
        step = max(step, -priced.price)
        priced.price += step
        charge(at_first, priced.states[0], a, step)
        charge(at_second, priced.states[1], b, step)
        charge(at_third, priced.states[2], c, step)
        priced += 1
    return priced


cdef inline int count_inside(const Clause* clause, const uint8_t* states) noexcept nogil:
    """3 violates the clause, and 2 makes it tight."""
    cdef int which, count = 0
    for which in range(3):
        count += clause.masks[which] >> states[clause.slots[which]] & 1
    return count


cdef inline uint64_t key_of(const Clause* clause) noexcept nogil:
    """The same in any order of the three pairs."""
    cdef uint64_t key = 0x9E3779B97F4A7C15ULL
    cdef int which
    for which in range(3):
        key *= (16 * <uint64_t> clause.slots[which] + clause.masks[which]) * (
            0x9E3779B97F4A7C16ULL
        ) + 1
    return key


@cython.final
cdef class Ascent:
    def __cinit__(self, Point point):
        self.point = point
        self.problem = point.problem

    cdef void reset(self) noexcept nogil:
        self.held.clear()
        self.costs.clear()
        self.cheapest.clear()
        self.arcs.clear()
        self.random = self.rounds_left = self.last_released = 0

    cdef int hold(self, const Clause* clause, double price) except -1 nogil:
        cdef Priced* priced = extend(self.held)
        cdef int[3] masks, sizes, places
        cdef int which
        for which in range(3):
            masks[which] = clause.masks[which]
            if not self.problem.has_ties and size_of[masks[which]] == 2:
                masks[which] ^= 1 << BOTH  # a state that no order has may be in any set
            sizes[which] = size_of[masks[which]]
        places[0] = (sizes[1] < sizes[0]) + (sizes[2] < sizes[0])
        places[1] = (sizes[0] <= sizes[1]) + (sizes[2] < sizes[1])
        places[2] = 3 - places[0] - places[1]
        for which in range(3):
            priced.clause.slots[places[which]] = clause.slots[which]
            priced.clause.masks[places[which]] = masks[which]
            memcpy(priced.states[places[which]], members_first[masks[which]], 4)
        priced.kind, priced.price = sizes[0] * sizes[1] * sizes[2], price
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
        if self.arcs.empty():
            self.arcs, self.arcs_in = self.problem.wanted, self.problem.wanted_in
        for index in range(self.held.size()):
            self.held[index].price *= kept_price
        self.last_released = 0
        self.n_rounds = self.rounds_left = n_rounds
        self.charge_afresh()
        self.decode()
        return 0

    cdef int resume(self, int64_t work_limit) except -1 nogil:
        """Go on with the run, move the point to its cheapest states, and say whether it is over."""
        cdef double stride
        cdef int _
        while self.rounds_left and self.problem.clock.work < work_limit:
            if self.problem.clock.expired:
                break
            stride = last_stride + (first_stride - last_stride) * self.rounds_left / self.n_rounds
            self.rounds_left -= 1
            if not (self.prune() + self.separate()):
                self.rounds_left = 0  # the cheapest states are an order, and meet the bound
                break
            self.shuffle()
            for _ in range(sweeps_per_round):
                if not self.problem.clock.expired:
                    self.sweep(stride)
            self.decode()
        if self.rounds_left:
            self.point.move_to(self.arcs.data(), self.arcs_in.data())
        return not self.rounds_left

    cdef double finish(self) except? -1 nogil:
        """Move the point to the cheapest states, and return the bound."""
        cdef double bound = self.charge_afresh()
        self.decode()
        self.point.move_to(self.arcs.data(), self.arcs_in.data())
        return bound

    cdef void charge_held(self, double* charges, Sum* bound) noexcept nogil:
        """The held clauses' part of a certificate."""
        cdef const Priced* priced
        cdef double* charged
        cdef size_t index
        cdef int which, size
        cdef double sizes = 0
        for index in range(self.held.size()):
            priced = &self.held[index]
            # A set of three is charged as the price, less the price on the fourth state.
            size = size_of[priced.clause.masks[2]]
            add(bound, -priced.price * (2 - (size == 3)))
            for which in range(3):
                charged = charges + 4 * priced.clause.slots[which]
                size = size_of[priced.clause.masks[which]]
                charge(charged, priced.states[which], size, priced.price)
                sizes += fabs(charged[priced.states[which][3 if size == 3 else 0]])
                sizes += fabs(charged[priced.states[which][1]])
        bound.sizes += sizes
        self.problem.clock.work += 5 * self.held.size()

    cdef int add_new_pairs(self) except -1 nogil:
        cdef size_t slot, start = self.costs.size() // 4, n_slots = self.point.pairs.size()
        cdef Labels pair
        cdef int arcs
        self.point.fill_slots()
        self.costs.insert(
            self.costs.end(), self.point.costs.begin() + 4 * start, self.point.costs.end()
        )
        for slot in range(start, n_slots if self.point.n_fixed else 0):
            for arcs in range(4):
                if not self.point.allows(slot, arcs):
                    self.costs[4 * slot + arcs] += 4 * self.problem.loss  # more than any order
        for slot in range(self.cheapest.size(), n_slots):
            pair = self.point.pairs[slot]
            self.cheapest.push_back(
                arcs_between(self.arcs.data(), self.problem.width, pair.first, pair.second)
            )
        return 0

    cdef double charge_afresh(self) except? -1 nogil:
        """Compute `costs` without the rounding of past steps, and return the bound."""
        cdef const double* costs
        cdef Sum bound = Sum(0, 0, 0)
        cdef double total = 0
        cdef size_t slot
        self.costs.clear()
        self.add_new_pairs()
        self.charge_held(self.costs.data(), &bound)
        for slot in range(self.point.pairs.size()):
            costs = &self.costs[4 * slot]
            total += min(min(costs[0], costs[1]), min(costs[2], costs[3]))
        spend(&self.problem.clock, self.costs.size())
        return bound.total + total

    cdef void decode(self) noexcept nogil:
        """Move each pair to a cheapest state, unless it is in one."""
        cdef const double* costs
        cdef uint8_t* cheapest = self.cheapest.data()
        cdef word_t* arcs = self.arcs.data()
        cdef word_t* arcs_in = self.arcs_in.data()
        cdef int64_t width = self.problem.width
        cdef double least
        cdef int best
        cdef size_t slot
        cdef Labels pair
        for slot in range(self.cheapest.size()):
            costs = self.costs.data() + 4 * slot
            least = min(min(costs[0], costs[1]), min(costs[2], costs[3]))
            if costs[cheapest[slot]] > least:
                best = (costs[0] > least) * (1 + (costs[1] > least) * (1 + (costs[2] > least)))
                cheapest[slot], pair = best, self.point.pairs[slot]
                put_bit(arcs + pair.first * width, pair.second, best & FORWARD)
                put_bit(arcs_in + pair.second * width, pair.first, best & FORWARD)
                put_bit(arcs + pair.second * width, pair.first, best >> 1)
                put_bit(arcs_in + pair.first * width, pair.second, best >> 1)
        spend(&self.problem.clock, self.costs.size())

    cdef int prune(self) except -1 nogil:
        """Forget the clauses without a price, and say whether any other is slack."""
        cdef Priced* held = self.held.data()
        cdef const uint8_t* cheapest = self.cheapest.data()
        cdef size_t index, kept = 0, n_violated = 0
        cdef bint any_slack = False, is_priced
        cdef int inside
        self.keys.resize(max(self.keys.size(), self.held.size()))
        for index in range(self.held.size()):
            inside, is_priced = count_inside(&held[index].clause, cheapest), held[index].price > 0
            any_slack |= is_priced & (inside < 2)
            held[kept] = held[index]
            self.keys[n_violated] = kept
            n_violated += is_priced & (inside == 3)
            kept += is_priced
        self.held.resize(kept)
        clear_keys(&self.violated, 2 * n_violated)
        for index in range(n_violated):
            add_key(&self.violated, key_of(&held[self.keys[index]].clause))
        spend(&self.problem.clock, 5 * kept)
        return any_slack

    cdef int separate(self) except -1 nogil:
        """Add a few violated clauses for each arc i -> k, and say whether any is violated."""
        cdef int64_t width = self.problem.width, block, word
        cdef const word_t* arcs = self.arcs.data()
        cdef word_t[MOST_WORDS] tails
        cdef word_t rows, heads
        cdef int i, k
        cdef bint any_violated = False
        cdef const word_t* suspects = self.point.suspects.find(
            arcs, self.arcs_in.data(), arcs, self.arcs_in.data()
        )
        find_tails(arcs, tails, self.problem.n_labels, width)
        for block in range(width):
            rows = tails[block]
            while rows and not spend(&self.problem.clock, 10 + width):
                i = pop_label(&rows, block)
                for word in range(width):
                    heads = suspects[i * width + word] & tails[word]
                    while heads:
                        k = pop_label(&heads, word)
                        self.problem.clock.work += 2 + width
                        if not is_subset(arcs + k * width, arcs + i * width, width):
                            any_violated = True
                            self.separate_arc(i, k)
        self.add_new_pairs()
        return any_violated or self.problem.clock.expired

    cdef int separate_arc(self, int i, int k) except -1 nogil:
        cdef int64_t width = self.problem.width, _
        cdef int room = clauses_per_arc if self.held.size() < most_clauses else 0
        # A random start spreads the few clauses over all labels.
        cdef int64_t word = draw(&self.random, width)
        cdef int turn = <int> draw(&self.random, 64)
        cdef word_t missing
        for _ in range(width):
            word = word + 1 if word + 1 < width else 0
            missing = self.arcs[k * width + word] & ~self.arcs[i * width + word]
            missing = missing >> turn | missing << (-turn & 63)
            while missing and room:
                room -= 1
                self.add_clause(i, k, 64 * word + (pop_label(&missing, 0) + turn & 63))
        return 0

    cdef int add_clause(self, int i, int k, int j) except -1 nogil:
        """The cheapest states have i -> k -> j, but not i -> j."""
        cdef const word_t* arcs = self.arcs.data()
        cdef int64_t width = self.problem.width
        cdef int a = min(i, k, j), c = max(i, k, j), b = i + k + j - a - c
        cdef const Patterns* patterns
        cdef Clause clause
        if self.problem.has_ties:
            clause.slots[0] = slot_of(self.point, a, b)
            clause.slots[1] = slot_of(self.point, a, c)
            clause.slots[2] = slot_of(self.point, b, c)
            patterns = violated_patterns(
                16 * arcs_between(arcs, width, a, b)
                + 4 * arcs_between(arcs, width, a, c)
                + arcs_between(arcs, width, b, c)
            )
            memcpy(clause.masks, patterns.of[draw(&self.random, patterns.count)].masks, 3)
        else:
            write_transitive(self.point, i, k, j, &clause)
        self.hold(&clause, 0)
        if has_key(&self.violated, key_of(&self.held.back().clause)):
            self.held.pop_back()
        self.problem.clock.work += 25
        return 0

    cdef int shuffle(self) except -1 nogil:
        """Group the clauses by kind, each group in a random order."""
        cdef size_t[N_KINDS + 1] starts
        cdef size_t[N_KINDS] counts
        cdef size_t index, other
        cdef const Priced* held = self.held.data()
        cdef Priced* group
        cdef int kind
        memset(starts, 0, sizeof(starts))
        memset(counts, 0, sizeof(counts))
        for index in range(self.held.size()):
            starts[held[index].kind + 1] += 1
        for kind in range(N_KINDS):
            starts[kind + 1] += starts[kind]
        self.spare.resize(self.held.size())
        for index in range(self.held.size()):
            kind = held[index].kind
            group, other = &self.spare[starts[kind]], draw(&self.random, counts[kind] + 1)
            group[counts[kind]] = group[other]
            group[other] = held[index]
            counts[kind] += 1
        self.held.swap(self.spare)
        self.problem.clock.work += 5 * self.held.size()
        return 0

    cdef void sweep(self, double stride) noexcept nogil:
        """Move each price toward the middle of its best interval, by the given stride.

        The bound rises until the step reaches the least of the three margins, and falls once it
        passes the second. The middle keeps the pairs away from a draw between two states.
        """
        cdef double* costs = self.costs.data()
        cdef Priced* priced = self.held.data()
        cdef const Priced* end = priced + self.held.size()
        priced = sweep_kind(priced, end, costs, 0.5 * stride, 1, 1, 3)
        priced = sweep_kind(priced, end, costs, 0.5 * stride, 1, 2, 2)
        priced = sweep_kind(priced, end, costs, 0.5 * stride, 1, 2, 3)
        sweep_kind(priced, end, costs, 0.5 * stride, 2, 2, 2)
        spend(&self.problem.clock, 6 * self.held.size())
