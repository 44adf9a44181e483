# distutils: language = c++
"""Rows beyond the program's, which cut off fractional points of preorders."""

from libc.stdint cimport int64_t

from .clauses cimport Clause
from ...common.clock cimport spend
from .point cimport tie_value
from ..problem cimport BOTH, arcs_between
from .rows cimport PER_PAIR, ROLE_ROW, TIE, Term, write_clause

# Weaker cuts cost more pivots than a split does.
cdef double least_violation = 0.01


cdef class Cuts:
    def __cinit__(self, Point point):
        self.point = point
        self.problem = point.problem
        self.clause_cuts = ClauseCuts(point)

    cdef int separate(self) except -1 nogil:
        """Find the cuts of a point that violates no row, and say whether there are any."""
        cdef Clause clause
        self.found.clear()
        if not self.problem.has_ties:
            return False
        if self.problem.height_two:
            self.find_odd_sets(True)
            self.find_odd_sets(False)
        else:
            self.clause_cuts.reset()
            self.clause_cuts.separate()
            for clause in self.clause_cuts.found:
                self.found.resize(self.found.size() + 1)
                write_clause(&clause, &self.found.back())
        return not self.found.empty()

    cdef int find_odd_sets(self, bint with_wanted) except -1 nogil:
        """Try the connected components of the point's ties, with or without the best states'."""
        cdef int64_t width = self.problem.width
        cdef int first, label, other, n_labels = self.problem.n_labels
        cdef size_t visited
        self.seen.assign(n_labels, False)
        for first in range(n_labels):
            if self.seen[first]:
                continue
            self.seen[first] = True
            self.labels.assign(1, first)
            visited = 0
            while visited < self.labels.size():
                label = self.labels[visited]
                visited += 1
                for other in range(first, n_labels):
                    if not self.seen[other] and (
                        tie_value(self.point, label, other) > least_violation
                        or with_wanted
                        and arcs_between(self.problem.wanted.data(), width, label, other) == BOTH
                    ):
                        self.seen[other] = True
                        self.labels.push_back(other)
                if spend(&self.problem.clock, 5 * n_labels):
                    return 0
            self.check_odd_set()
        return 0

    cdef int check_odd_set(self) except -1 nogil:
        """Under height 2 the ties are a matching, so 2m + 1 labels hold at most m of them."""
        cdef size_t size = self.labels.size(), first, second
        cdef double ties = 0
        cdef int variable
        cdef Row* row
        for second in range(size):
            for first in range(second):
                ties += tie_value(self.point, self.labels[first], self.labels[second])
        if ties <= size // 2 + least_violation:
            return 0
        self.found.resize(self.found.size() + 1)
        row = &self.found.back()
        row.kind, row.limit = ROLE_ROW, size // 2
        for second in range(size):
            for first in range(second):
                variable = self.point.variable(self.labels[first], self.labels[second])
                row.terms.push_back(Term(variable - variable % PER_PAIR + TIE, 1))
        return 0
