# distutils: language = c++
"""Good orders of free height: annealing that re-places a label, or tied labels together.

A place is a set below that is closed downward and a set above that is closed upward, with arcs
from all of the second to all of the first. A move gives one pair its best state, and then takes on
or sheds whatever else pays, so that a label can change its whole role in one step.
"""

cimport cython
from libc.math cimport fabs, log
from libc.string cimport memcpy

from ...common.bits cimport clear_arcs, pop_label, put_bit
from ...common.random cimport draw
from ...common.clock cimport spend
from ..arcs cimport reverse_arcs
from .places cimport shift_place
from ..polytope.point cimport arc_value
from ..problem cimport BACKWARD, BOTH, FORWARD, NO_ARCS, arcs_between, swap_arcs

# Temperatures, in typical costs.
cdef double hot = 0.6
cdef double cold = 0.1
cdef double warm = 0.2

# Near a point of the relaxation, a state costs its distance from it, plus this much of its cost.
cdef double blend = 0.1

cdef enum:
    TRIES_PER_VISIT = 4
    GROUP_ODDS = 4  # one move in so many takes the tied labels along
    # In ten moves, so many start from the other label's place and from the label's own, and the
    # rest from nothing.
    FROM_OTHER = 3
    FROM_OWN = 4
    SWEEPS_TO_BUILD = 8
    SWEEPS_TO_IMPROVE = 16
    MOST_FOLLOWING = 50_000_000  # work for either

# The quantiles of the exponential distribution: a move may cost this many temperatures.
cdef double[1024] allowances
for quantile in range(1024):
    allowances[quantile] = -log((quantile + 0.5) / 1024)


cdef inline double change_of(
    const float* row, word_t labels, int64_t word, int old, int new, int64_t* work
) noexcept nogil:
    """Of the loss, if these labels' arcs with the group change."""
    cdef double change = 0
    cdef const float* costs
    while labels:
        costs = row + 4 * pop_label(&labels, word)
        change += <double> costs[new] - costs[old]
        work[0] += 2
    return change


