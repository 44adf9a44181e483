# distutils: language = c++
"""Depth-first branch-and-cut for hard instances of free height, which can be paused."""

cimport cython
from libc.math cimport INFINITY

from ..heuristics.annealing cimport Annealing
from ..heuristics.local_search cimport LocalSearch
from .node cimport CLOSE, SPLIT
from ..polytope.point cimport UNFIXED

cdef size_t most_saved = 2_000_000  # columns and terms, over all saved LPs


cdef inline size_t size_of(const Tableau* tableau) noexcept nogil:
    return tableau.columns.size() + tableau.terms.size()


@cython.final
cdef class CutSearch:
    def __cinit__(self, Problem problem, Annealing annealing, LocalSearch local_search):
        self.problem = problem
        self.node = Node(problem, annealing, local_search)
        self.lp = self.node.lp

    cdef int reset(self) except -1 nogil:
        """Needs an incumbent, and the problem's `analyse_costs`."""
        self.path.clear()
        self.saved.clear()
        self.fixed.clear()
        self.saved_size, self.least_closed, self.is_over = 0, INFINITY, False
        return self.node.reset()

    cdef int run(self, int64_t work) except -1 nogil:
        """Improve the problem's incumbent and bound, with about the given work."""
        cdef int64_t end = self.problem.clock.work + work
        cdef int verdict
        cdef double least
        cdef Split split
        while self.problem.clock.work < end and not (
            self.is_over or self.problem.clock.expired or self.problem.is_proven()
        ):
            self.node.sweep()
            verdict = CLOSE
            if not self.problem.meets(self.node.bound):
                if self.problem.clock.expired:
                    break
                self.fix_by_cost()
                verdict = self.node.refine()
            if verdict == CLOSE:
                self.close_node()
            elif verdict == SPLIT:
                self.split_node()
        # Every order has been set aside, or lies in the current node or a half not yet searched.
        least = self.least_closed if self.is_over else min(self.least_closed, self.node.bound)
        for split in self.path:
            if not split.is_last:
                least = min(least, split.bound)
        self.problem.raise_bound(least)
        return 0

    cdef int fix(self, int column, int value) except -1 nogil:
        self.fixed.push_back(column)
        self.lp.fix(column, value)
        return 0

    cdef int fix_by_cost(self) except -1 nogil:
        """Set aside a column's costlier value, where the certificate with it closes the node."""
        cdef const double* rises = self.node.formulation.rises.data()
        cdef double cutoff = self.problem.cutoff(), other
        cdef int column, value
        for column in range(<int> self.lp.now.columns.size()):
            value = rises[2 * column] > rises[2 * column + 1]
            other = (self.node.certified + rises[2 * column + 1 - value]) * (1 - 1e-15)
            if other >= cutoff and self.lp.now.columns[column].fixed == UNFIXED:
                self.least_closed = min(self.least_closed, other)
                self.fix(column, value)
        self.problem.clock.work += 2 * self.lp.now.columns.size()
        return 0

    cdef int split_node(self) except -1 nogil:
        cdef int column = self.node.column, value = self.lp.now.columns[column].value > 0.5
        cdef bint is_saved = self.saved_size + size_of(&self.lp.now) <= most_saved
        if is_saved:
            self.saved.push_back(self.lp.now)
            self.saved_size += size_of(&self.lp.now)
        self.path.push_back(
            Split(column, value, False, is_saved, self.node.bound, self.fixed.size())
        )
        self.node.enter(self.node.bound, False)
        return self.fix(column, value)

    cdef int close_node(self) except -1 nogil:
        """Move to the deepest half that is still open."""
        cdef Split* split
        self.least_closed = min(self.least_closed, self.node.bound)
        while not self.path.empty() and self.path.back().is_last:
            self.path.pop_back()
        self.is_over = self.path.empty()
        if self.is_over:
            return 0
        split = &self.path.back()
        while self.fixed.size() > split.n_fixed:
            self.lp.fix(self.fixed.back(), UNFIXED)
            self.fixed.pop_back()
        if split.is_saved:
            self.lp.restore(&self.saved.back())
            self.saved_size -= size_of(&self.saved.back())
            self.saved.pop_back()
        split.value, split.is_last = 1 - split.value, True
        self.node.enter(split.bound, False)
        return self.fix(split.column, split.value)
