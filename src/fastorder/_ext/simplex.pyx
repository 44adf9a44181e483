# distutils: language = c++
"""A dual simplex method for light conflicts, which stores only the rows that are tight.

There are as many tight rows as variables. The tableau writes each variable as its value plus a
sparse combination of the tight rows' slacks, and the loss as the objective plus each slack times
its price. A pivot makes one violated row tight in place of another. In a real instance an arc
depends on a handful of rows, so a pivot touches a few dozen numbers and needs no factorisation.
"""

from libc.math cimport INFINITY, fabs
from libc.stdint cimport uint64_t

from .clock cimport spend
from .point cimport BACKWARD_ARC, BRANCH_ROW, FORWARD_ARC, PAIR_ROW, PER_PAIR, TIE, Labels
from .problem cimport BACKWARD, BOTH, FORWARD, arcs_between
from .relaxation cimport CUT_OFF, FAILED, PAUSED, SOLVED

cdef double least_slope = 1e-9
cdef double least_pivot = 1e-6

cdef enum:
    # Past this the tableau is no longer sparse, and a factorised basis does better.
    MOST_SLOPES = 4_000_000


cdef inline double perturb(double cost, uint64_t key) noexcept nogil:
    """Part equal costs, on which the method could cycle. Bounds are certified without this."""
    cdef double noise = 1 + ((key + 1) * 0x9E3779B97F4A7C15ULL >> 40) / 16777216.0
    return cost * (1 + 2e-12 * noise) + 1e-280 * noise


cdef class Simplex(Relaxation):
    cdef int reset(self) except -1 nogil:
        if self.n_users > MOST_SLOPES // 16:
            # Gives back the memory of a hard instance.
            self.slopes.clear()
            self.users.clear()
        self.n_variables = self.n_slopes = self.n_users = 0
        self.objective = 0
        self.positions.clear()
        return Relaxation.reset(self)

    cdef int solve(self, int64_t work_limit) except -1 nogil:
        cdef double cutoff = self.problem.loss - 0.5 * self.problem.tolerance()
        cdef int leaving
        while self.objective < cutoff:
            if not self.point.next_row(&self.violated):
                return SOLVED
            self.add_new_pairs()
            self.find_effects()
            leaving = self.choose_leaving()
            if leaving < 0 or self.n_slopes > MOST_SLOPES:
                return FAILED
            self.pivot(leaving)
            if self.n_users > 2 * self.n_slopes + 8 * <int64_t> self.n_variables:
                self.rebuild_users()
            if spend(&self.problem.clock, 50) or self.problem.clock.work >= work_limit:
                return PAUSED
        return CUT_OFF

    cdef int fix(self, int variable, int value) except -1 nogil:
        """If an earlier fixing is tight, loosen it to 0 <= arc <= 1; prices stay feasible."""
        cdef Row* row
        cdef double shift
        cdef int tight, user, at = 0
        cdef size_t index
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

    cdef int add_new_pairs(self) except -1 nogil:
        """At a pair's best state, the tight rows say that each other state has a share of 0."""
        cdef int first, best, arcs, tight, which
        cdef const double* costs
        cdef Labels pair
        while self.n_variables < self.point.values.size():
            first = <int> self.n_variables
            self.n_variables += PER_PAIR
            if self.slopes.size() < self.n_variables:
                self.slopes.resize(self.n_variables)
                self.users.resize(self.n_variables)
                self.rows.resize(self.n_variables)
                self.variable_stamps.resize(self.n_variables)
                self.effect_stamps.resize(self.n_variables)
            for which in range(PER_PAIR):
                self.slopes[first + which].clear()
            pair = self.point.pairs[first // PER_PAIR]
            costs = self.problem.costs(pair.first, pair.second)
            best = arcs_between(
                self.problem.wanted.data(), self.problem.width, pair.first, pair.second
            )
            for arcs in range(4):
                if arcs == best or costs[arcs] == INFINITY:
                    continue
                tight = <int> self.prices.size()
                self.prices.push_back(perturb(costs[arcs], tight))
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
            self.slopes[variable].push_back(Term(tight, slope))
            self.users[tight].push_back(variable)
            self.n_slopes += 1
            self.n_users += 1
        return 0

    cdef int find_effects(self) except -1 nogil:
        cdef Term term, slope
        cdef size_t kept = 0, index
        self.effects.clear()
        for term in self.violated.terms:
            for slope in self.slopes[term.index]:
                if self.positions[slope.index] < 0:
                    self.positions[slope.index] = <int> self.effects.size()
                    self.effects.push_back(Term(slope.index, 0))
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

    cdef int choose_leaving(self) noexcept nogil:
        """The ratio test: the place in `effects` of the row whose price reaches 0 first."""
        cdef double least = INFINITY, ratio
        cdef int leaving = -1
        cdef size_t index
        for index in range(self.effects.size()):
            if self.effects[index].coefficient > least_pivot:
                ratio = self.prices[self.effects[index].index] / self.effects[index].coefficient
                if ratio < least:
                    least, leaving = ratio, <int> index
        return leaving

    cdef int pivot(self, int leaving) except -1 nogil:
        """The violated row takes the leaving row's number."""
        cdef int tight = self.effects[leaving].index, user, at = 0
        cdef double pivot = self.effects[leaving].coefficient, weight
        cdef double price = self.prices[tight] / pivot, violation = -self.violated.limit
        cdef Term term
        for term in self.violated.terms:
            violation += term.coefficient * self.point.values[term.index]
        for term in self.effects:
            self.prices[term.index] = max(0, self.prices[term.index] - price * term.coefficient)
        self.prices[tight] = price
        self.objective += price * violation
        self.rows[tight].kind = self.violated.kind
        self.rows[tight].limit = self.violated.limit
        self.rows[tight].terms.swap(self.violated.terms)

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
        for term in self.effects:
            self.positions[term.index] = -1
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
        cdef Term slope
        for index in range(self.prices.size()):
            self.users[index].clear()
        for index in range(self.n_variables):
            for slope in self.slopes[index]:
                self.users[slope.index].push_back(<int> index)
        self.n_users = self.n_slopes
        self.problem.clock.work += 4 * self.n_slopes
        return 0
