# distutils: language = c++
"""Choosing among equally good rankings. `docs/internals/rankings.md` has the method.

`sums` has the weights of the pairs' states, (rows, pairs, 4). `labels` lists each row's labels in
the sequence in which they are to be taken, (rows, labels).
"""

from libc.math cimport INFINITY
from libc.stdint cimport int16_t, int64_t, uint8_t
from libcpp.vector cimport vector

from ..common.pairs cimport INCOMPARABLE, OVER, TIED, UNDER, pair_index

# Scores are equal if they differ by at most this share of the weights that they are made from:
# 0.1 + 0.2 is not quite 0.3. Whole numbers that add up to less than 2**48 are still told apart.
cdef double rounding = 2.0 ** -48


cdef struct Votes:
    double lead  # the weight of those who put a label ahead of the other, less those against
    double tied
    double total


cdef inline Votes read_votes(
    const double* sums, int64_t label, int64_t other, int64_t n_labels
) noexcept nogil:
    cdef const double* states = sums + 4 * pair_index(
        min(label, other), max(label, other), n_labels
    )
    cdef double lead = states[OVER] - states[UNDER]
    return Votes(
        lead if label < other else -lead, states[TIED], states[OVER] + states[UNDER] + states[TIED]
    )


def weigh_opponents(
    const double[:, :, ::1] sums, const double[:, ::1] values, double[:, :, ::1] totals
):
    """Add each label's leads, ties and comparisons, times the other labels' `values`, to `totals`.

    `totals` is (3, rows, labels).
    """
    cdef int64_t n_labels = values.shape[1], row, label, other
    cdef Votes votes
    with nogil:
        for row in range(values.shape[0]):
            for label in range(n_labels):
                for other in range(label + 1, n_labels):
                    votes = read_votes(&sums[row, 0, 0], label, other, n_labels)
                    totals[0, row, label] += votes.lead * values[row, other]
                    totals[0, row, other] -= votes.lead * values[row, label]
                    totals[1, row, label] += votes.tied * values[row, other]
                    totals[1, row, other] += votes.tied * values[row, label]
                    totals[2, row, label] += votes.total * values[row, other]
                    totals[2, row, other] += votes.total * values[row, label]


def write_scores(
    const double[:, :, ::1] sums, const int16_t[:, ::1] labels, bint ties, double[:, :, ::1] scores
):
    """The solver's input, with the labels numbered by their places in `labels`."""
    cdef int64_t n_labels = labels.shape[1], row, first, second, pair
    cdef Votes votes
    with nogil:
        for row in range(labels.shape[0]):
            pair = 0
            for first in range(n_labels):
                for second in range(first + 1, n_labels):
                    votes = read_votes(
                        &sums[row, 0, 0], labels[row, first], labels[row, second], n_labels
                    )
                    scores[row, pair, OVER] = votes.lead
                    scores[row, pair, UNDER] = -votes.lead
                    scores[row, pair, INCOMPARABLE] = -INFINITY
                    scores[row, pair, TIED] = votes.tied if ties else -INFINITY
                    pair += 1


cdef struct Level:
    # Both are of the labels that move, against the labels that stay in this level.
    Votes votes
    Votes seeding


cdef struct Move:
    int64_t slot  # 2 l is in level l, and 2 l + 1 is between it and the next
    double gain
    double weight  # of the pairs that change
    double seeding_gain


