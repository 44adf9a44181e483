# distutils: language = c++
"""Rows beyond the program's, which cut off fractional points of preorders."""

from libc.stdint cimport int64_t

from .bits cimport pop_label, word_t
from .clauses cimport ALL_PATTERNS, Clause, Patterns, share_of, violated_patterns
from .clock cimport spend
from .point cimport Labels, arc_value, tie_value
from .problem cimport BOTH, arcs_between
from .rows cimport BACKWARD_ARC, FORWARD_ARC, PER_PAIR, ROLE_ROW, TIE, Term, write_clause

# Weaker cuts cost more pivots than a split does.
cdef double least_violation = 0.01

cdef enum:
    MOST_CUTS = 2000


cdef class Cuts:
    def __cinit__(self, Point point):
        self.point = point
        self.problem = point.problem

    cdef int separate(self) except -1 nogil:
        """Find the cuts of a point that violates no row, and say whether there are any."""
        self.found.clear()
        if not self.problem.has_ties:
            return False
        if self.problem.height_two:
            self.find_odd_sets(True)
            self.find_odd_sets(False)
        else:
            self.find_clauses()
        return not self.found.empty()

    cdef int find_clauses(self) except -1 nogil:
        """Only a triple with two fractional pairs can violate a clause.

        Otherwise the transitivity rows already limit the third pair to the states that fit.
        """
        cdef int64_t width = self.problem.width, word, at
        cdef int centre, a, c
        cdef size_t first, second
        cdef word_t others
        for centre in range(self.problem.n_labels):
            self.labels.clear()
            for word in range(width):
                at = centre * width + word
                others = (self.point.some[at] ^ self.point.full[at]) | (
                    self.point.some_in[at] ^ self.point.full_in[at]
                )
                while others:
                    self.labels.push_back(pop_label(&others, word))
            for second in range(self.labels.size()):
                for first in range(second):
                    a, c = min(centre, self.labels[first]), max(centre, self.labels[second])
                    self.check_triple(
                        a, centre + self.labels[first] + self.labels[second] - a - c, c
                    )
                if spend(&self.problem.clock, 150 * second) or self.found.size() > MOST_CUTS:
                    return 0
        return 0

    cdef int check_triple(self, int a, int b, int c) except -1 nogil:
        cdef const Patterns* patterns = violated_patterns(ALL_PATTERNS)
        cdef double[3][16] shares
        cdef double[PER_PAIR] values
        cdef double violation, most = least_violation
        cdef int index, which, mask, worst = -1
        cdef Labels pair
        cdef Clause clause
        for which in range(3):
            pair = Labels(b if which == 2 else a, b if which == 0 else c)
            values[FORWARD_ARC] = arc_value(self.point, pair.first, pair.second)
            values[BACKWARD_ARC] = arc_value(self.point, pair.second, pair.first)
            values[TIE] = tie_value(self.point, pair.first, pair.second)
            for mask in range(16):
                shares[which][mask] = share_of(values, mask)
        for index in range(patterns.count):
            violation = -2
            for which in range(3):
                violation += shares[which][patterns.of[index].masks[which]]
            if violation > most:
                most, worst = violation, index
        if worst >= 0:
            self.point.make_clause(a, b, c, patterns.of[worst], &clause)
            self.found.resize(self.found.size() + 1)
            write_clause(&clause, &self.found.back())
        return 0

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
