# distutils: language = c++
"""Moves in a ranking, which is a sequence of levels of tied labels.

A pass along the sequence gives a label's cost in every place: in each level, and alone in each gap.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memmove, memset
from libcpp.algorithm cimport sort
from libcpp.utility cimport pair

from ...common.bits cimport has_bit, set_bit
from ...common.clock cimport spend
from ...common.random cimport draw
from ..arcs cimport MOST_WORDS
from ..problem cimport BACKWARD, BOTH, FORWARD, arcs_between

# A better place rarely lies behind a rise of this many temperatures, so most passes end there.
cdef double barrier = 7
cdef int full_pass_odds = 8

# What one label's pass reads.
cdef struct Pass:
    const int16_t* sequence
    const uint8_t* is_first
    const float* passing
    const float* joining
    const double* noises
    double temperature
    double barrier


cdef inline void consider(Place* best, double change, int position, bint joins) noexcept nogil:
    if change < best.change:
        best[0] = Place(change, position, joins)


cdef inline int pass_labels(Pass* way, int gap, int end, int step, Place* best) noexcept nogil:
    """Go from one gap between labels toward another, without ties. Return the gap reached."""
    cdef double change = 0
    while gap != end and change <= way.barrier:
        change += step * way.passing[way.sequence[gap - (step < 0)]]
        gap += step
        consider(best, change + way.temperature * way.noises[2 * gap], gap, False)
    return gap


cdef inline int pass_level(
    Pass* way, int gap, int step, double* passed, double* joined
) noexcept nogil:
    """Add up the tables over the next level, and return the gap behind it."""
    cdef int other
    passed[0] = joined[0] = 0
    while True:
        other = way.sequence[gap - (step < 0)]
        passed[0] += way.passing[other]
        joined[0] += way.joining[other]
        gap += step
        if way.is_first[gap]:
            return gap


cdef inline int pass_levels(
    Pass* way, int gap, int end, int step, double change, Place* best
) noexcept nogil:
    """As `pass_labels`, with ties, where being in the first gap changes the loss by `change`."""
    cdef double passed, joined, highest = change + way.barrier
    cdef int start
    while gap != end and change <= highest:
        start = gap
        gap = pass_level(way, gap, step, &passed, &joined)
        start = min(start, gap)
        joined += change + 0.5 * step * passed
        change += step * passed
        consider(best, joined + way.temperature * way.noises[2 * start + 1], start, True)
        consider(best, change + way.temperature * way.noises[2 * gap], gap, False)
    return gap


cdef inline int pass_both_ways(Pass* way, int last, Place* best) noexcept nogil:
    """From the label's own place, which `best` holds at first. Count the labels passed."""
    cdef int start = best.position, end = start
    cdef double passed, joined, before = 0, after = 0
    if best.joins:
        end = pass_level(way, start, 1, &passed, &joined)
        before, after = -joined - 0.5 * passed, -joined + 0.5 * passed
        consider(best, before + way.temperature * way.noises[2 * start], start, False)
        consider(best, after + way.temperature * way.noises[2 * end], end, False)
    end = pass_levels(way, end, last, 1, after, best)
    return end - pass_levels(way, start, 0, -1, before, best)


cdef inline int find_label(const int16_t* sequence, int size, int16_t label) noexcept nogil:
    """Without an early exit, so that the compiler can use vector instructions."""
    cdef int16_t position, found = 0
    for position in range(<int16_t> size):
        found |= position if sequence[position] == label else 0
    return found


