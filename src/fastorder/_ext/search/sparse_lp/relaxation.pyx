# distutils: language = c++
"""What the branch-and-cut needs from an LP solver, and the check of that solver's bound."""

from libc.math cimport INFINITY

from ...common.clock cimport spend
from ..problem cimport BOTH, FORWARD
from ..polytope.rows cimport PER_PAIR, TIE, Term, spans_pairs
from ...common.sums cimport add, add_product, lower_end


cdef class Relaxation:
    def __cinit__(self, Point point, *args):
        self.point = point
        self.problem = point.problem
        self.separator = Separator(point)

    cdef int reset(self) except -1 nogil:
        """Start on the problem's current instance, without rows."""
        self.prices.clear()
        self.separator.reset()
        return self.point.reset()

    cdef int solve(self, int64_t work_limit) except -1 nogil:
        """Add rows and move the point until there is an Outcome."""
        return FAILED

    cdef int fix(self, int variable, int value) except -1 nogil:
        """Fix an arc at 0 or 1, or free it with UNFIXED."""
        return self.point.fix(variable, value)

    cdef int refresh(self) except -1 nogil:
        """Shed the rounding errors of past steps before the next `solve`."""
        return 0

    cdef void charge_rows(self) noexcept nogil:
        """Charge each cut's price times its terms, and take it times its limit off the bound."""
        cdef double price
        cdef double* charges
        cdef size_t index
        cdef Term term
        for index in range(self.prices.size()):
            price = self.prices[index]
            if price > 0 and spans_pairs(&self.rows[index]):
                add(&self.bound, -price * self.rows[index].limit)
                for term in self.rows[index].terms:
                    charges = &self.charges[term.index // PER_PAIR * 4]
                    add_product(&charges[BOTH], price, term.coefficient, &self.bound)
                    if term.index % PER_PAIR != TIE:
                        charges += FORWARD + term.index % PER_PAIR
                        add_product(charges, price, term.coefficient, &self.bound)

    cdef double certify(self) except? -1 nogil:
        """A lower bound on the loss of every order with the fixed arcs, whatever the prices are.

        An order meets every row, so adding price * (row - limit) with price >= 0 cannot raise its
        loss. The sum then falls apart into pairs, and each pair takes its cheapest state. Only
        the rows and the true costs enter, so an error in the LP solver can weaken this bound but
        cannot make it wrong.
        """
        cdef double cheapest
        cdef const double* costs
        cdef size_t slot
        cdef int arcs
        self.charges.assign(4 * self.point.pairs.size(), 0)
        self.bound = Sum(0, 0, 0)
        self.charge_rows()
        for slot in range(self.point.pairs.size()):
            costs = &self.point.costs[4 * slot]
            cheapest = INFINITY
            for arcs in range(4):
                if not self.point.n_fixed or self.point.allows(slot, arcs):
                    cheapest = min(cheapest, costs[arcs] + self.charges[4 * slot + arcs])
            if cheapest == INFINITY:
                return INFINITY
            add(&self.bound, cheapest)
        spend(&self.problem.clock, 2 * self.prices.size() + 5 * self.point.pairs.size())
        return lower_end(&self.bound)
