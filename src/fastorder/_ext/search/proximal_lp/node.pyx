# distutils: language = c++
"""The rounds at one node of the cut search: sweep the LP, add rows, and judge the progress."""

cimport cython
from libc.math cimport fabs

from ..polytope.clauses cimport Clause
from ..polytope.point cimport UNFIXED
from ..problem cimport ANY_ORDER
from .proximal cimport Column, PricedRow

cdef int sweeps = 20
cdef int row_age = 2

# A node is split once so many rounds have closed less than this share of its gap.
cdef size_t root_patience = 5
cdef size_t node_patience = 1
cdef double root_gain = 0.05
cdef double node_gain = 0.35
cdef int most_rounds = 1000
cdef int finish_patience = 3
# A bound that stalls this share of the loss short is not held back by rounding.
cdef double far_short = 0.01

# A gap of this share of the loss takes a huge tree, so the root gives its cuts more rounds.
cdef double wide_gap = 0.1
cdef size_t wide_patience = 12

# How far the point may violate a transitivity row, for each use that is made of it.
cdef double for_clauses = 0.9
cdef double for_rounding = 0.7
cdef double for_judging = 0.6
cdef double for_cycles = 0.4
cdef double for_good = 0.01

cdef int64_t cycle_work = 800  # for each fractional column
cdef double rounding_share = 0.1
cdef int64_t repair_work = 10_000_000


