# distutils: language = c++
"""Reduces a row's search over all labels to one over its core.

A row's core is its heavy labels, the light ones that may be in conflict, and last one stand-in
for all labels of marginal 0. An optimal order of the core is one of all labels if every other
label can then take its best states, which are "under" some heavy labels and else "incomparable".
`docs/internals/many-labels.md` has the proof.
"""

import numpy as np

cimport cython
from libc.math cimport log
from libc.stdint cimport int32_t, int64_t, uint8_t
from libcpp.vector cimport vector

from ..common.bits cimport has_bit, pop_label, set_bit, word_t
from ..common.extremes cimport larger
from ..common.pairs cimport INCOMPARABLE, OVER, TIED, UNDER, pair_index
from .frequencies cimport write_states
from .mixture cimport Mixture, Wishes, is_heavy
from .roles cimport IS_OVER, IS_TIED, IS_UNDER

from ..search.screen import PROBABILITY_FLOOR

cdef double probability_floor = PROBABILITY_FLOOR
# Transitivity often forces an arc that loses less than this.
cdef double slight_loss = 0.05

cdef enum:
    LEAST_GROWTH = 16
    # The light labels that a core starts with: against any arc, against each unit of probability
    # that the arc gains, and at most for each heavy label. Speed varies little around these.
    LIGHT_PER_ARC = 8
    LIGHT_PER_GAIN = 128
    LIGHT_PER_HEAVY = 8
    # A row that waits for its search keeps this many `Wishes`, and else finds them again.
    MOST_KEPT = 1024

ctypedef const Wishes* WishesPointer

cdef struct Exceptional:
    int32_t label
    uint8_t roles


cdef inline bint has_arc(const uint8_t* states, int64_t i, int64_t j, int64_t size) noexcept nogil:
    cdef uint8_t state = states[pair_index(min(i, j), max(i, j), size)]
    return state == TIED or state == (OVER if i < j else UNDER)


cdef inline void score_pair(
    double first, double second, double both, double copies, int64_t n_states, bint is_subset,
    double* scores,
) noexcept nogil:
    cdef double[4] proba = [0, 0, 0, 0]
    cdef int64_t state
    write_states(first, second, both, n_states, proba)
    cdef double best = larger(larger(proba[0], proba[1]), larger(proba[2], proba[3]))
    for state in range(n_states):
        if is_subset:
            scores[state] = copies * log(max(proba[state], probability_floor) / best)
        else:
            scores[state] = copies * (proba[state] - best)