@cython.final
cdef class Levels(Moves):
    cdef int read_tables(self) except -1 nogil:
        cdef int64_t n_labels = self.n_labels, i, j
        cdef double[4] costs
        cdef float passing, joining
        self.passing.assign(n_labels * n_labels, 0)
        self.joining.assign(n_labels * n_labels if self.problem.has_ties else 0, 0)
        self.has_ties = False
        for i in range(n_labels):
            for j in range(i + 1, n_labels):
                self.read_costs(i, j, costs)
                passing = <float> (costs[BACKWARD] - costs[FORWARD])
                self.passing[i * n_labels + j], self.passing[j * n_labels + i] = passing, -passing
                if self.problem.has_ties:
                    joining = <float> (costs[BOTH] - 0.5 * (costs[FORWARD] + costs[BACKWARD]))
                    self.joining[i * n_labels + j] = self.joining[j * n_labels + i] = joining
                    # If no tie is below halfway, a level is no better than a chain of its labels
                    # or the reverse of that chain.
                    self.has_ties |= joining < 0
        self.is_read = True
        return 0

    cdef int start_from(self, const word_t* arcs) except -1 nogil:
        """Sort the labels by their arcs. Without any, sort by costs: that is Borda's ranking."""
        cdef vector[pair[double, int]] keys
        cdef int label, position
        if not self.is_read:
            self.read_tables()
        for label in range(self.n_labels):
            keys.push_back(pair[double, int](self.count_losses(arcs, label), label))
        sort(keys.begin(), keys.end())
        self.sequence.clear()
        self.is_first.assign(self.n_labels + 1, True)
        for position in range(self.n_labels):
            label = keys[position].second
            if position and self.has_ties and arcs != NULL:
                self.is_first[position] = (
                    arcs_between(arcs, self.problem.width, label, self.sequence.back()) != BOTH
                )
            self.sequence.push_back(label)
        spend(&self.problem.clock, self.passing.size())
        return 0

    cdef double count_losses(self, const word_t* arcs, int label) noexcept nogil:
        """The label's losses less its wins."""
        cdef int64_t width = self.problem.width, row = <int64_t> label * self.n_labels
        cdef double lead = 0
        cdef int other, losses = 0
        if arcs == NULL:
            for other in range(self.n_labels):
                lead += self.passing[row + other]
            return -lead
        for other in range(self.n_labels):
            losses += has_bit(arcs + other * width, label) - has_bit(arcs + label * width, other)
        return losses

    cdef int visit(self, int label, double temperature) except -1 nogil:
        cdef int64_t row = <int64_t> label * self.n_labels
        cdef double heat = temperature / self.unit
        cdef Pass way = Pass(
            self.sequence.data(), self.is_first.data(), self.passing.data() + row,
            self.joining.data() + row * self.has_ties, self.draw_noises(), heat,
            barrier * heat if heat and draw(&self.random, full_pass_odds) else INFINITY,
        )
        cdef int last = self.n_labels - 1, reach
        cdef Place best = self.take_out(label)
        cdef int gap = best.position
        best.change = way.temperature * way.noises[2 * gap + best.joins]
        if self.has_ties:
            reach = 2 * pass_both_ways(&way, last, &best)
        else:
            reach = pass_labels(&way, gap, last, 1, &best) - pass_labels(&way, gap, 0, -1, &best)
        self.put_in(label, best)
        spend(&self.problem.clock, 50 + self.n_labels // 16 + reach)
        return best.change < 0

    cdef Place take_out(self, int label) noexcept nogil:
        """Return the place that the label had."""
        cdef int16_t* sequence = self.sequence.data()
        cdef uint8_t* is_first = self.is_first.data()
        cdef int position = find_label(sequence, self.n_labels, label)
        cdef int start = position, n_later = self.n_labels - 1 - position
        cdef bint is_alone = is_first[position] and is_first[position + 1]
        memmove(sequence + position, sequence + position + 1, n_later * sizeof(int16_t))
        if self.has_ties:
            while not is_first[start]:
                start -= 1
            is_first[position + 1] |= is_first[position]
            memmove(is_first + position, is_first + position + 1, n_later + 1)
        return Place(0, start, not is_alone)

    cdef void put_in(self, int label, Place place) noexcept nogil:
        cdef int16_t* sequence = self.sequence.data() + place.position
        cdef uint8_t* is_first = self.is_first.data() + place.position
        cdef int n_later = self.n_labels - 1 - place.position
        memmove(sequence + 1, sequence, n_later * sizeof(int16_t))
        sequence[0] = label
        if self.has_ties:
            memmove(is_first + 1, is_first, n_later + 1)
            is_first[1] = not place.joins

    cdef void write_arcs(self, word_t* arcs) noexcept nogil:
        cdef int64_t width = self.problem.width
        cdef int position, member, end = self.n_labels
        cdef word_t[MOST_WORDS] heads
        memset(heads, 0, sizeof(heads))
        for position in reversed(range(self.n_labels)):
            set_bit(heads, self.sequence[position])
            if self.is_first[position]:
                for member in range(position, end):
                    memcpy(arcs + self.sequence[member] * width, heads, width * sizeof(word_t))
                end = position
