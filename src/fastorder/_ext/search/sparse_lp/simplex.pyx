# distutils: language = c++
"""A dual simplex method that stores only the rows that are tight.

There are as many tight rows as variables. The tableau writes each variable as its value plus a
sparse combination of the tight rows' slacks, and the loss as the objective plus each slack times
its price. A pivot makes one violated row tight in place of another. In a real instance an arc
depends on a handful of rows, so a pivot touches a few dozen numbers and needs no factorisation.

Heavy conflicts would fill the tableau, so the method takes turns with the ascent. It starts from
the ascent's cheapest states, and the ascent's clauses are held: they keep their price outside the
tableau, until one has slack and is pivoted in by lowering that price.
"""

from libc.math cimport INFINITY, fabs
from libc.stdint cimport uint64_t

from ...common.bits cimport word_t
from ..polytope.clauses cimport Clause
from ...common.clock cimport spend
from ..polytope.point cimport Labels, Point
from ..problem cimport BACKWARD, BOTH, FORWARD, arcs_between
from .relaxation cimport CUT_OFF, FAILED, PAUSED, SOLVED
from ..polytope.rows cimport (
    BACKWARD_ARC, BRANCH_ROW, CLAUSE_ROW, FORWARD_ARC, PAIR_ROW, PER_PAIR, TIE, move_row,
    write_clause,
)
from ...common.vectors cimport extend

cdef double least_slope = 1e-9
cdef double least_pivot = 1e-6

# The rounds of an ascent: at the root and at other nodes, then half as many again each time.
cdef int first_rounds = 6
cdef int node_rounds = 14
cdef int stall_rounds = 30
cdef int most_rounds = 1_000_000

cdef enum:
    # Past this the tableau is no longer sparse, and other methods do better.
    MOST_SLOPES = 4_000_000
    LEAST_TURN = 10_000
    # About what the simplex method alone spends on each arc in conflict.
    WORK_PER_CONFLICT = 3000


cdef inline double perturb(double cost, uint64_t key) noexcept nogil:
    """Part equal costs, on which the method could cycle. Bounds are certified without this."""
    cdef double noise = 1 + ((key + 1) * 0x9E3779B97F4A7C15ULL >> 40) / 16777216.0
    return cost * (1 + 2e-12 * noise) + 1e-280 * noise