@cython.final
cdef class Node:
    def __cinit__(self, Problem problem, Annealing annealing, LocalSearch local_search):
        self.problem = problem
        self.point = Point(problem)
        self.formulation = Formulation(self.point)
        self.lp = self.formulation.lp
        self.triples = Triples(self.formulation)
        self.clause_cuts = ClauseCuts(self.point)
        self.odd_cycles = OddCycles(self.triples)
        self.annealing, self.local_search = annealing, local_search
        self.rounded.resize(problem.wanted.size())

    cdef int reset(self) except -1 nogil:
        self.formulation.reset()
        self.triples.reset()
        self.clause_cuts.reset()
        self.odd_cycles.reset()
        self.own_work = self.rounding_work = self.cutting_work = 0
        self.cycle_pause = self.cycle_wait = 0
        self.enter(self.problem.bound, True)
        return 0

    cdef void enter(self, double bound, bint is_root) noexcept nogil:
        self.bound, self.is_root = bound, is_root
        self.n_rounds = self.n_finishing = 0
        self.estimates.clear()

    cdef int sweep(self) except -1 nogil:
        """Raise the bound. The longer the last search for rows took, the more sweeps there are."""
        cdef int64_t start = self.problem.clock.work
        cdef int n_sweeps = sweeps if self.n_rounds > 5 or not self.is_root else sweeps // 2
        self.lp.run(n_sweeps + sweeps * min(self.n_finishing, 10), self.cutting_work // 4)
        self.n_rounds += 1
        self.certified = self.formulation.certify()
        self.bound = max(self.bound, self.certified)
        self.own_work += self.problem.clock.work - start
        return 0

    cdef int refine(self) except -1 nogil:
        """Add the rows that the point violates, and return a Verdict."""
        cdef int64_t start = self.problem.clock.work
        cdef double estimate = self.lp.estimate * self.formulation.unit
        cdef double gap = self.problem.cutoff() - estimate
        # The LP's optimum seems to close the node, and only the prices lag behind.
        cdef bint is_finishing = gap < 0.2 * fabs(estimate - self.certified) + 1e-9 * estimate
        cdef int n_rows
        self.lp.drop_rows(row_age + self.n_finishing)
        n_rows = <int> self.lp.now.rows.size()
        self.formulation.move_point()
        self.triples.separate(for_good * (0.01 if is_finishing else 1))
        self.choose_column()
        if not is_finishing:
            self.add_cuts(n_rows)
        self.cutting_work = self.problem.clock.work - start
        self.own_work += self.cutting_work
        self.round_point()
        if self.problem.meets(self.bound):
            return CLOSE
        if is_finishing or not self.n_fractional and self.triples.worst < for_judging:
            return self.finish()
        return self.judge(estimate)

    cdef int add_cuts(self, int n_rows) except -1 nogil:
        """Odd cycles cost the most to find, so they wait for the others, and pause if they fail."""
        cdef size_t before = self.lp.now.rows.size()
        cdef Clause clause
        if self.triples.worst < for_clauses and self.formulation.has_clauses:
            self.clause_cuts.separate()
            for clause in self.clause_cuts.found:
                self.formulation.add_clause(&clause)
        if self.triples.worst > for_cycles or self.lp.now.rows.size() - before > 0.1 * n_rows:
            return 0
        self.cycle_wait -= 1
        if self.cycle_wait < 0:
            before = self.lp.now.rows.size()
            self.odd_cycles.separate(n_rows, cycle_work * self.n_fractional)
            self.cycle_pause = min(2 * self.cycle_pause + 1, 15)
            if self.lp.now.rows.size() > before:
                self.cycle_pause = 0
            self.cycle_wait = self.cycle_pause
        return 0

    cdef int choose_column(self) except -1 nogil:
        """The fractional column with the highest prices on it, or -1 if there is none."""
        cdef const Column* columns = self.lp.now.columns.data()
        cdef double most = -1, fractionality
        cdef int column, at
        cdef PricedRow row
        self.loads.assign(self.lp.now.columns.size(), 0)
        for row in self.lp.now.rows:
            for at in range(row.start, row.start + row.length):
                self.loads[self.lp.now.terms[at].index] += row.mean_price * fabs(
                    self.lp.now.terms[at].coefficient
                )
        self.n_fractional, self.column = 0, -1
        for column in range(<int> self.loads.size()):
            fractionality = columns[column].value * (1 - columns[column].value)
            if fractionality > 0.01:
                self.n_fractional += 1
                if fractionality * self.loads[column] > most:
                    most, self.column = fractionality * self.loads[column], column
        self.problem.clock.work += self.lp.now.terms.size() + 2 * self.loads.size()
        return 0

    cdef int round_point(self) except -1 nogil:
        cdef int64_t start = self.problem.clock.work
        if self.triples.worst > for_rounding:
            return 0
        self.point.round_arcs(self.rounded.data())
        self.problem.offer(self.rounded.data())
        if self.annealing is not None and self.rounding_work <= rounding_share * self.own_work:
            if self.problem.shape == ANY_ORDER:
                self.annealing.follow(self.point, self.rounded.data())
            else:
                self.local_search.repair(self.rounded.data(), repair_work)
            self.rounding_work += self.problem.clock.work - start
        return 0

    cdef int judge(self, double estimate) except -1 nogil:
        """Go on cutting while a few rounds close a fair share of the gap."""
        cdef size_t patience = root_patience if self.is_root else node_patience
        cdef double gap = self.problem.cutoff() - estimate
        cdef double wanted = (root_gain if self.is_root else node_gain) * gap
        if self.is_root and gap > wide_gap * self.problem.loss:
            patience = wide_patience
        if self.triples.worst < for_judging or self.n_rounds > 50:
            self.estimates.push_back(estimate)
        if self.estimates.size() <= patience:
            return GO_ON
        if estimate > self.estimates[self.estimates.size() - 1 - patience] + wanted and (
            self.n_rounds < most_rounds
        ):
            return GO_ON
        return SPLIT if self.column >= 0 else self.finish()

    cdef int finish(self) noexcept nogil:
        """Go on while the bound's shortfall keeps halving.

        A split helps little if the LP's optimum is the incumbent's own loss, so then the wait is
        longer. Without a useful split it is longer still, and leaves the proof to the next stage.
        But a point can also stall at an order, far from the bound. Then any free column is split.
        """
        cdef double shortfall = self.problem.cutoff() - self.bound
        cdef bint may_split = self.column >= 0 and shortfall > 1e-6 * self.problem.loss
        cdef int patience = finish_patience, column
        cdef double most = -1
        if not may_split:
            patience *= 12
        elif self.problem.cutoff() > self.problem.loss - shortfall:
            patience *= 4
        if not self.n_finishing or shortfall < 0.5 * self.shortfall:
            self.shortfall, self.last_halved = shortfall, self.n_finishing
        self.n_finishing += 1
        if self.n_finishing - self.last_halved <= patience:
            return GO_ON
        if self.column < 0 and shortfall > far_short * self.problem.loss:
            for column in range(<int> self.loads.size()):
                if self.lp.now.columns[column].fixed == UNFIXED and self.loads[column] > most:
                    most, self.column, may_split = self.loads[column], column, True
        return SPLIT if may_split else CLOSE
