# distutils: language = c++
"""A point of the linear relaxation.

The point starts at each pair's best state. A pair gets variables only once a row needs them. The
point notes what has changed, so that a search for violated rows need look nowhere else.
"""

cimport cython
from libc.string cimport memcpy, memset

from ...common.bits cimport has_bit, is_subset, pop_label, put_bit, set_bit
from .clauses cimport share_of
from ...common.pairs cimport pair_index
from ..problem cimport BACKWARD, BOTH, FORWARD, arcs_between
from .rows cimport BACKWARD_ARC, FORWARD_ARC

cdef double nearly_zero = 1e-8
cdef double over_half = 0.5 + 1e-6


cdef inline int states_with_arc(int tail, int head) noexcept nogil:
    return 1 << BOTH | 1 << (FORWARD if tail < head else BACKWARD)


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
            if self.values[PER_PAIR * slot + FORWARD_ARC] > over_half:
                set_bit(arcs + pair.first * width, pair.second)
            if self.values[PER_PAIR * slot + BACKWARD_ARC] > over_half:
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

    cdef void unmark_pair(self, size_t position) noexcept nogil:
        """The last unchecked pair takes the position of one that violates no row."""
        self.is_unchecked[self.unchecked_pairs[position]] = False
        self.unchecked_pairs[position] = self.unchecked_pairs.back()
        self.unchecked_pairs.pop_back()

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
