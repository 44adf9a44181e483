# distutils: language = c++
"""What the branch-and-cut needs from an LP solver, and the check of that solver's bound."""

from libc.math cimport INFINITY, fabs

from .clock cimport spend
from .point cimport BACKWARD_ARC, CUT_ROW, FORWARD_ARC, PER_PAIR, TIE, Term
from .problem cimport BACKWARD, BOTH, FORWARD

# Allowed for rounding, as a share of the sum of the sizes of all terms.
cdef double rounding = 1e-14


cdef class Relaxation:
    def __cinit__(self, Point point, *args):
        self.point = point
        self.problem = point.problem

    cdef int reset(self) except -1 nogil:
        """Start on the problem's current instance, without rows."""
        self.prices.clear()
        return self.point.reset()

    cdef int solve(self, int64_t work_limit) except -1 nogil:
        """Add rows and move the point until there is an Outcome."""
        return FAILED

    cdef int fix(self, int variable, int value) except -1 nogil:
        """Fix an arc at 0 or 1, or free it with UNFIXED."""
        return self.point.fix(variable, value)

    cdef double certify(self) except? -1 nogil:
        """A lower bound on the loss of every order with the fixed arcs, whatever the prices are.

        An order meets every row, so adding price * (row - limit) with price >= 0 cannot raise its
        loss. The sum then falls apart into pairs, and each pair takes its cheapest state. Only
        the rows and the true costs enter, so an error in the LP solver can weaken this bound but
        cannot make it wrong.
        """
        cdef double bound = 0, size = 0, price, cheapest
        cdef const double* costs
        cdef const double* charges
        cdef size_t index, first
        cdef int arcs, forward, backward
        cdef Term term
        self.charges.assign(self.point.values.size(), 0)
        for index in range(self.prices.size()):
            price = self.prices[index]
            if price > 0 and self.rows[index].kind == CUT_ROW:
                bound -= price * self.rows[index].limit
                for term in self.rows[index].terms:
                    self.charges[term.index] += price * term.coefficient
                    size += fabs(price * term.coefficient)
        for index in range(self.point.pairs.size()):
            first = PER_PAIR * index
            charges = &self.charges[first]
            costs = self.problem.costs(
                self.point.pairs[index].first, self.point.pairs[index].second
            )
            cheapest = INFINITY
            for arcs in range(4):
                forward, backward = arcs & FORWARD != 0, arcs & BACKWARD != 0
                if (
                    self.point.fixed[first + FORWARD_ARC] != 1 - forward
                    and self.point.fixed[first + BACKWARD_ARC] != 1 - backward
                ):
                    cheapest = min(
                        cheapest,
                        costs[arcs]
                        + forward * charges[FORWARD_ARC]
                        + backward * charges[BACKWARD_ARC]
                        + (arcs == BOTH) * charges[TIE],
                    )
            bound += cheapest
        spend(&self.problem.clock, 2 * self.prices.size() + 20 * self.point.pairs.size())
        return bound - rounding * size