@cython.final
cdef class Annealing:
    def __cinit__(self, Problem problem):
        self.problem = problem
        self.n_labels, self.width = problem.n_labels, problem.width

    cdef int reset(self) except -1 nogil:
        """Needs the problem's `analyse_costs`."""
        cdef size_t size = self.problem.wanted.size(), n_labels = self.n_labels
        self.random = self.work = 0
        self.wanted.resize(2 * size)
        self.arcs.resize(2 * size)
        self.best.resize(size)
        self.candidates.resize(n_labels)
        self.group_costs.resize(4 * n_labels)
        self.costs.resize(4 * n_labels * n_labels)
        self.forbidden = <float> min(self.problem.penalty / self.problem.typical_cost, 1e9)
        return self.set_costs(None, self.problem.wanted.data())

    cdef int run(self, int64_t work) except -1 nogil:
        """Heat the incumbent, and cool it over the given work."""
        self.start_from(self.problem.order.data())
        self.cool(hot, cold, work, work)
        return 0

    cdef int follow(self, Point point, const word_t* rounded) except -1 nogil:
        """Build an order near a point of the relaxation, and then improve it."""
        self.set_costs(point, rounded)
        clear_arcs(self.best.data(), self.n_labels, self.width)
        self.start_from(self.best.data())
        self.cool(warm, 0.1 * warm, SWEEPS_TO_BUILD, MOST_FOLLOWING)
        self.set_costs(None, self.problem.wanted.data())
        self.start_from(self.arcs.data())
        return self.cool(warm, 0.1 * warm, SWEEPS_TO_IMPROVE, MOST_FOLLOWING)

    cdef int set_costs(self, Point point, const word_t* wanted) except -1 nogil:
        """The true costs, or else each allowed state's distance from the point."""
        cdef size_t size = self.best.size(), n_labels = self.n_labels, i, j
        cdef double factor = 1 / self.problem.typical_cost, forward = 0, backward = 0, cost
        cdef const double* costs
        cdef int arcs
        memcpy(self.wanted.data(), wanted, size * sizeof(word_t))
        reverse_arcs(wanted, &self.wanted[size], n_labels, self.width)
        for i in range(n_labels):
            for j in range(i + 1, n_labels):
                costs = self.problem.costs(i, j)
                if point is not None:
                    forward, backward = arc_value(point, i, j), arc_value(point, j, i)
                for arcs in range(4):
                    cost = min(costs[arcs] * factor, 1e9)
                    if point is not None and costs[arcs] < self.problem.penalty:
                        cost = blend * cost + fabs((arcs & FORWARD) - forward)
                        cost += fabs((arcs >> 1) - backward)
                    self.costs[4 * (i * n_labels + j) + arcs] = <float> cost
                    self.costs[4 * (j * n_labels + i) + swap_arcs(arcs)] = <float> cost
            if spend(&self.problem.clock, 10 * (n_labels - i)):
                break
        return 0

    cdef int start_from(self, const word_t* arcs) except -1 nogil:
        memcpy(self.arcs.data(), arcs, self.best.size() * sizeof(word_t))
        memcpy(self.best.data(), self.arcs.data(), self.best.size() * sizeof(word_t))
        reverse_arcs(self.best.data(), &self.arcs[self.best.size()], self.n_labels, self.width)
        self.loss = self.best_loss = 0
        return 0

    cdef int cool(self, double first, double last, int64_t n_sweeps, int64_t work) except -1 nogil:
        """From one temperature to another and then to 0, until either limit is reached."""
        cdef int64_t start = self.problem.clock.work
        cdef double done = 0, n_visits = 0
        cdef int label = 0
        while done < 1 and not spend(&self.problem.clock, self.work):
            self.work = 0
            self.temperature = first + (last - first) * done if done < 0.9 else 0
            self.visit(label)
            label = label + 1 if label + 1 < self.n_labels else 0
            n_visits += 1
            done = <double> (self.problem.clock.work - start) / work
            done = max(done, n_visits / self.n_labels / n_sweeps)
        self.problem.offer(self.arcs.data() if self.loss <= self.best_loss else self.best.data())
        return 0

    cdef int visit(self, int label) except -1 nogil:
        """Try to give some of the label's pairs their best state."""
        cdef int64_t width = self.width, size = self.best.size(), word, at
        cdef int n_candidates = 0, other, arcs, start, side, _
        cdef word_t unhappy
        cdef const float* costs
        cdef bint may_part, is_free
        for word in range(width):
            at = label * width + word
            unhappy = (self.arcs[at] ^ self.wanted[at]) | (
                self.arcs[size + at] ^ self.wanted[size + at]
            )
            while unhappy:
                self.candidates[n_candidates] = pop_label(&unhappy, word)
                n_candidates += 1
        self.work += 30 + 2 * n_candidates
        for _ in range(min(n_candidates, TRIES_PER_VISIT)):
            other = self.candidates[draw(&self.random, n_candidates)]
            arcs = arcs_between(self.wanted.data(), width, label, other)
            costs = &self.costs[4 * (<size_t> label * self.n_labels + other)]
            may_part = costs[NO_ARCS] < self.forbidden
            is_free = max(costs[NO_ARCS], costs[FORWARD], costs[BACKWARD]) < self.forbidden
            self.choose_group(label, other)
            start = <int> draw(&self.random, 10)
            if arcs == BOTH and self.problem.has_ties or start < FROM_OTHER:
                self.propose(other, other, arcs)
            elif start < FROM_OTHER + FROM_OWN or not may_part:
                self.propose(label, other, arcs)
            else:
                self.propose(-1, other, arcs)
            if arcs != BOTH and is_free:
                side = arcs == BACKWARD if arcs != NO_ARCS else draw(&self.random, 2)
                self.shrink(1 - side)
                self.grow(side)
                self.shrink(side)
                self.grow(1 - side)
            self.try_place()
        return 0

    cdef int choose_group(self, int label, int other) except -1 nogil:
        """The label, now and then with those tied with it that do not prefer `other`."""
        cdef int64_t width = self.width, size = self.best.size(), word
        cdef bint with_ties = draw(&self.random, GROUP_ODDS) == 0
        cdef bint is_split = arcs_between(self.arcs.data(), width, label, other) == BOTH
        cdef const float* costs
        cdef float* sums = self.group_costs.data()
        cdef word_t tied
        cdef int member, index
        self.members.assign(1, label)
        for word in range(width):
            self.outside[word] = ~(<word_t> 0)
            tied = self.arcs[label * width + word] & self.arcs[size + label * width + word]
            while tied and with_ties:
                member = pop_label(&tied, word)
                if member != label and member != other and not (
                    is_split and arcs_between(self.wanted.data(), width, member, other) == BOTH
                ):
                    self.members.push_back(member)
        for member in self.members:
            put_bit(self.outside, member, False)
        self.row = &self.costs[4 * <size_t> label * self.n_labels]
        if self.members.size() > 1:
            memcpy(sums, self.row, 4 * self.n_labels * sizeof(float))
            for member in self.members:
                if member != label:
                    costs = &self.costs[4 * <size_t> member * self.n_labels]
                    for index in range(4 * self.n_labels):
                        sums[index] += costs[index]
            self.row = sums
            self.work += self.members.size() * self.n_labels // 2
        return 0

    cdef void propose(self, int start, int other, int arcs) noexcept nogil:
        """A place with these arcs to `other`, near that of `start`, or of no label if negative."""
        cdef int64_t width = self.width, size = self.best.size(), word
        cdef word_t below = 0, above = 0, others_below, others_above
        for word in range(width):
            below = self.arcs[start * width + word] if start >= 0 else 0
            above = self.arcs[size + start * width + word] if start >= 0 else 0
            others_below = self.arcs[other * width + word]
            others_above = self.arcs[size + other * width + word]
            shift_place(&below, &above, arcs, others_below, others_above)
            self.place[DOWN][word] = below & self.outside[word]
            self.place[UP][word] = above & self.outside[word]
        self.work += 60 + 4 * width

    cdef void grow(self, int side) noexcept nogil:
        """Add to one side each wanted label, with all beyond it, where that does not cost."""
        cdef int64_t width = self.width, size = self.best.size(), word, at
        cdef const word_t* beyond = &self.arcs[side * size]
        cdef const word_t* wanted = &self.wanted[side * size + self.members[0] * width]
        cdef word_t* own = self.place[side]
        cdef const word_t* opposite = self.place[1 - side]
        cdef word_t[MOST_WORDS] open_
        cdef word_t labels, any_open = 0
        cdef double change
        cdef int label
        for word in range(width):
            if own[word] & opposite[word]:
                return  # a tie leaves no choice
            open_[word] = wanted[word] & self.outside[word] & ~own[word] & ~opposite[word]
            any_open |= open_[word]
        for word in range(width):
            labels = opposite[word]
            while labels and any_open:
                label = pop_label(&labels, word)
                any_open = 0
                for at in range(width):
                    open_[at] &= beyond[label * width + at]
                    any_open |= open_[at]
                self.work += 2 + width
        for word in range(width if any_open else 0):
            while open_[word] & ~own[word]:
                open_[word] &= ~own[word]
                label = pop_label(&open_[word], word)
                change = 0
                for at in range(width):
                    change += change_of(
                        self.row, beyond[label * width + at] & self.outside[at] & ~own[at], at,
                        NO_ARCS, FORWARD + side, &self.work,
                    )
                self.work += 10 + 3 * width
                if change <= 0:
                    for at in range(width):
                        own[at] |= beyond[label * width + at] & self.outside[at]

    cdef void shrink(self, int side) noexcept nogil:
        """Take from one side each unwanted label, with all that lead to it, where that pays."""
        cdef int64_t width = self.width, size = self.best.size(), word, at
        cdef const word_t* before = &self.arcs[(1 - side) * size]
        cdef const word_t* wanted = &self.wanted[side * size + self.members[0] * width]
        cdef word_t* own = self.place[side]
        cdef word_t labels
        cdef double change
        cdef int label
        for word in range(width):
            if own[word] & self.place[1 - side][word]:
                return
        for word in range(width):
            labels = own[word] & ~wanted[word]
            while labels:
                label = pop_label(&labels, word)
                change = 0
                for at in range(width):
                    change += change_of(
                        self.row, before[label * width + at] & own[at], at, FORWARD + side, NO_ARCS,
                        &self.work,
                    )
                self.work += 10 + 3 * width
                if change < 0:
                    for at in range(width):
                        own[at] &= ~before[label * width + at]
                    labels &= own[word]

    cdef bint try_place(self) noexcept nogil:
        """Move the group by the Metropolis rule."""
        cdef int64_t width = self.width, size = self.best.size(), word
        cdef word_t* below = &self.arcs[self.members[0] * width]
        cdef word_t* above = below + size
        cdef word_t* rows
        cdef word_t changed, any_changed = 0
        cdef double change = 0
        cdef int bit, old, new, side, member, other
        for word in range(width):
            changed = (self.place[DOWN][word] ^ below[word]) | (self.place[UP][word] ^ above[word])
            changed &= self.outside[word]
            any_changed |= changed
            while changed:
                bit = pop_label(&changed, 0)
                old = (below[word] >> bit & 1) + 2 * (above[word] >> bit & 1)
                new = (self.place[DOWN][word] >> bit & 1) + 2 * (self.place[UP][word] >> bit & 1)
                other = 4 * (64 * word + bit)
                change += <double> self.row[other + new] - self.row[other + old]
                self.work += 3
        if not any_changed or change > self.temperature * allowances[draw(&self.random, 1024)]:
            return False
        if change > 0 and self.loss < self.best_loss:
            self.best_loss = self.loss
            memcpy(self.best.data(), self.arcs.data(), size * sizeof(word_t))
            self.work += size // 4
        self.loss += change
        for side in range(2):
            rows = &self.arcs[side * size]
            for member in self.members:
                for word in range(width):
                    changed = (self.place[side][word] ^ rows[member * width + word])
                    changed &= self.outside[word]
                    rows[member * width + word] ^= changed
                    while changed:
                        other = pop_label(&changed, word)
                        self.arcs[(1 - side) * size + other * width + (member >> 6)] ^= (
                            <word_t> 1 << (member & 63)
                        )
                        self.work += 3
        return True
