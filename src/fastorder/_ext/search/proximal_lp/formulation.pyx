# distutils: language = c++
"""The relaxation with as few columns as the scores need, and the check of its bound.

A column says that its pair is in a set of states other than the best. In general each allowed
state has one, so a linear order or a partition has a single column for a pair. Where a tie costs
what its two arcs do, the columns are the two arcs.
"""

cimport cython
from libc.math cimport INFINITY, fabs

from ..sparse_lp.ascent cimport Priced
from ...common.bits cimport word_t
from ...common.clock cimport spend
from ..polytope.point cimport Labels
from ..problem cimport BACKWARD, BOTH, FORWARD, arcs_between
from .proximal cimport Column, PricedRow
from ..polytope.rows cimport BACKWARD_ARC, FORWARD_ARC, PER_PAIR, TIE
from ...common.sums cimport Sum, add, add_product, lower_end
from ...common.vectors cimport extend

# The ascent may price a clause by a huge cost, which sweeps would take for ever to undo.
cdef double highest_price = 10


@cython.final
cdef class Formulation:
    def __cinit__(self, Point point):
        self.point = point
        self.problem = point.problem
        self.lp = ProximalLp()

    cdef int reset(self) except -1 nogil:
        """Needs an incumbent, and the problem's `analyse_costs`."""
        self.point.reset()
        self.lp.reset(&self.problem.clock)
        self.layouts.clear()
        self.literals.clear()
        self.shown.clear()
        self.is_additive = self.problem.is_additive
        self.has_clauses = False
        self.unit = min(self.problem.typical_cost, self.problem.loss)
        return 0

    cdef int lay_out(self) except -1 nogil:
        """Give columns to the pairs that have become active."""
        cdef const double* costs
        cdef Layout layout
        cdef Labels pair
        cdef int slot, best, arcs, states, other
        # No allowed order with a costlier state is better than the incumbent.
        cdef double costliest = min(self.problem.loss, 0.5 * self.problem.penalty)
        for slot in range(<int> self.layouts.size(), <int> self.point.pairs.size()):
            pair = self.point.pairs[slot]
            costs = &self.point.costs[4 * slot]
            best = arcs_between(
                self.problem.wanted.data(), self.problem.width, pair.first, pair.second
            )
            layout = Layout(<int> self.literals.size(), 0, 1 << best, 1 << best)
            for arcs in range(4):
                states = 1 << arcs
                if self.is_additive:
                    layout.allowed = 15
                    other = BOTH ^ arcs ^ best  # the arc that this state leaves as it is
                    if other != FORWARD and other != BACKWARD:
                        continue
                    states |= 1 << (arcs ^ other)
                elif arcs == best or costs[arcs] > costliest:
                    continue
                layout.allowed |= states
                layout.n_columns += 1
                self.literals.push_back(16 * slot + states)
                self.shown.push_back(0)
                self.lp.add_column(min(costs[arcs], 2 * self.problem.loss) / self.unit)
            self.layouts.push_back(layout)
            if self.problem.has_ties and not self.is_additive:
                self.has_clauses |= layout.n_columns > 1
            self.problem.clock.work += 50
        return 0

    cdef int write_literal(self, int literal, double sign, vector[Term]* terms) except -1 nogil:
        """Append its columns. An additive pair has only its arcs' literals."""
        cdef Layout layout = self.layouts[literal >> 4]
        cdef int column
        for column in range(layout.first, layout.first + layout.n_columns):
            if not self.literals[column] & ~literal & 15:
                extend(terms[0])[0] = Term(column, sign)
        return 0

    cdef int write_clause(self, const Clause* clause, vector[Term]* terms) except -2 nogil:
        """Append its terms, and return its limit."""
        cdef int which, signed_literal, limit = 2
        self.lay_out()
        for which in range(3):
            signed_literal = make_literal(
                self.layouts.data(), clause.slots[which], clause.masks[which]
            )
            limit -= signed_literal & 1
            self.write_literal(signed_literal >> 1, -1 if signed_literal & 1 else 1, terms)
        self.problem.clock.work += 80
        return limit

    cdef int add_clause(self, const Clause* clause) except -1 nogil:
        """Say whether it is new to the LP."""
        self.terms.clear()
        cdef int limit = self.write_clause(clause, &self.terms)
        return self.lp.add_row(&self.terms, limit)

    cdef int adopt(self, Ascent ascent) except -1 nogil:
        """Start from the ascent's clauses, prices and point. Arcs alone cannot express clauses."""
        cdef const word_t* rounded = ascent.point.full.data()
        cdef Priced priced
        cdef Labels pair
        cdef int which, column, arcs
        if self.is_additive:
            return 0
        for priced in ascent.held:
            if priced.price > 0 and not self.problem.clock.expired:
                for which in range(3):
                    pair = ascent.point.pairs[priced.clause.slots[which]]
                    priced.clause.slots[which] = (
                        self.point.variable(pair.first, pair.second) // PER_PAIR
                    )
                if self.add_clause(&priced.clause):
                    self.lp.price_last_row(min(priced.price / self.unit, highest_price))
                spend(&self.problem.clock, 30)
        for column in range(<int> self.literals.size()):
            pair = self.point.pairs[self.literals[column] >> 4]
            arcs = arcs_between(rounded, self.problem.width, pair.first, pair.second)
            self.lp.move(column, self.literals[column] >> arcs & 1)
        return 0

    cdef int move_point(self) except -1 nogil:
        """Give the point the LP's values. A pair whose shares pass 1 gets a row against that."""
        cdef const Column* columns = self.lp.now.columns.data()
        cdef double total
        cdef double[PER_PAIR] values
        cdef int column, slot, which, states, other
        cdef Layout layout
        cdef int tie = 1 << BOTH
        cdef int[PER_PAIR] sets = [1 << FORWARD | tie, 1 << BACKWARD | tie, tie]
        for column in range(<int> self.literals.size()):
            if fabs(columns[column].value - self.shown[column]) < 1e-7:
                continue
            slot = self.literals[column] >> 4
            layout = self.layouts[slot]
            for which in range(PER_PAIR):
                states = make_literal(self.layouts.data(), slot, sets[which])
                values[which] = 0
                for other in range(layout.first, layout.first + layout.n_columns):
                    self.shown[other] = columns[other].value
                    if not self.literals[other] & ~(states >> 1) & 15:
                        values[which] += columns[other].value
                if states & 1:
                    values[which] = 1 - values[which]
            if self.is_additive:
                values[TIE] = values[FORWARD_ARC] * values[BACKWARD_ARC]
            else:
                total = 0
                for other in range(layout.first, layout.first + layout.n_columns):
                    total += columns[other].value
                if total > 1 + 1e-9:
                    self.terms.clear()
                    self.write_literal(16 * slot + 15, 1, &self.terms)
                    self.lp.add_row(&self.terms, 1)
            for which in range(PER_PAIR):
                if values[which] != self.point.values[PER_PAIR * slot + which]:
                    self.point.assign(PER_PAIR * slot + which, values[which])
            self.problem.clock.work += 80
        self.problem.clock.work += 2 * self.literals.size()
        return 0

    cdef double certify(self) except? -1 nogil:
        """The bound of `Relaxation.certify`, for the allowed states within the columns' bounds.

        It also sets `rises`. A column's charge goes to each state in its set.
        """
        cdef const Column* columns = self.lp.now.columns.data()
        cdef const Term* terms = self.lp.now.terms.data()
        cdef Sum bound = Sum(0, 0, 0)
        cdef const double* costs
        cdef double[4] charged
        cdef double[2] least
        cdef double price, cheapest
        cdef PricedRow row
        cdef int at, slot, column, arcs, inside
        cdef Layout layout
        self.charges.assign(self.literals.size(), 0)
        cdef double* charges = self.charges.data()
        self.rises.resize(2 * self.literals.size())
        for row in self.lp.now.rows:
            price = row.mean_price * self.unit
            if price > 0:
                add(&bound, -price * row.limit)
                for at in range(row.start, row.start + row.length):
                    add_product(charges + terms[at].index, price, terms[at].coefficient, &bound)
        for slot in range(<int> self.layouts.size()):
            layout = self.layouts[slot]
            costs = &self.point.costs[4 * slot]
            for arcs in range(4):
                charged[arcs] = 0 if layout.allowed >> arcs & 1 else INFINITY
            for column in range(layout.first, layout.first + layout.n_columns):
                for arcs in range(4):
                    inside = self.literals[column] >> arcs & 1
                    charged[arcs] += inside * charges[column]
                    if columns[column].fixed == 1 - inside:
                        charged[arcs] = INFINITY
                bound.sizes += fabs(charges[column])
            for arcs in range(4):
                charged[arcs] += costs[arcs]
            cheapest = min(charged[0], charged[1], charged[2], charged[3])
            if cheapest == INFINITY:
                return INFINITY
            add(&bound, cheapest)
            for column in range(layout.first, layout.first + layout.n_columns):
                least[0] = least[1] = INFINITY
                for arcs in range(4):
                    inside = self.literals[column] >> arcs & 1
                    least[inside] = min(least[inside], charged[arcs])
                self.rises[2 * column] = (least[0] - cheapest) * (1 - 1e-15)
                self.rises[2 * column + 1] = (least[1] - cheapest) * (1 - 1e-15)
        spend(&self.problem.clock, 2 * self.lp.now.terms.size() + 25 * self.literals.size())
        return lower_end(&bound)

    def list_rows(self):
        """For tests: the pairs' allowed states, and each row's limit and terms, by their labels."""
        cdef PricedRow row
        allowed, rows = {}, []
        for slot in range(self.layouts.size()):
            pair = self.point.pairs[slot]
            allowed[pair.first, pair.second] = self.layouts[slot].allowed
        for row in self.lp.now.rows:
            terms = []
            for at in range(row.start, row.start + row.length):
                slot, states = divmod(self.literals[self.lp.now.terms[at].index], 16)
                pair = self.point.pairs[slot]
                terms.append((pair.first, pair.second, states, self.lp.now.terms[at].coefficient))
            rows.append((row.limit, terms))
        return allowed, rows