@cython.final
cdef class Cores:
    """The cores of some rows. Threads may work on different rows at once, each with a new mixture.

    `sizes` has each core's number of labels. Once a row `is_settled`, its labels have the roles
    `usual`, but for its exceptions. `is_optimal` is false if its core's order was not proven, or a
    conflict is left; such a row may be searched again.
    """

    cdef object make_mixture
    cdef int64_t n_states, largest
    cdef bint is_subset, height_two
    cdef readonly int64_t[::1] sizes
    cdef readonly uint8_t[::1] is_settled, is_optimal, usual
    cdef vector[vector[int32_t]] cores  # positions in the row's tally, by rising label
    cdef vector[vector[Wishes]] wishes
    cdef vector[vector[Exceptional]] exceptions

    def __cinit__(self, make_mixture, int64_t n_rows, variant, int64_t largest):
        self.make_mixture, self.largest = make_mixture, largest
        self.n_states, self.is_subset = variant.n_states, variant.target == "subset"
        self.height_two = variant.height == 2
        self.sizes = np.zeros(n_rows, np.int64)
        self.is_settled = np.zeros(n_rows, np.uint8)
        self.is_optimal = np.zeros(n_rows, np.uint8)
        self.usual = np.zeros(n_rows, np.uint8)
        self.cores.resize(n_rows)
        self.wishes.resize(n_rows)
        self.exceptions.resize(n_rows)

    def start(self, const int64_t[::1] rows):
        """Make each row's core its heavy labels, and light ones that are likely to be needed."""
        cdef Mixture mixture = self.make_mixture()
        cdef int64_t i, row, position
        with nogil:
            for i in range(rows.shape[0]):
                row = rows[i]
                mixture.load(row)
                for position in range(mixture.tally.size):
                    if is_heavy(mixture.tally.sums[position]):
                        self.cores[row].push_back(position)
                self.close_core(row, mixture)
                if self.cores[row].size() > 1 and self.sizes[row] < self.largest:
                    self.anticipate(row, mixture)

    def write_scores(self, const int64_t[::1] rows, int64_t size, double[:, :, ::1] scores):
        """Write each state's cost, negated, for cores filled up to `size` with isolated labels."""
        cdef Mixture mixture = self.make_mixture()
        cdef int64_t i
        with nogil:
            for i in range(rows.shape[0]):
                mixture.load(rows[i])
                mixture.count_pairs(&self.cores[rows[i]])
                # With a constant number of states, a pair's numbers stay in registers.
                if self.n_states == 4:
                    self.score_core(rows[i], mixture, size, 4, &scores[i, 0, 0])
                else:
                    self.score_core(rows[i], mixture, size, 3, &scores[i, 0, 0])

    def extend(
        self, const int64_t[::1] rows, int64_t size, const uint8_t[:, ::1] states,
        const uint8_t[::1] is_optimal,
    ):
        """Take the cores' orders. Settle each row, or add labels in conflict to its core."""
        cdef Mixture mixture = self.make_mixture()
        cdef vector[uint8_t] roles
        cdef vector[word_t] refused
        cdef int64_t i, row
        cdef bint has_conflict
        with nogil:
            for i in range(rows.shape[0]):
                row = rows[i]
                mixture.load(row)
                roles.assign(mixture.tally.size + 1, 0)
                self.read_core(row, mixture, size, &states[i, 0], roles.data())
                has_conflict = self.attach(
                    row, mixture, size, &states[i, 0], roles.data(), &refused
                )
                if has_conflict and is_optimal[i] and self.sizes[row] < self.largest:
                    self.grow(row, mixture, refused.data())
                else:
                    self.is_optimal[row] = is_optimal[i] and not has_conflict
                    self.settle(row, mixture, roles.data())

    def list_exceptions(self):
        """Their number in each row, their labels and their roles."""
        cdef int64_t[::1] counts = np.empty(self.exceptions.size(), np.int64)
        cdef int64_t row, i, at = 0
        for row in range(counts.shape[0]):
            counts[row] = self.exceptions[row].size()
        cdef int32_t[::1] labels = np.empty(np.sum(counts), np.int32)
        cdef uint8_t[::1] roles = np.empty(labels.shape[0], np.uint8)
        for row in range(counts.shape[0]):
            for i in range(counts[row]):
                labels[at], roles[at] = self.exceptions[row][i].label, self.exceptions[row][i].roles
                at += 1
        return np.asarray(counts), np.asarray(labels), np.asarray(roles)

    cdef int close_core(self, int64_t row, Mixture mixture) except -1 nogil:
        mixture.sort_by_label(&self.cores[row])
        self.sizes[row] = max(<int64_t> self.cores[row].size() + (mixture.n_zeros > 0), 1)
        return 0

    cdef const Wishes* find_wishes(self, int64_t row, Mixture mixture) except? NULL nogil:
        """`width` of them for each heavy label in turn."""
        cdef vector[int32_t] heavy
        cdef int32_t position
        if self.wishes[row].size():
            return self.wishes[row].data()
        for position in self.cores[row]:
            if is_heavy(mixture.tally.sums[position]):
                heavy.push_back(position)
        mixture.find_wishes(&heavy, self.n_states)
        if mixture.wishes.size() <= MOST_KEPT:
            self.wishes[row] = mixture.wishes
        return mixture.wishes.data()

    cdef int anticipate(self, int64_t row, Mixture mixture) except -1 nogil:
        """Add light labels that would be refused if two heavy ones took their best state.

        Without them the first search would mostly be in vain. No proof rests on this choice.
        """
        if self.height_two:  # there, the stand-in speaks against the same arcs as they would
            return 0
        cdef vector[int32_t] heavy = self.cores[row]
        cdef int64_t size = heavy.size(), width = mixture.width, i, j, word, wanted, place
        cdef int64_t most = min(size * (1 + LIGHT_PER_HEAVY), self.largest - 1)
        cdef vector[word_t] refused = vector[word_t](width), added = vector[word_t](width)
        cdef double[4] proba
        cdef double upper, lower, gain, cost
        cdef word_t against
        cdef const Wishes* wishes = self.find_wishes(row, mixture)
        mixture.count_pairs(&heavy)
        for i in range(size):
            for j in range(size):
                if i == j:
                    continue
                upper, lower = mixture.tally.sums[heavy[i]], mixture.tally.sums[heavy[j]]
                proba[TIED] = 0
                write_states(
                    upper, lower, mixture.both[pair_index(min(i, j), max(i, j), size)],
                    self.n_states, proba,
                )
                gain = max(proba[OVER], proba[TIED]) - max(proba[UNDER], proba[INCOMPARABLE])
                # What the arc would cost the labels of marginal 0 may outweigh that already.
                cost = mixture.n_zeros * max(min(2 * lower - 1, 1 - 2 * upper), 0.0)
                if gain + slight_loss <= cost:
                    continue
                wanted = LIGHT_PER_ARC + <int64_t> (LIGHT_PER_GAIN * gain)
                for word in range(width):
                    against = wishes[j * width + word].needed & ~wishes[i * width + word].borne
                    refused[word] = against & ~added[word]
                    against &= added[word]
                    while against:
                        pop_label(&against, word)
                        wanted -= 1
                place = self.cores[row].size()
                mixture.add_likeliest(&self.cores[row], refused.data(), min(wanted, most - place))
                for place in range(place, <int64_t> self.cores[row].size()):
                    set_bit(added.data(), self.cores[row][place])
        return self.close_core(row, mixture)

    cdef inline void score_core(
        self, int64_t row, Mixture mixture, int64_t size, int64_t n_states, double* scores
    ) noexcept nogil:
        cdef const int32_t* core = self.cores[row].data()
        cdef int64_t n_real = self.cores[row].size(), i, j, state, _
        cdef const double* both = mixture.both.data()
        cdef const double* marginals = mixture.tally.sums.data()
        cdef bint is_subset = self.is_subset
        cdef double first
        for i in range(size):
            first = marginals[core[i]] if i < n_real else 0
            for j in range(i + 1, n_real):
                score_pair(first, marginals[core[j]], both[0], 1, n_states, is_subset, scores)
                both, scores = both + 1, scores + n_states
            if i < n_real < self.sizes[row]:
                score_pair(first, 0, 0, mixture.n_zeros, n_states, is_subset, scores)
                scores += n_states
            for _ in range(max(i + 1, self.sizes[row]), size):
                for state in range(n_states):
                    scores[state] = 0 if state == INCOMPARABLE else -1
                scores += n_states

    cdef void read_core(
        self, int64_t row, Mixture mixture, int64_t size, const uint8_t* states, uint8_t* roles
    ) noexcept nogil:
        """The roles within the core, by position in the tally. The stand-in's come last."""
        cdef const int32_t* core = self.cores[row].data()
        cdef int64_t n_real = self.cores[row].size(), i, j
        cdef const uint8_t* later
        # By the pair's state: the roles of its first label and of its second.
        cdef uint8_t[4] first = [0, 0, 0, 0], second = [0, 0, 0, 0]
        first[OVER] = second[UNDER] = IS_OVER
        first[UNDER] = second[OVER] = IS_UNDER
        first[TIED] = second[TIED] = IS_TIED
        for i in range(n_real):
            later = states + pair_index(i, i + 1, size)
            for j in range(i + 1, n_real):
                if later[j - i - 1] != INCOMPARABLE:
                    roles[core[i]] |= first[later[j - i - 1]]
                    roles[core[j]] |= second[later[j - i - 1]]
            # The stand-in's own arcs are dropped, which loses nothing.
            if mixture.n_zeros and has_arc(states, i, n_real, size):
                roles[core[i]] |= IS_OVER
                roles[mixture.tally.size] |= IS_UNDER

    cdef int attach(
        self, int64_t row, Mixture mixture, int64_t size, const uint8_t* states, uint8_t* roles,
        vector[word_t]* refused,
    ) except -1 nogil:
        """Put the other labels under the heavy ones that they want, as far as that is an order.

        Mark those that were `refused` one, and say if there are any.
        """
        cdef const int32_t* core = self.cores[row].data()
        cdef int64_t n_real = self.cores[row].size(), width = mixture.width, i, j, word
        cdef const Wishes* wishes = self.find_wishes(row, mixture)
        # NULL for a light label.
        cdef vector[WishesPointer] wishes_of = vector[WishesPointer](n_real)
        cdef vector[word_t] inside = vector[word_t](width), under = vector[word_t](width)
        cdef vector[int64_t] above
        cdef word_t allowed, taken
        cdef bint has_conflict = False
        refused.assign(width, 0)
        above.reserve(n_real)
        for i in range(n_real):
            set_bit(inside.data(), core[i])
            if is_heavy(mixture.tally.sums[core[i]]):
                wishes_of[i], wishes = wishes, wishes + width
        for i in range(n_real):
            if wishes_of[i] == NULL:
                continue
            above.clear()
            for j in range(n_real):
                if j != i and has_arc(states, j, i, size):
                    above.push_back(j)
            taken = 0
            for word in range(width):
                allowed = wishes_of[i][word].wanted & ~inside[word]
                for j in above:
                    if self.height_two or wishes_of[j] == NULL:
                        allowed = 0
                    else:
                        allowed &= wishes_of[j][word].borne
                refused[0][word] |= wishes_of[i][word].needed & ~inside[word] & ~allowed
                has_conflict |= refused[0][word] != 0
                under[word] |= allowed
                taken |= allowed
            if taken:
                roles[core[i]] |= IS_OVER
                for j in above:
                    roles[core[j]] |= IS_OVER
        for i in range(mixture.tally.size):
            roles[i] |= IS_UNDER * has_bit(under.data(), i)
        return has_conflict

    cdef int grow(self, int64_t row, Mixture mixture, const word_t* refused) except -1 nogil:
        """Add the likeliest refused labels: a few often turn the order so that the rest fit."""
        cdef int64_t size = self.sizes[row]
        cdef int64_t most = min(size + LEAST_GROWTH, self.largest - size)
        mixture.add_likeliest(&self.cores[row], refused, most)
        return self.close_core(row, mixture)

    cdef int settle(self, int64_t row, Mixture mixture, const uint8_t* roles) except -1 nogil:
        cdef int64_t i
        self.usual[row], self.is_settled[row] = roles[mixture.tally.size], True
        self.wishes[row].clear()
        self.wishes[row].shrink_to_fit()
        self.exceptions[row].clear()
        for i in range(mixture.tally.size):
            if roles[i] != self.usual[row]:
                self.exceptions[row].push_back(Exceptional(mixture.tally.keys[i], roles[i]))
        return 0
