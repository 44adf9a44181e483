# distutils: language = c++
"""Good orders without a proof: descent and annealing that re-place one label at a time."""

from libc.math cimport INFINITY, exp, log, pow, sqrt
from libc.string cimport memcpy

from ...common.bits cimport (
    bit_in_word, clear_arcs, has_bit, is_subset, pop_label, put_bit, set_bit,
)
from ...common.random cimport draw
from ...common.clock cimport now, spend
from ..arcs cimport reverse_arcs
from .allowed cimport offer_allowed
from .places cimport shift_place
from ..problem cimport (
    ANY_ORDER, BACKWARD, BOTH, FORWARD, NO_ARCS, RANKING, arcs_between, arcs_of_state, cost_of,
)

cdef enum:
    # Keeps a sweep over all labels within O(K^2).
    TRIES_PER_VISIT = 8
    SAMPLES = 1024
    FLAT_WORK_PER_PAIR = 200

# A run on a ranking or a partition cools by this factor.
cdef double cooling = 0.05


cdef class LocalSearch:
    def __cinit__(self, Problem problem):
        self.problem = problem
        self.two_levels = problem.height_two
        self.below.resize(problem.wanted.size())
        self.above.resize(problem.wanted.size())
        self.n_below.resize(problem.n_labels)
        self.n_above.resize(problem.n_labels)
        self.candidates.resize(problem.n_labels)
        self.new_below.resize(problem.width)
        self.new_above.resize(problem.width)
        self.nothing.resize(problem.width)
        self.levels, self.groups = Levels(problem), Groups(problem)
        self.moves = self.levels

    cdef void reset(self) noexcept nogil:
        """Give every instance the same random numbers, wherever it stands in a batch."""
        self.random = 0
        self.grace_end = -INFINITY
        self.has_tried_allowed = False
        if self.problem.shape != ANY_ORDER:
            if (self.problem.shape == RANKING) != (self.moves is self.levels):
                with gil:
                    self.moves = self.levels if self.problem.shape == RANKING else self.groups
            self.moves.reset()

    cdef int start(self, int64_t work) except -1 nogil:
        """Offer an order without the help of a relaxation."""
        if self.problem.shape == RANKING:
            return self.repair(NULL, work)
        return self.repair(self.problem.wanted.data(), work)

    cdef int repair(self, const word_t* arcs, int64_t work) except -1 nogil:
        """Offer an order near the given arcs, which may conflict, and an allowed one if easy."""
        if self.problem.loss == INFINITY:
            self.grace_end = now() + self.problem.clock.grace
        self.improve(arcs, work)
        if self.problem.loss >= self.problem.penalty and not self.has_tried_allowed:
            self.has_tried_allowed = True
            offer_allowed(self.problem)
            if self.problem.loss < self.problem.penalty:
                self.improve(self.problem.incumbent(), work)
        self.grace_end = -INFINITY
        return 0

    cdef int improve(self, const word_t* arcs, int64_t work) except -1 nogil:
        if self.problem.shape != ANY_ORDER:
            self.moves.start_from(arcs)
        elif self.problem.loss == INFINITY and not self.two_levels and self.is_far(arcs):
            # Without structure the best orders are nearly flat, and free moves rarely find them.
            self.two_levels = True
            self.drop_conflicts(arcs)
            self.descend(max(work, FLAT_WORK_PER_PAIR * self.problem.source.n_pairs))
            self.two_levels = False
        else:
            self.drop_conflicts(arcs)
        if self.problem.loss == INFINITY or not self.must_stop():
            self.descend(work)
        return 0

    cdef bint must_stop(self) noexcept nogil:
        return self.problem.clock.expired and (
            self.problem.clock.stopped.load() or now() >= self.grace_end
        )

    cdef bint is_far(self, const word_t* arcs) noexcept nogil:
        """Whether, in a sample, more than a third of the paths i -> k -> j lack the arc i -> j."""
        cdef int64_t width = self.problem.width
        cdef int n_paths = 0, n_open = 0, i, k, j, _
        cdef uint64_t random = 0
        for _ in range(SAMPLES):
            i = <int> draw(&random, self.problem.n_labels)
            k = <int> draw(&random, self.problem.n_labels)
            j = <int> draw(&random, self.problem.n_labels)
            if i != k != j and has_bit(arcs + i * width, k) and has_bit(arcs + k * width, j):
                n_paths += 1
                n_open += not has_bit(arcs + i * width, j)
        return n_paths >= SAMPLES // 64 and 3 * n_open > n_paths

    cdef int anneal(self, int64_t work) except -1 nogil:
        """Heat the incumbent, and cool it over the given work."""
        cdef double n_labels = self.problem.n_labels
        if self.problem.shape != ANY_ORDER:
            return self.anneal_shaped(work)
        # A move changes about K costs at random. No one temperature suits all instances, so each
        # run draws its own.
        cdef double heat = self.problem.loss / (n_labels * sqrt(n_labels))
        heat *= exp(-(draw(&self.random, 1024) / 400.0))
        self.start_from(self.problem.order.data())
        return self.cool(heat, work)

    cdef double find_heat(self) noexcept nogil:
        """About how much a label's cost differs between places: the root of n times a mean cost,
        if it pays for n of its pairs."""
        cdef int64_t stride = 1 + self.problem.n_changes // SAMPLES, index = 0
        cdef double[4] costs
        cdef double cost, total = 0, count = 0
        while index < self.problem.n_changes:
            self.problem.read_costs(self.problem.changes[index] >> 2, costs)
            cost = costs[arcs_of_state(self.problem.changes[index] & 3)]
            if 0 < cost < self.problem.penalty:
                total += cost
                count += 1
            index += stride
        if not count:
            return 0
        return total / count * sqrt(1 + stride * count / self.problem.n_labels)

    cdef int anneal_shaped(self, int64_t work) except -1 nogil:
        cdef double heat = self.find_heat(), done = 0, temperature
        cdef int label
        self.moves.start_from(self.problem.incumbent())
        cdef int64_t start = self.problem.clock.work
        while done < 1 and not self.problem.clock.expired:
            temperature = heat * pow(cooling, done)
            for label in range(self.problem.n_labels):
                self.moves.visit(label, temperature)
            done = <double> (self.problem.clock.work - start) / work
        return self.descend(work // 4)

    cdef int cool(self, double heat, int64_t work) except -1 nogil:
        cdef int64_t start = self.problem.clock.work
        cdef double left = 1
        cdef int label = 0
        while left > 0 and not self.problem.clock.expired:
            self.visit(label, heat * left)
            label = (label + 1) % self.problem.n_labels
            left = 1 - <double> (self.problem.clock.work - start) / work
        return self.descend(work // 4)

    cdef int descend(self, int64_t work) except -1 nogil:
        """Sweep until nothing improves or the work is spent, but at least once."""
        cdef int64_t end = self.problem.clock.work + work
        cdef bint moved = True
        cdef int label
        while moved:
            moved = False
            for label in range(self.problem.n_labels):
                if self.must_stop():
                    break
                if self.problem.shape == ANY_ORDER:
                    moved |= self.visit(label, 0)
                else:
                    moved |= self.moves.visit(label, 0)
            moved &= self.problem.clock.work < end
        if self.problem.shape != ANY_ORDER:
            self.moves.write_arcs(self.below.data())
        self.problem.offer(self.below.data())
        return 0

    cdef double allowance(self, double temperature) noexcept nogil:
        """A move is made if it adds less than this to the loss: the Metropolis rule."""
        return -temperature * log((draw(&self.random, 65536) + 1) / 65536.0) if temperature else 0

    cdef void start_from(self, const word_t* arcs) noexcept nogil:
        cdef int64_t width = self.problem.width, word
        cdef int label, n_labels = self.problem.n_labels
        cdef word_t heads
        if arcs != self.below.data():
            memcpy(self.below.data(), arcs, self.below.size() * sizeof(word_t))
        reverse_arcs(arcs, self.above.data(), n_labels, width)
        for label in range(n_labels):
            self.n_below[label] = self.n_above[label] = -1  # the diagonal is no arc
        for label in range(n_labels):
            for word in range(width):
                heads = arcs[label * width + word]
                while heads:
                    self.n_above[pop_label(&heads, word)] += 1
                    self.n_below[label] += 1
            spend(&self.problem.clock, width + 4 * self.n_below[label])

    cdef void drop_conflicts(self, const word_t* arcs) noexcept nogil:
        """Start from a subset of the arcs that is an order, and is all of them if they are one.

        Free height keeps i -> j if row i holds row j, and containment is transitive. Height 2
        keeps isolated ties, and arcs from labels with mostly outgoing arcs to the other labels.
        """
        cdef int64_t width = self.problem.width, word
        cdef int i, j
        cdef word_t heads
        cdef bint keep
        if self.two_levels:
            self.start_from(arcs)
        clear_arcs(self.below.data(), self.problem.n_labels, width)
        for i in range(self.problem.n_labels):
            for word in range(width):
                heads = arcs[i * width + word]
                while heads:
                    j = pop_label(&heads, word)
                    if has_bit(arcs + j * width, i) and not self.problem.has_ties:
                        continue
                    if not self.two_levels:
                        keep = is_subset(arcs + j * width, arcs + i * width, width)
                    elif has_bit(arcs + j * width, i):
                        keep = (
                            self.n_below[i] + self.n_above[i] + self.n_below[j] + self.n_above[j]
                        ) == 4
                    else:
                        keep = self.n_below[i] > self.n_above[i] and (
                            self.n_below[j] < self.n_above[j]
                        )
                    if keep:
                        set_bit(&self.below[i * width], j)
                    self.problem.clock.work += width
        self.start_from(self.below.data())

    cdef double change(self, int label, const word_t* below, const word_t* above) noexcept nogil:
        """What the loss gains if the label gets these labels below and above it."""
        cdef int64_t width = self.problem.width, word, work = 10 + 4 * width
        cdef const word_t* old_below = &self.below[label * width]
        cdef const word_t* old_above = &self.above[label * width]
        cdef double change = 0
        cdef word_t changed
        cdef int other, old, new
        for word in range(width):
            changed = (below[word] ^ old_below[word]) | (above[word] ^ old_above[word])
            changed &= ~bit_in_word(label, word)
            while changed:
                other = pop_label(&changed, word)
                old = has_bit(old_below, other) * FORWARD + has_bit(old_above, other) * BACKWARD
                new = has_bit(below, other) * FORWARD + has_bit(above, other) * BACKWARD
                change += (
                    cost_of(self.problem, label, other, new)
                    - cost_of(self.problem, label, other, old)
                )
                work += 10
        spend(&self.problem.clock, work)
        return change

    cdef void place(self, int label, const word_t* below, const word_t* above) noexcept nogil:
        cdef int64_t width = self.problem.width, word
        cdef word_t changed
        cdef int other, step
        for word in range(width):
            changed = (below[word] ^ self.below[label * width + word]) & ~bit_in_word(label, word)
            self.below[label * width + word] ^= changed
            while changed:
                other = pop_label(&changed, word)
                step = 1 if has_bit(below, other) else -1
                put_bit(&self.above[other * width], label, step == 1)
                self.n_below[label] += step
                self.n_above[other] += step
            changed = (above[word] ^ self.above[label * width + word]) & ~bit_in_word(label, word)
            self.above[label * width + word] ^= changed
            while changed:
                other = pop_label(&changed, word)
                step = 1 if has_bit(above, other) else -1
                put_bit(&self.below[other * width], label, step == 1)
                self.n_above[label] += step
                self.n_below[other] += step

    cdef void propose(self, int label, int other, int arcs, bint as_twin) noexcept nogil:
        """Free height: a place with these arcs to `other`, near the label's own or other's.

        A place is feasible if `below` is closed downward, `above` is closed upward, and all of
        `above` has arcs to all of `below`. Each case keeps those three true.
        """
        cdef int64_t width = self.problem.width, word
        cdef int64_t start = (other if as_twin or arcs == BOTH else label) * width
        cdef word_t below, above, others_below, others_above
        for word in range(width):
            below = self.below[start + word]
            above = self.above[start + word]
            others_below = self.below[other * width + word]
            others_above = self.above[other * width + word]
            shift_place(&below, &above, arcs, others_below, others_above)
            self.new_below[word] = below
            self.new_above[word] = above

    cdef void propose_side(self, int label, int arcs) noexcept nogil:
        """Height 2: make the label a top (FORWARD) or a bottom, with every arc that then pays."""
        cdef bint top = arcs == FORWARD
        cdef const int* degree = self.n_below.data() if top else self.n_above.data()
        cdef const word_t* reverse = (
            self.above.data() if top else self.below.data()
        ) + label * self.problem.width
        cdef word_t* row = self.new_below.data() if top else self.new_above.data()
        cdef int64_t word
        cdef int other
        for word in range(self.problem.width):
            self.new_below[word] = self.new_above[word] = 0
        for other in range(self.problem.n_labels):
            if other != label and degree[other] == has_bit(reverse, other) and (
                cost_of(self.problem, label, other, arcs)
                < cost_of(self.problem, label, other, NO_ARCS)
            ):
                set_bit(row, other)
        self.problem.clock.work += 6 * self.problem.n_labels

    cdef bint try_proposal(self, int label, double temperature) noexcept nogil:
        if self.change(label, self.new_below.data(), self.new_above.data()) < self.allowance(
            temperature
        ):
            self.place(label, self.new_below.data(), self.new_above.data())
            return True
        return False

    cdef bint try_tie(self, int label, int other, double temperature) noexcept nogil:
        """Height 2: tie two labels, which takes away all their other arcs."""
        cdef const word_t* nothing = self.nothing.data()
        cdef int old = arcs_between(self.below.data(), self.problem.width, label, other)
        cdef int64_t word
        cdef double change
        for word in range(self.problem.width):
            self.new_below[word] = bit_in_word(other, word)
        # Both changes count their common pair, so the second one's part is taken out again.
        change = (
            self.change(label, self.new_below.data(), self.new_below.data())
            + self.change(other, nothing, nothing)
            - cost_of(self.problem, label, other, NO_ARCS)
            + cost_of(self.problem, label, other, old)
        )
        if not change < self.allowance(temperature):
            return False
        self.place(other, nothing, nothing)
        self.place(label, self.new_below.data(), self.new_below.data())
        return True

    cdef bint visit(self, int label, double temperature) noexcept nogil:
        """Try to give some of the label's pairs their best state; say whether it moved."""
        cdef int64_t width = self.problem.width, word, at
        cdef int n_candidates = 0, other, pick, arcs, as_twin, _
        cdef word_t unhappy
        cdef bint moved = False
        for word in range(width):
            at = label * width + word
            unhappy = (self.below[at] ^ self.problem.wanted[at]) | (
                self.above[at] ^ self.problem.wanted_in[at]
            )
            while unhappy:
                self.candidates[n_candidates] = pop_label(&unhappy, word)
                n_candidates += 1
        spend(&self.problem.clock, 10 + width + 2 * n_candidates)
        if self.two_levels and n_candidates:
            for arcs in range(FORWARD, BACKWARD + 1):
                self.propose_side(label, arcs)
                moved |= self.try_proposal(label, temperature)
        for _ in range(min(n_candidates, TRIES_PER_VISIT)):
            pick = <int> draw(&self.random, n_candidates)
            other = self.candidates[pick]
            n_candidates -= 1
            self.candidates[pick] = self.candidates[n_candidates]
            arcs = arcs_between(self.problem.wanted.data(), width, label, other)
            if not self.two_levels:
                for as_twin in range(1 if arcs == BOTH else 2):
                    self.propose(label, other, arcs, as_twin)
                    moved |= self.try_proposal(label, temperature)
            elif arcs == BOTH:
                moved |= self.try_tie(label, other, temperature)
        return moved
