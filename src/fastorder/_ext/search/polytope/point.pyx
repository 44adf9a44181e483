# distutils: language = c++
"""A point of the linear relaxation.

The point starts at each pair's best state. A pair gets variables only once a row needs them. The
point notes what has changed, so that a search for violated rows need look nowhere else.
"""

cimport cython
from libc.string cimport memcpy

from ...common.bits cimport has_bit, is_subset, pop_label, put_bit, set_bit
from ..arcs cimport MOST_WORDS, find_tails
from .clauses cimport share_of
from ...common.pairs cimport pair_index
from ..problem cimport BACKWARD, BOTH, FORWARD, arcs_between
from .rows cimport BACKWARD_ARC, FORWARD_ARC

cdef double nearly_zero = 1e-8
cdef double over_half = 0.5 + 1e-6


cdef inline int state_of(Point point, size_t slot) noexcept nogil:
    """Of a pair that is not fractional."""
    cdef Labels pair = point.pairs[slot]
    return arcs_between(point.full.data(), point.problem.width, pair.first, pair.second)


cdef inline void write_state(Point point, size_t slot) noexcept nogil:
    cdef int arcs = state_of(point, slot)
    cdef double* values = &point.values[PER_PAIR * slot]
    values[FORWARD_ARC], values[BACKWARD_ARC], values[TIE] = arcs & 1, arcs >> 1, arcs & arcs >> 1


@cython.final
cdef class Point:
    def __cinit__(self, Problem problem):
        self.problem = problem
        self.suspects = Suspects(problem)

    cdef int reset(self) except -1 nogil:
        cdef Labels pair
        self.slots.resize(self.problem.source.n_pairs)
        for pair in self.pairs:
            self.slots[pair_index(pair.first, pair.second, self.problem.n_labels)] = 0
        self.pairs.clear()
        self.costs.clear()
        self.values.clear()
        self.fixed.clear()
        self.n_fixed = 0
        return self.move_to(self.problem.wanted.data(), self.problem.wanted_in.data())

    cdef int move_to(self, const word_t* arcs, const word_t* arcs_in) except -1 nogil:
        """To an integer point that has the best states on all pairs but the active ones."""
        cdef int64_t width = self.problem.width, word
        cdef size_t size = self.problem.wanted.size(), slot
        cdef word_t[MOST_WORDS] tails
        cdef word_t heads
        cdef int i, j
        self.some.assign(arcs, arcs + size)
        self.full.assign(arcs, arcs + size)
        self.some_in.assign(arcs_in, arcs_in + size)
        self.full_in.assign(arcs_in, arcs_in + size)
        self.queued.assign(size, 0)
        self.unchecked_arcs.clear()
        self.unchecked_pairs.clear()
        self.is_unchecked.assign(self.pairs.size(), False)
        for slot in range(self.pairs.size()):
            write_state(self, slot)
            if self.n_fixed and not self.allows(slot, state_of(self, slot)):
                self.mark_pair(<int> slot)
        cdef const word_t* suspects = self.suspects.find(arcs, arcs_in, arcs, arcs_in)
        find_tails(arcs, tails, self.problem.n_labels, width)
        for i in range(self.problem.n_labels):
            if self.problem.height_two:
                self.enqueue(i, i)
            elif has_bit(tails, i):
                for word in range(width):
                    heads = suspects[i * width + word] & tails[word]
                    while heads:
                        j = pop_label(&heads, word)
                        if not is_subset(arcs + j * width, arcs + i * width, width):
                            self.enqueue(i, j)
                        self.problem.clock.work += width
        self.problem.clock.work += size + 3 * self.pairs.size()
        return 0

    cdef int fill_slots(self) except -1 nogil:
        """Give the pairs that have become active their costs and their variables."""
        cdef size_t slot, start = self.is_unchecked.size(), n_slots = self.pairs.size()
        cdef Labels pair
        if start == n_slots:
            return 0
        self.costs.resize(4 * n_slots)
        self.values.resize(PER_PAIR * n_slots)
        self.fixed.resize(PER_PAIR * n_slots, UNFIXED)
        self.is_unchecked.resize(n_slots)
        for slot in range(start, n_slots):
            pair = self.pairs[slot]
            self.problem.read_costs(
                pair_index(pair.first, pair.second, self.problem.n_labels), &self.costs[4 * slot]
            )
            write_state(self, slot)
        return 0

    cdef int variable(self, int tail, int head) except -1 nogil:
        """The variable of an arc. Its pair becomes active if it was not."""
        cdef int slot = slot_of(self, min(tail, head), max(tail, head))
        self.fill_slots()
        return PER_PAIR * slot + (tail > head)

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
        self.n_fixed += (value != UNFIXED) - (self.fixed[variable] != UNFIXED)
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
        write_transitive(self, i, k, j, clause)
        return self.fill_slots()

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