cdef class Simplex(Relaxation):
    def __cinit__(self, Point point, int64_t patience, bint may_give_up):
        """The ascent joins in once an instance has taken `patience` work, or looks set to."""
        self.ascent = Ascent(point)
        self.patience, self.may_give_up = patience, may_give_up

    cdef int reset(self) except -1 nogil:
        if self.n_users > MOST_SLOPES // 16:
            # Gives back the memory of a hard instance.
            self.slopes.clear()
            self.users.clear()
            self.rows.clear()
        self.clear_tableau()
        self.ascent.reset()
        self.has_ascended = False
        self.last_objective = -INFINITY
        self.next_rounds = first_rounds
        Relaxation.reset(self)
        self.next_ascent = self.problem.clock.work + self.patience
        if WORK_PER_CONFLICT * <int64_t> self.point.unchecked_arcs.size() > self.patience:
            self.next_ascent = 0
        return 0

    cdef void clear_tableau(self) noexcept nogil:
        self.admitted.clear()
        self.is_admitted.clear()
        self.n_slopes = self.n_users = 0
        self.objective = 0
        self.positions.clear()
        self.prices.clear()

    cdef int solve(self, int64_t work_limit) except -1 nogil:
        cdef double cutoff = self.problem.cutoff(), held
        cdef int leaving
        cdef Term term
        while self.objective < cutoff:
            if spend(&self.problem.clock, 50) or self.problem.clock.work >= work_limit:
                return PAUSED
            if self.ascent.rounds_left:
                self.ascend(work_limit)
                continue
            if self.problem.clock.work >= self.next_ascent:
                if self.may_give_up and self.has_stalled():
                    return FAILED
                self.hand_over()
                continue
            held = 0
            if not (self.separator.next_row(&self.violated) or self.next_slack_row(&held)):
                return SOLVED
            self.find_effects()
            leaving = self.choose_leaving(-1 if held else 1)
            if held and (
                leaving < 0
                or self.prices[self.effects[leaving].index]
                >= -held * self.effects[leaving].coefficient
            ):
                # The held row's own price reaches 0 first.
                self.shift_prices(-held)
            elif leaving >= 0:
                self.pivot(leaving, held)
            for term in self.effects:
                self.positions[term.index] = -1
            if (leaving < 0 and not held) or self.n_slopes > MOST_SLOPES:
                if not self.has_ascended:
                    return FAILED
                self.next_ascent = 0
            if self.n_users > 2 * self.n_slopes + 8 * <int64_t> self.prices.size():
                self.rebuild_users()
        return CUT_OFF

    cdef bint has_stalled(self) noexcept nogil:
        """Whether a long ascent closed little of a gap that is more than near-ties can explain."""
        cdef double gap = self.problem.loss - self.objective
        cdef double gain = self.objective - self.last_objective
        self.last_objective = self.objective
        if self.next_rounds < stall_rounds or gap == INFINITY:
            return False
        return gap > max(2 * gain, 1e-4 * self.problem.loss)

    cdef int hand_over(self) except -1 nogil:
        """Give the tight clauses and their prices to the ascent, and empty the tableau."""
        cdef size_t tight
        for tight in range(self.prices.size()):
            if self.rows[tight].kind == CLAUSE_ROW and self.prices[tight] > 0:
                self.ascent.hold(&self.rows[tight].clause, self.prices[tight])
        self.clear_tableau()
        self.has_ascended = True
        self.ascent_work = 0
        self.ascent.begin(self.next_rounds)
        self.next_rounds = min(self.next_rounds * 3 // 2, most_rounds)
        return 0

    cdef int ascend(self, int64_t work_limit) except -1 nogil:
        cdef int64_t start = self.problem.clock.work
        cdef bint is_over = self.ascent.resume(work_limit)
        self.ascent_work += self.problem.clock.work - start
        if is_over:
            self.objective = self.ascent.finish()
            self.next_ascent = self.problem.clock.work + LEAST_TURN + self.ascent_work // 2
        return 0

    cdef int next_slack_row(self, double* price) except -1 nogil:
        """Take the price of a held clause that has slack, and say whether there is one."""
        cdef Clause clause
        price[0] = self.ascent.release_slack(least_pivot, &clause)
        if price[0]:
            write_clause(&clause, &self.violated)
        return price[0] > 0

    cdef void charge_rows(self) noexcept nogil:
        self.ascent.charge_held(self.charges.data(), &self.bound)
        Relaxation.charge_rows(self)

    cdef int refresh(self) except -1 nogil:
        """Start a new tableau: after another ascent if there was one, else at the best states."""
        cdef const word_t* wanted = self.problem.wanted.data()
        cdef Labels pair
        cdef int slot
        if self.has_ascended:
            self.ascent.abandon()
            self.next_ascent = 0
            self.objective = self.last_objective = -INFINITY
            self.next_rounds = node_rounds
            return 0
        for slot in self.admitted:
            pair = self.point.pairs[slot]
            self.point.assign_state(
                slot, arcs_between(wanted, self.problem.width, pair.first, pair.second)
            )
        self.clear_tableau()
        return 0

    cdef int fix(self, int variable, int value) except -1 nogil:
        """If an earlier fixing is tight, loosen it to 0 <= arc <= 1; prices stay feasible."""
        cdef Row* row
        cdef double shift
        cdef int tight, user, at = 0
        cdef size_t index
        if self.has_ascended:
            self.refresh()  # the ascent has priced the earlier fixings into the costs
            return Relaxation.fix(self, variable, value)
        self.admit(variable // PER_PAIR)
        for index in range(self.slopes[variable].size()):
            tight = self.slopes[variable][index].index
            row = &self.rows[tight]
            if row.kind == BRANCH_ROW and row.terms[0].index == variable:
                shift = row.limit - max(0, row.terms[0].coefficient)
                row.limit -= shift
                self.objective += shift * self.prices[tight]
                self.list_users(tight)
                for user in self.users[tight]:
                    self.find_slope(user, tight, &at)
                    self.point.assign(
                        user, self.point.values[user] + shift * self.slopes[user][at].coefficient
                    )
        return Relaxation.fix(self, variable, value)

    cdef int admit(self, int slot) except -1 nogil:
        """Bring a pair into the tableau. Its tight rows give the other states a share of 0."""
        cdef int first = PER_PAIR * slot, best, arcs, tight, which
        cdef Labels pair = self.point.pairs[slot]
        cdef const double* costs
        if self.is_admitted.size() <= <size_t> slot:
            self.is_admitted.resize(self.point.pairs.size())
        if self.is_admitted[slot]:
            return 0
        self.is_admitted[slot] = True
        self.admitted.push_back(slot)
        if self.slopes.size() < self.point.values.size():
            self.slopes.resize(self.point.values.size())
            self.variable_stamps.resize(self.point.values.size())
        if self.rows.size() < self.prices.size() + PER_PAIR:
            self.rows.resize(self.prices.size() + PER_PAIR)
            self.users.resize(self.prices.size() + PER_PAIR)
            self.effect_stamps.resize(self.prices.size() + PER_PAIR)
        for which in range(PER_PAIR):
            self.slopes[first + which].clear()
        if <size_t> 4 * slot < self.ascent.costs.size():
            costs = &self.ascent.costs[4 * slot]
        else:
            costs = &self.point.costs[4 * slot]
        best = arcs_between(self.point.full.data(), self.problem.width, pair.first, pair.second)
        for arcs in range(4):
            if arcs == best or costs[arcs] == INFINITY:
                continue
            tight = <int> self.prices.size()
            self.prices.push_back(perturb(costs[arcs] - costs[best], tight))
            self.positions.push_back(-1)
            self.rows[tight].kind = PAIR_ROW
            self.users[tight].clear()
            self.link(first + FORWARD_ARC, tight, (arcs & FORWARD) - (best & FORWARD))
            self.link(first + BACKWARD_ARC, tight, ((arcs & BACKWARD) - (best & BACKWARD)) // 2)
            self.link(first + TIE, tight, <int> (arcs == BOTH) - <int> (best == BOTH))
        self.problem.clock.work += 50
        return 0

    cdef int link(self, int variable, int tight, double slope) except -1 nogil:
        if slope != 0:
            extend(self.slopes[variable])[0] = Term(tight, slope)
            self.users[tight].push_back(variable)
            self.n_slopes += 1
            self.n_users += 1
        return 0

    cdef int find_effects(self) except -1 nogil:
        cdef Term term, slope
        cdef size_t kept = 0, index
        self.effects.clear()
        for term in self.violated.terms:
            self.admit(term.index // PER_PAIR)
            for slope in self.slopes[term.index]:
                if self.positions[slope.index] < 0:
                    self.positions[slope.index] = <int> self.effects.size()
                    extend(self.effects)[0] = Term(slope.index, 0)
                self.effects[self.positions[slope.index]].coefficient -= (
                    term.coefficient * slope.coefficient
                )
        self.problem.clock.work += 10 * self.effects.size()
        for index in range(self.effects.size()):
            term = self.effects[index]
            self.positions[term.index] = -1
            if fabs(term.coefficient) > least_slope:
                self.positions[term.index] = <int> kept
                self.effects[kept] = term
                kept += 1
        self.effects.resize(kept)
        return 0

    cdef int choose_leaving(self, double direction) noexcept nogil:
        """The ratio test: the place in `effects` of the row whose price reaches 0 first."""
        cdef double least = INFINITY, effect, ratio
        cdef int leaving = -1
        cdef size_t index
        for index in range(self.effects.size()):
            effect = direction * self.effects[index].coefficient
            if effect > least_pivot:
                ratio = self.prices[self.effects[index].index] / effect
                if ratio < least:
                    least, leaving = ratio, <int> index
        return leaving

    cdef double shift_prices(self, double step) noexcept nogil:
        """Make up for a step in the entering row's price, and return the row's violation."""
        cdef double violation = self.point.violation(&self.violated)
        cdef Term term
        for term in self.effects:
            self.prices[term.index] = max(0, self.prices[term.index] - step * term.coefficient)
        self.objective += step * violation
        return violation

    cdef int pivot(self, int leaving, double held) except -1 nogil:
        """The violated row takes the leaving row's number."""
        cdef int tight = self.effects[leaving].index, user, at = 0
        cdef double pivot = self.effects[leaving].coefficient, weight
        cdef double step = self.prices[tight] / pivot, violation = self.shift_prices(step)
        self.prices[tight] = max(0, held + step)
        move_row(&self.violated, &self.rows[tight])

        self.positions[tight] = -1
        self.effects[leaving] = self.effects.back()
        self.effects.pop_back()
        if <size_t> leaving < self.effects.size():
            self.positions[self.effects[leaving].index] = leaving
        self.list_users(tight)
        for user in self.users[tight]:
            self.find_slope(user, tight, &at)
            weight = self.slopes[user][at].coefficient / pivot
            self.substitute(user, at, weight)
            self.point.assign(user, self.point.values[user] + weight * violation)
        return 0

    cdef int substitute(self, int variable, int at, double weight) except -1 nogil:
        """Subtract `weight` times the effects from the variable's slopes."""
        cdef vector[Term]* slopes = &self.slopes[variable]
        cdef Term* terms = slopes.data()
        cdef size_t index, kept = 0, size = slopes.size()
        cdef int position
        cdef Term term
        self.stamp += 1
        terms[at].coefficient = weight
        for index in range(size):
            term = terms[index]
            position = self.positions[term.index]
            if position >= 0:
                self.effect_stamps[position] = self.stamp
                term.coefficient -= weight * self.effects[position].coefficient
            terms[kept] = term
            kept += fabs(term.coefficient) > least_slope
        slopes.resize(kept)
        self.n_slopes -= size - kept
        for index in range(self.effects.size()):
            if self.effect_stamps[index] != self.stamp:
                term = self.effects[index]
                self.link(variable, term.index, -weight * term.coefficient)
        self.problem.clock.work += 40 + 3 * size + 4 * self.effects.size()
        return 0

    cdef bint find_slope(self, int variable, int tight, int* at) noexcept nogil:
        cdef size_t index
        for index in range(self.slopes[variable].size()):
            if self.slopes[variable][index].index == tight:
                at[0] = <int> index
                return True
        return False

    cdef int list_users(self, int tight) except -1 nogil:
        """Drop the repeats, and the variables whose slope has cancelled, from a row's users."""
        cdef vector[int]* users = &self.users[tight]
        cdef size_t kept = 0
        cdef int user, at = 0
        self.stamp += 1
        for user in users[0]:
            if self.variable_stamps[user] != self.stamp and self.find_slope(user, tight, &at):
                users[0][kept] = user
                kept += 1
            self.variable_stamps[user] = self.stamp
        self.n_users -= users.size() - kept
        self.problem.clock.work += 10 * users.size()
        users.resize(kept)
        return 0

    cdef int rebuild_users(self) except -1 nogil:
        cdef size_t index
        cdef int slot, variable
        cdef Term slope
        for index in range(self.prices.size()):
            self.users[index].clear()
        for slot in self.admitted:
            for variable in range(PER_PAIR * slot, PER_PAIR * (slot + 1)):
                for slope in self.slopes[variable]:
                    self.users[slope.index].push_back(variable)
        self.n_users = self.n_slopes
        self.problem.clock.work += 4 * self.n_slopes
        return 0
