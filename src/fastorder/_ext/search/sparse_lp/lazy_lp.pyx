# distutils: language = c++
"""The relaxation on an outside LP solver, which gets violated rows in rounds.

The solver is a Python object (see `fastorder._solver.highs`), so its calls take the GIL; it gives
the GIL up while it solves.
"""

import numpy as np

from libc.stdint cimport int32_t, uint64_t

from ...common.clock cimport now, poll
from ...common.hashing cimport KeySet, add_key, clear_keys
from ..polytope.point cimport UNFIXED, Point
from ..problem cimport BACKWARD, BOTH, FORWARD, NO_ARCS
from .relaxation cimport CUT_OFF, FAILED, PAUSED, SOLVED
from ..polytope.rows cimport (
    BACKWARD_ARC, BRANCH_ROW, FORWARD_ARC, PER_PAIR, TIE, Row, Term, move_row,
)

cdef enum:
    ROWS_PER_ROUND = 5000
    # The solver's tolerances are absolute, so the incumbent's loss is scaled to this.
    SCALED_LOSS = 10_000


cdef uint64_t fingerprint(const Row* row) noexcept nogil:
    """Two rows that collide are merely added in different rounds."""
    cdef uint64_t mixed = 0
    cdef size_t index
    for index in range(row.terms.size()):
        mixed = (mixed + <uint64_t> row.terms[index].index + 1) * 0x9E3779B97F4A7C15ULL
    return mixed


cdef class LazyLp(Relaxation):
    def __cinit__(self, Point point, make_lp):
        self.make_lp = make_lp

    cdef int reset(self) except -1 nogil:
        """Needs an incumbent with a positive loss."""
        self.rows.clear()
        self.refixed.clear()
        self.n_columns = self.n_rows = 0
        self.crowded = 500
        self.is_stale = False
        self.unit = self.problem.loss / SCALED_LOSS
        with gil:
            self.lp = self.make_lp()
        return Relaxation.reset(self)

    cdef int fix(self, int variable, int value) except -1 nogil:
        self.refixed.push_back(variable)
        self.is_stale = True
        return Relaxation.fix(self, variable, value)

    cdef int solve(self, int64_t work_limit) except -1 nogil:
        cdef int outcome
        while True:
            if not self.is_stale:
                self.separate()
                if self.rows.size() == self.n_rows:
                    return SOLVED
                self.is_stale = True
            if poll(&self.problem.clock) or self.problem.clock.work >= work_limit:
                return PAUSED
            with gil:
                self.send()
                outcome = self.run(work_limit)
            if outcome != SOLVED:
                return outcome
            self.is_stale = False
            if self.problem.meets(self.certify()):
                return CUT_OFF

    cdef int separate(self) except -1 nogil:
        cdef KeySet seen
        cdef size_t index, kept = self.n_rows
        self.separator.collect_rows(&self.rows, ROWS_PER_ROUND)
        clear_keys(&seen, self.rows.size() - self.n_rows)
        for index in range(self.n_rows, self.rows.size()):
            if self.rows[index].kind != BRANCH_ROW and (
                add_key(&seen, fingerprint(&self.rows[index]))
            ):
                move_row(&self.rows[index], &self.rows[kept])
                kept += 1
        self.rows.resize(kept)
        return 0

    cdef int send(self) except -1:
        """Pass on the new variables, rows and fixings."""
        cdef size_t first, index, n_terms = 0, n_new = self.point.values.size() - self.n_columns
        cdef double[::1] costs = np.empty(n_new), upper = np.ones(n_new), limits, coefficients
        cdef int32_t[::1] starts, columns
        cdef const double* true_costs
        cdef double[4] scaled
        cdef int arcs, variable
        cdef Term term
        for first in range(0, n_new, PER_PAIR):
            index = (self.n_columns + first) // PER_PAIR
            true_costs = &self.point.costs[4 * index]
            for arcs in range(4):
                # A state that costs more than the incumbent is in no better order, at any price.
                scaled[arcs] = min(true_costs[arcs] / self.unit, 2 * SCALED_LOSS)
            costs[first + FORWARD_ARC] = scaled[FORWARD] - scaled[NO_ARCS]
            costs[first + BACKWARD_ARC] = scaled[BACKWARD] - scaled[NO_ARCS]
            costs[first + TIE] = scaled[BOTH] - scaled[FORWARD] - scaled[BACKWARD] + scaled[NO_ARCS]
            upper[first + TIE] = self.problem.has_ties
        self.lp.add_columns(np.asarray(costs), np.asarray(upper))
        self.n_columns += n_new

        n_new = self.rows.size() - self.n_rows
        for index in range(n_new):
            n_terms += self.rows[self.n_rows + index].terms.size()
        limits, starts = np.empty(n_new), np.empty(n_new, np.int32)
        coefficients, columns = np.empty(n_terms), np.empty(n_terms, np.int32)
        n_terms = 0
        for index in range(n_new):
            limits[index], starts[index] = self.rows[self.n_rows + index].limit, <int32_t> n_terms
            for term in self.rows[self.n_rows + index].terms:
                columns[n_terms], coefficients[n_terms] = term.index, term.coefficient
                n_terms += 1
        self.lp.add_rows(
            np.asarray(limits), np.asarray(starts), np.asarray(columns), np.asarray(coefficients)
        )
        self.n_rows += n_new

        for variable in self.refixed:
            if self.point.fixed[variable] == UNFIXED:
                self.lp.set_bounds(variable, 0, 1)
            else:
                self.lp.set_bounds(variable, self.point.fixed[variable], self.point.fixed[variable])
        self.refixed.clear()
        return 0

    cdef int run(self, int64_t work_limit) except -1:
        cdef int64_t work_per_pivot = 10_000 + 20 * self.n_rows
        cdef const double[::1] values, duals
        cdef size_t index
        result = self.lp.run(
            self.problem.clock.deadline - now(),
            1000 + (work_limit - self.problem.clock.work) // work_per_pivot,
        )
        self.problem.clock.work += (20 + result.pivots) * work_per_pivot
        poll(&self.problem.clock)
        if result.failed:
            return FAILED
        duals = result.duals
        self.prices.resize(duals.shape[0])
        for index in range(self.prices.size()):
            self.prices[index] = -duals[index] * self.unit
        if not result.solved:
            return PAUSED
        values = result.values
        for index in range(self.n_columns):
            if values[index] != self.point.values[index]:
                self.point.assign(<int> index, values[index])
        if self.n_rows >= self.crowded:
            self.drop_slack_rows()
        return SOLVED

    cdef int drop_slack_rows(self) except -1:
        """Keeps the LP small however long the search runs. A slack row has no price."""
        cdef size_t index, kept = 0
        dropped = []
        for index in range(self.n_rows):
            if self.point.violation(&self.rows[index]) < -1e-3:
                dropped.append(index)
            else:
                move_row(&self.rows[index], &self.rows[kept])
                self.prices[kept] = self.prices[index]
                kept += 1
        self.lp.drop_rows(np.array(dropped, np.int32))
        self.rows.resize(kept)
        self.prices.resize(kept)
        self.n_rows = kept
        self.crowded = 500 + kept + kept // 2
        return 0