cdef class Mover:
    """One ranking, whose `levels` run from 1 to `n_levels` without gaps."""

    cdef const double* sums
    cdef const int16_t* seeds
    cdef int16_t* levels
    cdef int64_t n_labels, n_levels
    cdef bint ties
    cdef double gain
    cdef vector[Level] against
    cdef vector[int64_t] renumbered
    cdef vector[int16_t] movers
    cdef vector[uint8_t] is_mover

    cdef bint sweep(self, const int16_t* labels) except -1 nogil:
        """Give each label its best place, then each level of several, and say if any moved."""
        cdef int64_t index, level = 1
        cdef bint has_moved = False
        self.close_gaps(self.n_labels)
        for index in range(self.n_labels):
            self.movers.assign(1, labels[index])
            has_moved |= self.move()
        while level <= self.n_levels:
            self.movers.clear()
            for index in range(self.n_labels):
                if self.levels[labels[index]] == level:
                    self.movers.push_back(labels[index])
            if self.movers.size() > 1:
                has_moved |= self.move()
            level += 1
        return has_moved

    cdef bint move(self) except -1 nogil:
        """Move the `movers`, which share a level, if some place is better."""
        cdef int64_t start = 2 * self.levels[self.movers[0]], label
        cdef Move best = Move(start, 0, 0, 0)
        self.count_votes()
        self.try_slots(start, -1, &best)
        self.try_slots(start, 1, &best)
        if best.slot == start:
            return False
        for label in range(self.n_labels):
            self.levels[label] *= 2
        for label in self.movers:
            self.levels[label] = best.slot
        self.close_gaps(2 * self.n_levels + 1)
        self.gain += best.gain
        return True

    cdef int count_votes(self) except -1 nogil:
        cdef int64_t label, other
        cdef Level* level
        cdef Votes votes
        self.against.clear()
        self.against.resize(self.n_levels + 1)
        self.is_mover.assign(self.n_labels, False)
        for label in self.movers:
            self.is_mover[label] = True
        for label in self.movers:
            for other in range(self.n_labels):
                if self.is_mover[other]:
                    continue
                votes = read_votes(self.sums, label, other, self.n_labels)
                level = &self.against[self.levels[other]]
                level.votes.lead += votes.lead
                level.votes.tied += votes.tied
                level.votes.total += votes.total
                level.seeding.lead += self.seeds[other] - self.seeds[label]
                level.seeding.tied += self.seeds[other] == self.seeds[label]
        return 0

    cdef void try_slots(self, int64_t start, int step, Move* best) noexcept nogil:
        """Walk to one end. Each step either enters a level's tie or leaves it."""
        cdef Move move = Move(start, 0, 0, 0)
        cdef const Level* level
        cdef double margin
        cdef int sign
        while 1 <= move.slot + step <= 2 * self.n_levels + 1:
            sign = 1 if move.slot % 2 else -1
            level = &self.against[(move.slot + step * (sign > 0)) // 2]
            move.slot += step
            move.gain += sign * self.ties * level.votes.tied - step * level.votes.lead
            move.weight += level.votes.total
            move.seeding_gain += sign * level.seeding.tied - step * level.seeding.lead
            if sign > 0 and not self.ties:
                continue
            margin = rounding * max(move.weight, best.weight)
            if move.gain > best.gain + margin or (
                move.gain >= best.gain - margin
                and move.gain >= -rounding * move.weight
                and move.seeding_gain > best.seeding_gain
            ):
                best[0] = move

    cdef int close_gaps(self, int64_t highest) except -1 nogil:
        cdef int64_t label, level
        self.renumbered.assign(highest + 1, 0)
        for label in range(self.n_labels):
            self.renumbered[self.levels[label]] = 1
        for level in range(highest):
            self.renumbered[level + 1] += self.renumbered[level]
        for label in range(self.n_labels):
            self.levels[label] = self.renumbered[self.levels[label]]
        self.n_levels = self.renumbered[highest]
        return 0


def move_towards(
    const double[:, :, ::1] sums,
    const int16_t[:, ::1] labels,
    const int16_t[:, ::1] seeds,
    bint ties,
    int16_t[:, ::1] levels,
    double[::1] gains,
    uint8_t[::1] has_moved,
):
    """Sweep once over each ranking that `has_moved`, towards the ranking `seeds`.

    No move lowers the ranking's score. What the moves add to it is added to `gains`.
    """
    cdef Mover mover = Mover()
    cdef int64_t row
    mover.n_labels, mover.ties = levels.shape[1], ties
    with nogil:
        for row in range(levels.shape[0]):
            if has_moved[row]:
                mover.sums, mover.seeds = &sums[row, 0, 0], &seeds[row, 0]
                mover.levels, mover.gain = &levels[row, 0], 0
                has_moved[row] = mover.sweep(&labels[row, 0])
                gains[row] += mover.gain
