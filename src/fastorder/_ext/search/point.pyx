# distutils: language = c++
"""A point of the linear relaxation, and the rows that it violates.

The point starts at each pair's best state. A pair gets variables only once a row needs them, and
rows are never stored here: a changed arc is looked up in bit matrices for the triples it affects.
"""

cimport cython
from libc.string cimport memcpy, memset

from .bits cimport bit_in_word, has_bit, is_subset, pop_label, put_bit, set_bit
from .clauses cimport share_of
from ..common cimport pair_index
from .problem cimport BACKWARD, BOTH, FORWARD, NO_ARCS, arcs_between

cdef double nearly_zero = 1e-8
cdef double least_violation = 1e-6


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


cdef inline int states_with_arc(int tail, int head) noexcept nogil:
    return 1 << BOTH | 1 << (FORWARD if tail < head else BACKWARD)


cdef inline void start_row(Row* row, RowKind kind, double limit) noexcept nogil:
    row.kind = kind
    row.limit = limit
    row.terms.clear()


@cython.final
cdef class Point:
    def __cinit__(self, Problem problem):
        self.problem = problem
        self.some.resize(problem.wanted.size())
        self.some_in.resize(problem.wanted.size())
        self.full.resize(problem.wanted.size())
        self.full_in.resize(problem.wanted.size())
        self.queued.resize(problem.wanted.size())

    cdef int reset(self) except -1 nogil:
        cdef int64_t width = self.problem.width, word
        cdef size_t size = self.some.size() * sizeof(word_t)
        cdef const word_t* wanted = self.problem.wanted.data()
        cdef Labels pair
        cdef word_t heads
        cdef int i, j
        self.slots.resize(self.problem.source.n_pairs)
        for pair in self.pairs:
            self.slots[pair_index(pair.first, pair.second, self.problem.n_labels)] = 0
        self.pairs.clear()
        self.values.clear()
        self.fixed.clear()
        self.unchecked_pairs.clear()
        self.is_unchecked.clear()
        self.unchecked_arcs.clear()
        self.cuts.clear()
        memset(self.queued.data(), 0, size)
        memcpy(self.some.data(), wanted, size)
        memcpy(self.full.data(), wanted, size)
        memcpy(self.some_in.data(), self.problem.wanted_in.data(), size)
        memcpy(self.full_in.data(), self.problem.wanted_in.data(), size)
        for i in range(self.problem.n_labels):
            if self.problem.height_two:
                self.enqueue(i, i)
                continue
            for word in range(width):
                heads = wanted[i * width + word]
                while heads:
                    j = pop_label(&heads, word)
                    if not is_subset(wanted + j * width, wanted + i * width, width):
                        self.enqueue(i, j)
                    self.problem.clock.work += width
        return 0

    cdef int variable(self, int tail, int head) except -1 nogil:
        """The variable of an arc. Its pair becomes active if it was not."""
        cdef Labels pair = Labels(min(tail, head), max(tail, head))
        cdef int64_t index = pair_index(pair.first, pair.second, self.problem.n_labels)
        cdef int arcs, _
        if not self.slots[index]:
            arcs = arcs_between(self.full.data(), self.problem.width, pair.first, pair.second)
            self.pairs.push_back(pair)
            self.slots[index] = <int32_t> self.pairs.size()
            self.values.push_back(arcs & FORWARD != 0)
            self.values.push_back(arcs & BACKWARD != 0)
            self.values.push_back(arcs == BOTH)
            self.is_unchecked.push_back(False)
            for _ in range(PER_PAIR):
                self.fixed.push_back(UNFIXED)
        return PER_PAIR * (self.slots[index] - 1) + (tail > head)

    cdef double arc(self, int tail, int head) noexcept nogil:
        if has_bit(&self.full[tail * self.problem.width], head):
            return 1
        if not has_bit(&self.some[tail * self.problem.width], head):
            return 0
        cdef int64_t index = pair_index(min(tail, head), max(tail, head), self.problem.n_labels)
        return self.values[PER_PAIR * (self.slots[index] - 1) + (tail > head)]

    cdef double tie(self, int label, int other) noexcept nogil:
        cdef int slot = self.slots[
            pair_index(min(label, other), max(label, other), self.problem.n_labels)
        ] - 1
        if slot < 0:
            return arcs_between(self.full.data(), self.problem.width, label, other) == BOTH
        return self.values[PER_PAIR * slot + TIE]

    cdef int assign(self, int variable, double value) except -1 nogil:
        cdef int64_t width = self.problem.width
        cdef int slot = variable // PER_PAIR, which = variable % PER_PAIR
        cdef int tail = self.pairs[slot].first, head = self.pairs[slot].second
        self.values[variable] = value
        self.mark_pair(slot)
        if self.problem.height_two:
            self.enqueue(tail, tail)
            self.enqueue(head, head)
        if which == TIE:
            return 0
        if which == BACKWARD_ARC:
            tail, head = head, tail
        put_bit(&self.some[tail * width], head, value > nearly_zero)
        put_bit(&self.some_in[head * width], tail, value > nearly_zero)
        put_bit(&self.full[tail * width], head, value > 1 - nearly_zero)
        put_bit(&self.full_in[head * width], tail, value > 1 - nearly_zero)
        if not self.problem.height_two:
            self.enqueue(tail, head)
        return 0

    cdef int assign_state(self, int slot, int arcs) except -1 nogil:
        cdef double[PER_PAIR] values = [arcs & FORWARD != 0, arcs & BACKWARD != 0, arcs == BOTH]
        cdef int which
        for which in range(PER_PAIR):
            if self.values[PER_PAIR * slot + which] != values[which]:
                self.assign(PER_PAIR * slot + which, values[which])
        return 0

    cdef int fix(self, int variable, int value) except -1 nogil:
        self.fixed[variable] = <int8_t> value
        return self.mark_pair(variable // PER_PAIR)

    cdef bint allows(self, size_t slot, int arcs) noexcept nogil:
        """Whether a state of an active pair agrees with the fixed arcs."""
        return self.fixed[PER_PAIR * slot + FORWARD_ARC] != (arcs & FORWARD == 0) and (
            self.fixed[PER_PAIR * slot + BACKWARD_ARC] != (arcs & BACKWARD == 0)
        )

    cdef void round_arcs(self, word_t* arcs) noexcept nogil:
        cdef int64_t width = self.problem.width
        cdef size_t slot
        cdef Labels pair
        memcpy(arcs, self.full.data(), self.full.size() * sizeof(word_t))
        for slot in range(self.pairs.size()):
            pair = self.pairs[slot]
            if self.values[PER_PAIR * slot + FORWARD_ARC] > 0.5 + least_violation:
                set_bit(arcs + pair.first * width, pair.second)
            if self.values[PER_PAIR * slot + BACKWARD_ARC] > 0.5 + least_violation:
                set_bit(arcs + pair.second * width, pair.first)

    cdef int mark_pair(self, int slot) except -1 nogil:
        if not self.is_unchecked[slot]:
            self.is_unchecked[slot] = True
            self.unchecked_pairs.push_back(slot)
        return 0

    cdef int enqueue(self, int tail, int head) except -1 nogil:
        if not has_bit(&self.queued[tail * self.problem.width], head):
            set_bit(&self.queued[tail * self.problem.width], head)
            self.unchecked_arcs.push_back(Labels(tail, head))
        return 0

    cdef void dequeue(self) noexcept nogil:
        cdef Labels at = self.unchecked_arcs.front()
        put_bit(&self.queued[at.first * self.problem.width], at.second, False)
        self.unchecked_arcs.pop_front()

    cdef int next_row(self, Row* row) except -1 nogil:
        """Find one violated row, and say whether there is any. Rows of single pairs come first."""
        while not self.unchecked_pairs.empty():
            if self.find_pair_row(self.unchecked_pairs.back(), row):
                return True
            self.is_unchecked[self.unchecked_pairs.back()] = False
            self.unchecked_pairs.pop_back()
        while not self.unchecked_arcs.empty():
            if self.find_cut(self.unchecked_arcs.front(), row):
                return True
            self.dequeue()
        while not self.cuts.empty():
            move_row(&self.cuts.back(), row)
            self.cuts.pop_back()
            if self.violation(row) > least_violation:
                return True
        return False

    cdef int collect_rows(self, vector[Row]* rows, size_t most) except -1 nogil:
        """Append a violated row for each unchecked pair, and for at most so many unchecked arcs."""
        cdef Row row
        cdef Labels at
        cdef size_t kept = 0, index, _
        cdef int slot
        for index in range(self.unchecked_pairs.size()):
            slot = self.unchecked_pairs[index]
            self.is_unchecked[slot] = self.find_pair_row(slot, &row)
            if self.is_unchecked[slot]:
                rows.push_back(row)
                self.unchecked_pairs[kept] = slot
                kept += 1
        self.unchecked_pairs.resize(kept)
        rows.insert(rows.end(), self.cuts.begin(), self.cuts.end())
        self.cuts.clear()
        most += rows.size()
        for _ in range(self.unchecked_arcs.size()):
            at = self.unchecked_arcs.front()
            self.dequeue()
            if self.find_cut(at, &row):
                rows.push_back(row)
                self.enqueue(at.first, at.second)
                if rows.size() == most:
                    break
        return 0

    cdef int find_pair_row(self, int slot, Row* row) except -1 nogil:
        cdef int first = PER_PAIR * slot, arcs, worst = NO_ARCS, variable
        cdef const double* values = &self.values[first]
        cdef double[4] shares
        cdef double sign
        self.problem.clock.work += 10
        for variable in range(first, first + TIE):
            sign = 1 - 2 * self.fixed[variable]
            if self.fixed[variable] != UNFIXED and (
                sign * (self.values[variable] - self.fixed[variable]) > least_violation
            ):
                start_row(row, BRANCH_ROW, sign * self.fixed[variable])
                row.terms.push_back(Term(variable, sign))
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
            row.terms.push_back(Term(first + FORWARD_ARC, 1))
            row.terms.push_back(Term(first + BACKWARD_ARC, 1))
        elif worst != BOTH:
            row.terms.push_back(Term(first + (worst == BACKWARD), -1))
        row.terms.push_back(Term(first + TIE, 1 if worst == FORWARD or worst == BACKWARD else -1))
        return True

    cdef int find_cut(self, Labels at, Row* row) except -1 nogil:
        if self.problem.height_two:
            return self.find_role_row(at.first, row)
        return self.find_triple_row(at.first, at.second, row)

    cdef int find_triple_row(self, int i, int j, Row* row) except -1 nogil:
        """The most violated row r_ac + r_cb - r_ab <= 1 that holds the arc i -> j."""
        cdef int64_t width = self.problem.width, word, work = 10 + 3 * width
        cdef double own = self.arc(i, j)
        cdef Triple worst = Triple(least_violation, -1, -1, -1)
        cdef word_t others
        cdef Clause clause
        cdef int k
        for word in range(width):
            if own > 0:
                others = self.some[j * width + word] & ~self.full[i * width + word]
                while others and worst.violation < own:
                    k = pop_label(&others, word)
                    consider(&worst, own + self.arc(j, k) - self.arc(i, k) - 1, i, j, k)
                    work += 5
                others = self.some_in[i * width + word] & ~self.full_in[j * width + word]
                while others and worst.violation < own:
                    k = pop_label(&others, word)
                    consider(&worst, self.arc(k, i) + own - self.arc(k, j) - 1, k, i, j)
                    work += 5
            if own < 1:
                others = self.some[i * width + word] & self.some_in[j * width + word]
                while others and worst.violation < 1 - own:
                    k = pop_label(&others, word)
                    consider(&worst, self.arc(i, k) + self.arc(k, j) - own - 1, i, k, j)
                    work += 5
        self.problem.clock.work += work
        if worst.tail < 0:
            return False
        self.make_transitive(worst.tail, worst.middle, worst.head, &clause)
        self.write_clause(&clause, row)
        return True

    cdef int make_transitive(self, int i, int k, int j, Clause* clause) except -1 nogil:
        """The clause against i -> k -> j without i -> j."""
        cdef Pattern pattern
        cdef int a = min(i, k, j), c = max(i, k, j), b = i + k + j - a - c
        # The place of a pair among (a, b), (a, c), (b, c) follows from the label that it lacks.
        pattern.masks[(j < i) + (j < k)] = states_with_arc(i, k)
        pattern.masks[(i < k) + (i < j)] = states_with_arc(k, j)
        pattern.masks[(k < i) + (k < j)] = 15 - states_with_arc(i, j)
        return self.make_clause(a, b, c, pattern, clause)

    cdef int make_clause(
        self, int a, int b, int c, Pattern pattern, Clause* clause
    ) except -1 nogil:
        clause.slots[0] = self.variable(a, b) // PER_PAIR
        clause.slots[1] = self.variable(a, c) // PER_PAIR
        clause.slots[2] = self.variable(b, c) // PER_PAIR
        clause.masks = pattern.masks
        return 0

    cdef double violation(self, const Row* row) noexcept nogil:
        cdef double total = -row.limit
        cdef size_t index
        for index in range(row.terms.size()):
            total += row.terms[index].coefficient * self.values[row.terms[index].index]
        return total

    cdef double excess(self, const Clause* clause) noexcept nogil:
        """The violation of a clause's row, without writing the row."""
        cdef double total = -2
        cdef int which
        for which in range(3):
            total += share_of(&self.values[PER_PAIR * clause.slots[which]], clause.masks[which])
        return total

    cdef int write_clause(self, const Clause* clause, Row* row) except -1 nogil:
        cdef int[PER_PAIR] coefficients
        cdef int which, mask, variable
        start_row(row, CUT_ROW, 2)
        row.clause = clause[0]
        for which in range(3):
            mask = clause.masks[which]
            row.limit -= mask & 1
            coefficients[FORWARD_ARC] = (mask >> FORWARD & 1) - (mask & 1)
            coefficients[BACKWARD_ARC] = (mask >> BACKWARD & 1) - (mask & 1)
            coefficients[TIE] = (
                (mask >> BOTH) - (mask & 1) - coefficients[FORWARD_ARC] - coefficients[BACKWARD_ARC]
            )
            for variable in range(PER_PAIR):
                if coefficients[variable]:
                    row.terms.push_back(
                        Term(PER_PAIR * clause.slots[which] + variable, coefficients[variable])
                    )
        return 0

    cdef int find_role_row(self, int label, Row* row) except -1 nogil:
        """Height 2: a label is over one given label, under one, or in a tie; never two of those.

        These rows imply the program's rows r_ik + r_kj <= 1.
        """
        cdef int64_t width = self.problem.width, word
        cdef double ties = 0, most_over = 0, most_under = 0, tie
        cdef int over = -1, under = -1, other, variable, n_arcs
        cdef word_t others
        for word in range(width):
            others = self.some[label * width + word] | self.some_in[label * width + word]
            others &= ~bit_in_word(label, word)
            while others:
                other = pop_label(&others, word)
                tie = self.tie(label, other)
                ties += tie
                if self.arc(label, other) - tie > most_over + nearly_zero:
                    most_over, over = self.arc(label, other) - tie, other
                if self.arc(other, label) - tie > most_under + nearly_zero:
                    most_under, under = self.arc(other, label) - tie, other
                self.problem.clock.work += 15
        if ties + most_over + most_under - 1 <= 2 * least_violation:
            return False
        start_row(row, CUT_ROW, 1)
        for other in range(self.problem.n_labels):
            # A strict state is its arc minus the tie.
            n_arcs = (other == over) + (other == under)
            if other == over:
                row.terms.push_back(Term(self.variable(label, other), 1))
            if other == under:
                row.terms.push_back(Term(self.variable(other, label), 1))
            if n_arcs == 2 or n_arcs == 0 and other != label and (
                arcs_between(self.problem.wanted.data(), width, label, other) == BOTH
                or arcs_between(self.some.data(), width, label, other) == BOTH
            ):
                variable = self.variable(min(label, other), max(label, other)) + TIE
                row.terms.push_back(Term(variable, 1 - n_arcs))
        self.problem.clock.work += 2 * self.problem.n_labels
        return True
