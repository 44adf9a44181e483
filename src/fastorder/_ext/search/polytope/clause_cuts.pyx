# distutils: language = c++
"""The clauses that a point violates although it meets the transitivity rows.

Only a triple with two fractional pairs can violate one: otherwise the transitivity rows already
limit the third pair to the states that fit. The patterns are the same in any order of the labels,
so the label that the two pairs share comes first, and all patterns are tried at once.
"""

cimport cython
from libc.stdint cimport int64_t

from ...common.bits cimport pop_label, word_t
from .clauses cimport ALL_PATTERNS, Patterns, violated_patterns
from ...common.clock cimport spend
from .point cimport arc_value, tie_value
from ..problem cimport BACKWARD, BOTH, FORWARD, NO_ARCS, arcs_between
from .rows cimport PER_PAIR

cdef enum:
    WHOLE = 4000  # a share of 1

cdef int least_violation = WHOLE // 50  # weaker cuts cost more than a split does
cdef size_t most_cuts = 4000

cdef const Patterns* patterns = violated_patterns(ALL_PATTERNS)
cdef Shares[3][4] members  # by place and state: 1 for the patterns whose set holds it
for lane in range(patterns.count):
    for place in range(3):
        for state in range(4):
            members[place][state].of[lane] = patterns.of[lane].masks[place] >> state & 1


cdef inline int16_t largest_sum(const Shares* a, const Shares* b, const Shares* c) noexcept nogil:
    cdef int16_t largest = 0, total
    cdef int lane
    for lane in range(LANES):
        total = a.of[lane] + b.of[lane] + c.of[lane]
        largest = total if total > largest else largest
    return largest


@cython.final
cdef class ClauseCuts:
    def __cinit__(self, Point point):
        self.point = point
        self.problem = point.problem

    cdef void reset(self) noexcept nogil:
        self.centre = 0

    cdef int separate(self) except -1 nogil:
        """Fill `found`. If there are too many, the next call goes on from where this one ended."""
        cdef size_t last
        cdef int _
        self.found.clear()
        for _ in range(self.problem.n_labels):
            self.centre = (self.centre + 1) % self.problem.n_labels
            self.list_spokes()
            for last in range(1, self.spokes.size()):
                self.check_triples(last)
                if self.problem.clock.expired:
                    return 0
            if self.found.size() > most_cuts:
                break
        return 0

    cdef int list_spokes(self) except -1 nogil:
        cdef int64_t width = self.problem.width, word, at
        cdef word_t others
        cdef Spoke spoke
        cdef int place
        self.spokes.clear()
        for word in range(width):
            at = self.centre * width + word
            others = (self.point.some[at] ^ self.point.full[at]) | (
                self.point.some_in[at] ^ self.point.full_in[at]
            )
            while others:
                spoke.label = pop_label(&others, word)
                for place in range(2):
                    self.read_shares(self.centre, spoke.label, place, &spoke.shares[place])
                self.spokes.push_back(spoke)
        spend(&self.problem.clock, 5 * width + 40 * self.spokes.size())
        return 0

    cdef void read_shares(self, int first, int second, int place, Shares* shares) noexcept nogil:
        cdef const Shares* member = members[place]
        cdef int16_t both = <int16_t> (WHOLE * tie_value(self.point, first, second))
        cdef int16_t forward = <int16_t> (WHOLE * arc_value(self.point, first, second)) - both
        cdef int16_t backward = <int16_t> (WHOLE * arc_value(self.point, second, first)) - both
        cdef int16_t neither = WHOLE - forward - backward - both
        cdef Shares sums
        cdef int lane
        for lane in range(LANES):
            sums.of[lane] = (
                neither * member[NO_ARCS].of[lane] + forward * member[FORWARD].of[lane]
                + backward * member[BACKWARD].of[lane] + both * member[BOTH].of[lane]
            )
        shares[0] = sums

    cdef int check_triples(self, size_t last) except -1 nogil:
        """Add the most violated clause on the centre, this spoke and an earlier one."""
        cdef const Spoke* third = &self.spokes[last]
        cdef const Spoke* second
        cdef int64_t width = self.problem.width, work = 10
        cdef int most = 2 * WHOLE + least_violation, total, chosen = -1, pattern = 0, arcs, lane
        cdef size_t index
        cdef Shares rim
        for index in range(last):
            second = &self.spokes[index]
            arcs = arcs_between(self.point.full.data(), width, second.label, third.label)
            work += 5
            if arcs == arcs_between(self.point.some.data(), width, second.label, third.label):
                for lane in range(LANES):
                    rim.of[lane] = WHOLE * members[2][arcs].of[lane]
            elif self.centre < second.label:
                self.read_shares(second.label, third.label, 2, &rim)
                work += 12
            else:
                continue  # the lowest label of three fractional pairs is their centre
            total = largest_sum(&second.shares[0], &third.shares[1], &rim)
            work += 5
            if total > most:
                most, chosen, pattern = total, second.label, 0
                while total != (
                    second.shares[0].of[pattern] + third.shares[1].of[pattern] + rim.of[pattern]
                ):
                    pattern += 1
                work += 30
        spend(&self.problem.clock, work)
        return self.add_clause(chosen, third.label, pattern) if chosen >= 0 else 0

    cdef int add_clause(self, int second, int third, int pattern) except -1 nogil:
        cdef int[3] tails = [self.centre, self.centre, second], heads = [second, third, third]
        cdef Clause clause
        cdef int place, mask
        for place in range(3):
            mask = patterns.of[pattern].masks[place]
            if tails[place] > heads[place]:
                mask = mask & 0b1001 | (mask & 1 << FORWARD) << 1 | (mask & 1 << BACKWARD) >> 1
            clause.slots[place] = self.point.variable(tails[place], heads[place]) // PER_PAIR
            clause.masks[place] = mask
        self.found.push_back(clause)
        return 0
