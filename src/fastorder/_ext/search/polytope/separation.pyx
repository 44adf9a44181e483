# distutils: language = c++
"""The rows of the program that a point violates.

Rows are never listed: a changed arc is looked up in bit matrices for the triples that it affects.
"""

cimport cython
from libc.stdint cimport int64_t

from ...common.bits cimport bit_in_word, pop_label, word_t
from .clauses cimport Clause
from .point cimport UNFIXED, arc_value, tie_value
from ..problem cimport BACKWARD, BOTH, FORWARD, NO_ARCS, arcs_between
from .rows cimport (
    BACKWARD_ARC, BRANCH_ROW, FORWARD_ARC, PAIR_ROW, PER_PAIR, ROLE_ROW, TIE, Term, move_row,
    start_row, write_clause,
)
from ...common.vectors cimport extend

cdef double least_violation = 1e-6
# A row must be violated by this much more than an earlier one to take its place.
cdef double nearly_zero = 1e-8


cdef struct Triple:
    double violation
    int tail
    int middle
    int head


cdef inline void consider(
    Triple* worst, double violation, int tail, int middle, int head
) noexcept nogil:
    if violation > worst.violation:
        worst[0] = Triple(violation + nearly_zero, tail, middle, head)


@cython.final
cdef class Separator:
    def __cinit__(self, Point point):
        self.point = point
        self.problem = point.problem

    cdef void reset(self) noexcept nogil:
        self.cuts.clear()

    cdef int add_cuts(self, vector[Row]* cuts) except -1 nogil:
        """Take over further rows, to hand out once the program's own are met."""
        cdef size_t index
        for index in range(cuts.size()):
            self.cuts.resize(self.cuts.size() + 1)
            move_row(&cuts[0][index], &self.cuts.back())
        return 0

    cdef int next_row(self, Row* row) except -1 nogil:
        """Find one violated row, and say whether there is any. Rows of single pairs come first."""
        while not self.point.unchecked_pairs.empty():
            if self.find_pair_row(self.point.unchecked_pairs.back(), row):
                return True
            self.point.unmark_pair(self.point.unchecked_pairs.size() - 1)
        while not self.point.unchecked_arcs.empty():
            if self.find_cut(self.point.unchecked_arcs.front(), row):
                return True
            self.point.dequeue()
        while not self.cuts.empty():
            move_row(&self.cuts.back(), row)
            self.cuts.pop_back()
            if self.point.violation(row) > least_violation:
                return True
        return False

    cdef int collect_rows(self, vector[Row]* rows, size_t most) except -1 nogil:
        """Append a violated row for each unchecked pair, and for at most so many unchecked arcs."""
        cdef Row row
        cdef Labels at
        cdef size_t position = 0, _
        while position < self.point.unchecked_pairs.size():
            if self.find_pair_row(self.point.unchecked_pairs[position], &row):
                rows.push_back(row)
                position += 1
            else:
                self.point.unmark_pair(position)
        rows.insert(rows.end(), self.cuts.begin(), self.cuts.end())
        self.cuts.clear()
        most += rows.size()
        for _ in range(self.point.unchecked_arcs.size()):
            at = self.point.unchecked_arcs.front()
            self.point.dequeue()
            if self.find_cut(at, &row):
                rows.push_back(row)
                self.point.enqueue(at.first, at.second)
                if rows.size() == most:
                    break
        return 0

    cdef int find_pair_row(self, int slot, Row* row) except -1 nogil:
        cdef int first = PER_PAIR * slot, arcs, worst = NO_ARCS, variable
        cdef const double* values = &self.point.values[first]
        cdef double[4] shares
        cdef double sign
        self.problem.clock.work += 10
        for variable in range(first, first + TIE):
            sign = 1 - 2 * self.point.fixed[variable]
            if self.point.fixed[variable] != UNFIXED and (
                sign * (self.point.values[variable] - self.point.fixed[variable]) > least_violation
            ):
                start_row(row, BRANCH_ROW, sign * self.point.fixed[variable])
                extend(row.terms)[0] = Term(variable, sign)
                return True
        shares[NO_ARCS] = 1 - values[FORWARD_ARC] - values[BACKWARD_ARC] + values[TIE]
        shares[FORWARD] = values[FORWARD_ARC] - values[TIE]
        shares[BACKWARD] = values[BACKWARD_ARC] - values[TIE]
        shares[BOTH] = values[TIE]
        for arcs in range(1, 4):
            if shares[arcs] < shares[worst]:
                worst = arcs
        if shares[worst] >= -least_violation:
            return False
        start_row(row, PAIR_ROW, worst == NO_ARCS)
        if worst == NO_ARCS:
            extend(row.terms)[0] = Term(first + FORWARD_ARC, 1)
            extend(row.terms)[0] = Term(first + BACKWARD_ARC, 1)
        elif worst != BOTH:
            extend(row.terms)[0] = Term(first + (worst == BACKWARD), -1)
        sign = 1 if worst == FORWARD or worst == BACKWARD else -1
        extend(row.terms)[0] = Term(first + TIE, sign)
        return True

    cdef int find_cut(self, Labels at, Row* row) except -1 nogil:
        if self.problem.height_two:
            return self.find_role_row(at.first, row)
        return self.find_triple_row(at.first, at.second, row)

    cdef int find_triple_row(self, int i, int j, Row* row) except -1 nogil:
        """The most violated row r_ac + r_cb - r_ab <= 1 that holds the arc i -> j."""
        cdef int64_t width = self.problem.width, word, work = 10 + 3 * width
        cdef double own = arc_value(self.point, i, j), total
        cdef Triple worst = Triple(least_violation, -1, -1, -1)
        cdef word_t others
        cdef Clause clause
        cdef int k
        for word in range(width):
            if own > 0:
                others = self.point.some[j * width + word] & ~self.point.full[i * width + word]
                while others and worst.violation < own:
                    k = pop_label(&others, word)
                    total = own + arc_value(self.point, j, k) - arc_value(self.point, i, k)
                    consider(&worst, total - 1, i, j, k)
                    work += 5
                others = self.point.some_in[i * width + word]
                others &= ~self.point.full_in[j * width + word]
                while others and worst.violation < own:
                    k = pop_label(&others, word)
                    total = arc_value(self.point, k, i) + own - arc_value(self.point, k, j)
                    consider(&worst, total - 1, k, i, j)
                    work += 5
            if own < 1:
                others = self.point.some[i * width + word] & self.point.some_in[j * width + word]
                while others and worst.violation < 1 - own:
                    k = pop_label(&others, word)
                    total = arc_value(self.point, i, k) + arc_value(self.point, k, j) - own
                    consider(&worst, total - 1, i, k, j)
                    work += 5
        self.problem.clock.work += work
        if worst.tail < 0:
            return False
        self.point.make_transitive(worst.tail, worst.middle, worst.head, &clause)
        write_clause(&clause, row)
        return True

    cdef int find_role_row(self, int label, Row* row) except -1 nogil:
        """Height 2: a label is over one given label, under one, or in a tie; never two of those.

        These rows imply the program's rows r_ik + r_kj <= 1.
        """
        cdef int64_t width = self.problem.width, word
        cdef double ties = 0, most_over = 0, most_under = 0, tie
        cdef int over = -1, under = -1, other, variable, n_arcs
        cdef word_t others
        for word in range(width):
            others = self.point.some[label * width + word]
            others |= self.point.some_in[label * width + word]
            others &= ~bit_in_word(label, word)
            while others:
                other = pop_label(&others, word)
                tie = tie_value(self.point, label, other)
                ties += tie
                if arc_value(self.point, label, other) - tie > most_over + nearly_zero:
                    most_over, over = arc_value(self.point, label, other) - tie, other
                if arc_value(self.point, other, label) - tie > most_under + nearly_zero:
                    most_under, under = arc_value(self.point, other, label) - tie, other
                self.problem.clock.work += 15
        if ties + most_over + most_under - 1 <= 2 * least_violation:
            return False
        start_row(row, ROLE_ROW, 1)
        for other in range(self.problem.n_labels):
            # A strict state is its arc minus the tie.
            n_arcs = (other == over) + (other == under)
            if other == over:
                row.terms.push_back(Term(self.point.variable(label, other), 1))
            if other == under:
                row.terms.push_back(Term(self.point.variable(other, label), 1))
            if n_arcs == 2 or n_arcs == 0 and other != label and (
                arcs_between(self.problem.wanted.data(), width, label, other) == BOTH
                or arcs_between(self.point.some.data(), width, label, other) == BOTH
            ):
                variable = self.point.variable(min(label, other), max(label, other)) + TIE
                extend(row.terms)[0] = Term(variable, 1 - n_arcs)
        self.problem.clock.work += 2 * self.problem.n_labels
        return True
