# distutils: language = c++
"""One instance, as every stage sees it, with the best order and the best bound so far.

A state's cost is what it scores less than its pair's best state, and an order's loss is the sum
of its costs. The stages minimise the loss and prove lower bounds on it. Costs are never negative,
so a huge score that no good order uses cannot drown the others in rounding error.

A forbidden state costs a penalty of twice the largest loss that an allowed order can have. So the
stages need no special case: the optimum is allowed if any order is, and a bound above three
quarters of the penalty proves that none is.
"""

cimport cython
from libc.math cimport INFINITY, NAN, fabs, isinf, ldexp, log
from libc.stdint cimport uint32_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset

from ..common.bits cimport bit_in_word, is_subset, pop_label, put_bit, set_bit
from ..common.clock cimport spend, start_clock
from ..common.extremes cimport larger
from ..common.pairs cimport INCOMPARABLE, OVER, TIED, UNDER, pair_index
from ..common.sums cimport Sum, add
from .arcs cimport MOST_WORDS, add_reversed, find_tails, reverse_arcs
from .grid cimport bound_below, fit_grid, lift, refine_grid
from .screen cimport HAMMING, SUBSET, read_merits, screen

from .screen import PROBABILITY_FLOOR

cdef double probability_floor = PROBABILITY_FLOOR

ABSOLUTE_TOLERANCE = 1e-7
RELATIVE_TOLERANCE = 1e-9

cdef uint8_t[4] state_of_arcs = [INCOMPARABLE, OVER, UNDER, TIED]

cdef extern from "Python.h":
    const bint PY_LITTLE_ENDIAN

cdef uint64_t low_bits = 0x0101010101010101ULL
cdef uint64_t eight_incomparable = low_bits * INCOMPARABLE


cdef inline uint64_t read_eight(const uint8_t* states) noexcept nogil:
    """The first state goes in the lowest byte."""
    cdef uint64_t eight = 0
    cdef int index
    if PY_LITTLE_ENDIAN:
        memcpy(&eight, states, 8)
        return eight
    for index in range(8):
        eight |= <uint64_t> states[index] << 8 * index
    return eight


cdef inline word_t pack_low_bits(uint64_t eight) noexcept nogil:
    return (eight & low_bits) * 0x0102040810204080ULL >> 56


cdef inline void pack_states(
    const uint8_t* states, word_t* forward, word_t* backward
) noexcept nogil:
    """Of 64 pairs i < j, the bits of those with i -> j, and of those with j -> i."""
    cdef word_t low = 0, high = 0, unusual = 0
    cdef int index
    for index in range(8):
        unusual |= read_eight(states + 8 * index) ^ eight_incomparable
    forward[0] = backward[0] = 0
    if unusual:
        for index in range(8):
            low |= pack_low_bits(read_eight(states + 8 * index)) << 8 * index
            high |= pack_low_bits(read_eight(states + 8 * index) >> 1) << 8 * index
        # States 0 and 3, whose two bits agree, have i -> j; the odd states have j -> i.
        forward[0], backward[0] = ~(low ^ high), low


cdef inline void add_heads(word_t* row, int64_t first, word_t heads) noexcept nogil:
    """Bit 0 of `heads` stands for the label `first`. The word after the row is touched too."""
    row[first >> 6] |= heads << (first & 63)
    row[(first >> 6) + 1] |= heads >> 1 >> (63 - (first & 63))


cdef inline double best_of(const double* merits) noexcept nogil:
    return larger(larger(merits[0], merits[1]), larger(merits[2], merits[3]))


@cython.final
cdef class Problem:
    def __dealloc__(self):
        free(self.cache)
        free(self.changes)
        free(self.offered_changes)

    cdef int prepare(
        self, Source source, int n_labels, bint height_two, double grace, atomic[int]* stopped
    ) except -1:
        self.source = source
        self.clock.grace, self.clock.stopped = grace, stopped
        self.n_labels = n_labels
        self.width = (n_labels + 63) // 64
        self.has_ties = source.n_states == 4
        self.height_two = height_two
        if source.scoring == HAMMING or source.scoring == SUBSET:
            self.absolute_tolerance = ABSOLUTE_TOLERANCE
        else:
            self.relative_tolerance = RELATIVE_TOLERANCE
        self.wanted.resize(n_labels * self.width)
        self.order.resize(n_labels * self.width)
        self.changes = <int32_t*> malloc((source.n_pairs + 1) * sizeof(int32_t))
        self.offered_changes = <int32_t*> malloc((source.n_pairs + 1) * sizeof(int32_t))
        if self.changes == NULL or self.offered_changes == NULL:
            raise MemoryError()
        return 0

    cdef bint load(self, int64_t instance, uint8_t* states, double deadline) noexcept nogil:
        """Write each pair's best state to `states`, and say whether the input is valid."""
        self.instance, self.states = instance, states
        start_clock(&self.clock, deadline)
        self.screened = screen(&self.source, instance, states)
        if not self.screened.valid:
            return False
        # Keeps sums of costs clear of overflow, and tolerances clear of underflow.
        self.scale = 1
        if self.screened.magnitude > 1e200:
            self.scale = ldexp(1, -400)
        elif self.screened.magnitude < 1e-100:
            self.scale = ldexp(1, 700)
        self.loss = self.penalty = INFINITY
        self.bound = self.grid.step = 0
        if self.screened.forbids:
            self.price_forbidden(states)
        self.collect_arcs(states)
        return True

    cdef void collect_arcs(self, const uint8_t* states) noexcept nogil:
        """Set `wanted`. There is no incumbent yet, so `order` serves as room to work in."""
        cdef int64_t n_pairs = self.source.n_pairs, n_labels = self.n_labels, width = self.width
        cdef int64_t word, pair, count, row = 0, row_end = n_labels - 1
        cdef word_t* arcs = self.wanted.data()
        cdef word_t* reversed_arcs = self.order.data()
        cdef word_t forward, backward, in_row, any_backward = 0
        cdef uint8_t[64] last
        memset(arcs, 0, self.wanted.size() * sizeof(word_t))
        memset(reversed_arcs, 0, self.wanted.size() * sizeof(word_t))
        for word in range((n_pairs + 63) // 64):
            pair = 64 * word
            if pair + 64 > n_pairs:
                memset(last, INCOMPARABLE, 64)
                memcpy(last, states + pair, n_pairs - pair)
            pack_states(states + pair if pair + 64 <= n_pairs else last, &forward, &backward)
            any_backward |= backward
            while forward | backward:
                while row_end <= pair:
                    row += 1
                    row_end += n_labels - 1 - row
                count = min(row_end - pair, 64)
                in_row = ~(<word_t> 0) >> (64 - count)
                add_heads(arcs + row * width, n_labels - (row_end - pair), forward & in_row)
                add_heads(
                    reversed_arcs + row * width, n_labels - (row_end - pair), backward & in_row
                )
                forward, backward = forward >> (count - 1) >> 1, backward >> (count - 1) >> 1
                pair += count
        if any_backward:
            add_reversed(reversed_arcs, arcs, n_labels, width)
        for row in range(n_labels):
            set_bit(arcs + row * width, row)

    cdef int expand(self) except -1 nogil:
        """Set up `wanted_in`, `shape` and `costs`, which most instances are proven without."""
        self.wanted_in.resize(self.wanted.size())
        reverse_arcs(self.wanted.data(), self.wanted_in.data(), self.n_labels, self.width)
        self.shape = self.find_shape()
        self.known.assign(self.source.n_pairs + 1, False)
        if self.cache == NULL:
            # Not initialised, so that only the pages of pairs in conflicts are ever touched.
            self.cache = <Costs*> malloc((self.source.n_pairs + 1) * sizeof(Costs))
            if self.cache == NULL:
                raise MemoryError()
        return 0

    cdef Shape find_shape(self) noexcept nogil:
        """Most instances have none, which their first few pairs show.

        If no arcs never beats a single arc, any order can be extended to a ranking at no loss. If
        a single arc never beats none, dropping all single arcs loses nothing.
        """
        cdef bint is_ranking = True, is_partition = self.wanted == self.wanted_in
        cdef double[4] merits
        cdef int64_t pair
        if self.height_two:
            return ANY_ORDER
        for pair in range(self.source.n_pairs):
            read_merits(&self.source, self.instance, pair, merits)
            is_ranking &= (merits[INCOMPARABLE] <= merits[OVER]) & (
                merits[INCOMPARABLE] <= merits[UNDER]
            )
            is_partition &= merits[INCOMPARABLE] >= larger(merits[OVER], merits[UNDER])
            if not (is_ranking or is_partition):
                return ANY_ORDER
        return PARTITION if is_partition else RANKING

    cdef void price_forbidden(self, uint8_t* states) noexcept nogil:
        cdef double[4] scores
        cdef double best, worst, spread = 0
        cdef int64_t pair
        cdef int state
        for pair in range(self.source.n_pairs):
            read_merits(&self.source, self.instance, pair, scores)
            best = worst = scores[states[pair]]
            if best == -INFINITY:
                # A pair without any allowed state settles it, and the empty order stands in.
                memset(states, INCOMPARABLE, self.source.n_pairs)
                self.bound = INFINITY
                break
            for state in range(self.source.n_states):
                if scores[state] > -INFINITY:
                    worst = min(worst, scores[state])
            spread += best * self.scale - worst * self.scale
        self.penalty = 2 * spread if spread else 1

    cdef const double* costs(self, int first, int second) noexcept nogil:
        """The costs of the pair first < second, by its arcs."""
        cdef int64_t pair = pair_index(first, second, self.n_labels)
        cdef double* costs = self.cache[pair].of
        if not self.known[pair]:
            self.known[pair] = True
            self.read_costs(pair, costs)
        return costs

    cdef void read_costs(self, int64_t pair, double* costs) noexcept nogil:
        """Without keeping them, which spares the cache's pages if they are needed only once."""
        cdef double[4] merits
        cdef double best
        cdef int arcs
        read_merits(&self.source, self.instance, pair, merits)
        best = best_of(merits)
        costs[NO_ARCS], costs[FORWARD] = merits[INCOMPARABLE], merits[OVER]
        costs[BACKWARD], costs[BOTH] = merits[UNDER], merits[TIED]
        if self.source.scoring == SUBSET:
            for arcs in range(4):
                costs[arcs] = best / larger(costs[arcs], probability_floor)
            for arcs in range(self.source.n_states):
                costs[arcs] = log(costs[arcs])
        else:
            for arcs in range(4):
                costs[arcs] = min(best * self.scale - costs[arcs] * self.scale, self.penalty)
        if not self.has_ties:
            costs[BOTH] = INFINITY
        self.clock.work += 10

    cdef void read_capped_costs(self, int64_t pair, double* costs) noexcept nogil:
        """Each at most that of no arcs, which spares most of the logarithms."""
        cdef double[4] merits
        cdef double best, least, without, merit
        cdef int arcs
        read_merits(&self.source, self.instance, pair, merits)
        best, least = best_of(merits), merits[INCOMPARABLE]
        if self.source.scoring == SUBSET:
            least = larger(least, probability_floor)
            without = costs[NO_ARCS] = log(best / least)
            for arcs in range(1, 4):
                merit = merits[state_of_arcs[arcs]]
                costs[arcs] = without * (merit < best)
                if (least < merit) & (merit < best):
                    costs[arcs] = min(log(best / merit), without)
        else:
            best *= self.scale
            without = costs[NO_ARCS] = min(best - least * self.scale, self.penalty)
            costs[FORWARD] = min(best - merits[OVER] * self.scale, without)
            costs[BACKWARD] = min(best - merits[UNDER] * self.scale, without)
            costs[BOTH] = min(best - merits[TIED] * self.scale, without)
        self.clock.work += 10

    cdef void analyse_costs(self) noexcept nogil:
        """Read all costs, for what the searches of hard instances can make use of."""
        cdef Grid grid = Grid(INFINITY, 0, 0)
        cdef const double* costs
        cdef double second, total = 0, count = 0
        cdef int is_second_pass, i, j, arcs
        self.is_additive = self.has_ties and not self.screened.forbids
        self.typical_cost = 1
        for is_second_pass in range(2):
            for i in range(self.n_labels):
                for j in range(i + 1, self.n_labels):
                    costs = self.costs(i, j)
                    second = INFINITY
                    for arcs in range(4):
                        if 0 < costs[arcs] < self.penalty:
                            if is_second_pass:
                                fit_grid(&grid, costs[arcs])
                            else:
                                refine_grid(&grid, costs[arcs], self.loss)
                            second = min(second, costs[arcs])
                    if second <= self.loss:
                        total, count = total + second, count + 1
                    self.is_additive &= fabs(
                        (costs[NO_ARCS] + costs[BOTH]) - (costs[FORWARD] + costs[BACKWARD])
                    ) <= 1e-14 * (costs[FORWARD] + costs[BACKWARD])
                if spend(&self.clock, 25 * (self.n_labels - i)):
                    return
        self.typical_cost = total / count if count else self.loss
        if grid.step < INFINITY:
            self.grid = grid
            self.raise_bound(self.bound)

    cdef bint is_order(self, const word_t* arcs) noexcept nogil:
        """Whether the arcs meet every triple row of the program."""
        cdef int64_t width = self.width, word, other
        cdef int i, k
        cdef word_t[MOST_WORDS] tails
        cdef word_t heads, rows
        cdef int64_t block
        find_tails(arcs, tails, self.n_labels, width)
        for block in range(width):
            rows = tails[block]
            while rows:
                i = pop_label(&rows, block)
                for word in range(width):
                    heads = arcs[i * width + word] & tails[word] & ~bit_in_word(i, word)
                    while heads:
                        k = pop_label(&heads, word)
                        self.clock.work += width
                        if not self.height_two:
                            if not is_subset(arcs + k * width, arcs + i * width, width):
                                return False
                            continue
                        for other in range(width):
                            if arcs[k * width + other] & ~(
                                bit_in_word(i, other) | bit_in_word(k, other)
                            ):
                                return False
        return True

    cdef int64_t list_changes(self, const word_t* arcs, int32_t* changes) noexcept nogil:
        """Write 4 * pair + state for each pair that is off its best state, and count them."""
        cdef const word_t* wanted = self.wanted.data()
        cdef int64_t width = self.width, n_labels = self.n_labels, at, count = 0, i, j
        cdef word_t changed
        cdef int forward, backward
        for at in range(n_labels * width):
            changed = arcs[at] ^ wanted[at]
            if not changed:
                continue
            i = <uint32_t> at // <uint32_t> width
            while changed:
                j = pop_label(&changed, at - i * width)
                forward, backward = has_bit(arcs + i * width, j), has_bit(arcs + j * width, i)
                changes[count] = 4 * pair_index(min(i, j), max(i, j), n_labels) + (
                    state_of_arcs[forward << (j < i) | backward << (i < j)]
                )
                # A pair with both arcs changed is listed by its first label.
                count += (i < j) | (backward == has_bit(wanted + j * width, i))
        return count

    cdef double sum_costs(self, const int32_t* changes, int64_t count) noexcept nogil:
        cdef Source source = self.source
        cdef Sum loss = Sum(0, 0, 0)
        cdef double[4] merits
        cdef double best, chosen, ratio = 1  # under SUBSET its logarithm is a part of the loss
        cdef int64_t index
        for index in range(count):
            if changes[index] & 3 >= source.n_states:
                return INFINITY
            read_merits(&source, self.instance, changes[index] >> 2, merits)
            best = best_of(merits)
            chosen = merits[changes[index] & 3]
            if source.scoring != SUBSET:
                add(&loss, min(best * self.scale - chosen * self.scale, self.penalty))
                continue
            ratio *= best / larger(chosen, probability_floor)
            if ratio > 1e200:
                add(&loss, log(ratio))
                ratio = 1
        add(&loss, log(ratio))
        return loss.total + loss.error

    cdef void offer(self, const word_t* arcs) noexcept nogil:
        """Keep the arcs if they are a better order; nothing becomes the answer unchecked."""
        cdef int64_t count = self.list_changes(arcs, self.offered_changes)
        cdef double loss = self.sum_costs(self.offered_changes, count)
        spend(&self.clock, self.wanted.size() + 10 * count)
        if loss < self.loss and self.is_order(arcs):
            self.loss, self.n_changes = loss, count
            self.changes, self.offered_changes = self.offered_changes, self.changes
            memcpy(self.order.data(), arcs, self.order.size() * sizeof(word_t))

    cdef const word_t* incumbent(self) noexcept nogil:
        """Its arcs, if `loss` is finite."""
        return self.order.data() if self.n_changes else self.wanted.data()

    cdef void favour_incumbent(self) noexcept nogil:
        """Where a pair has several best states, want the incumbent's. No search may be under way.

        Otherwise such pairs follow the labels' numbers, and make conflicts that cost nothing but
        time.
        """
        cdef int64_t width = self.width, index, count = 0, word
        cdef double[4] merits
        cdef int32_t change
        cdef word_t changed
        cdef int i, j, arcs
        if not self.n_changes:
            return
        for index in range(self.n_changes):
            change = self.changes[index]
            read_merits(&self.source, self.instance, change >> 2, merits)
            if merits[change & 3] == best_of(merits):
                self.states[change >> 2] = change & 3
            else:
                self.changes[count] = change
                count += 1
        for i in range(self.n_labels):
            for word in range(width):
                changed = self.order[i * width + word] ^ self.wanted[i * width + word]
                while changed:
                    j = pop_label(&changed, word)
                    arcs = arcs_of_state(
                        self.states[pair_index(min(i, j), max(i, j), self.n_labels)]
                    )
                    put_bit(&self.wanted[i * width], j, arcs & (FORWARD if i < j else BACKWARD) > 0)
        reverse_arcs(self.wanted.data(), self.wanted_in.data(), self.n_labels, width)
        spend(&self.clock, self.wanted.size() + 15 * self.n_changes)
        self.n_changes = count

    cdef void raise_bound(self, double bound) noexcept nogil:
        self.bound = max(self.bound, lift(&self.grid, bound))

    cdef bint passes_screen(self) noexcept nogil:
        """Take the best states as the incumbent if they are an order, which is then optimal."""
        if self.is_order(self.wanted.data()):
            self.loss = self.n_changes = 0
        return self.loss == 0

    cdef double tolerance(self) noexcept nogil:
        """How far the bound may stay below the incumbent's loss in a proof."""
        if self.loss == INFINITY:
            return 0
        return self.absolute_tolerance + self.relative_tolerance * self.loss

    cdef double cutoff(self) noexcept nogil:
        """A bound that closes a node, with room to spare for rounding."""
        cdef double wanted = self.loss - 0.5 * self.tolerance()
        return min(bound_below(&self.grid, wanted), 0.8 * self.penalty)

    cdef bint meets(self, double bound) noexcept nogil:
        """Whether the incumbent is as good as any order that this bound covers."""
        if bound > 0.75 * self.penalty:
            return True
        return self.loss - lift(&self.grid, bound) <= self.tolerance()

    cdef bint is_proven(self) noexcept nogil:
        return self.meets(self.bound)

    cdef double write_order(self, uint8_t* states) noexcept nogil:
        """Turn the best states that `load` wrote into the incumbent's, and return its objective.

        That is minus infinity for an order with a forbidden state, and NaN if the sum overflows.
        """
        cdef int64_t pair, index
        cdef double[4] scores
        cdef double objective = 0
        for index in range(self.n_changes):
            states[self.changes[index] >> 2] = self.changes[index] & 3
        if self.source.scoring == HAMMING or self.source.scoring == SUBSET:
            return self.screened.total - self.loss
        if self.loss == 0 and self.scale == 1 and not self.screened.forbids:
            return self.screened.total
        # Scores of any size may cancel in total - loss, so they are added afresh.
        for pair in range(self.source.n_pairs):
            read_merits(&self.source, self.instance, pair, scores)
            objective += scores[states[pair]] * self.scale
        if isinf(objective / self.scale) and not isinf(objective):
            return NAN
        return objective / self.scale

    cdef double objective_bound(self, double objective) noexcept nogil:
        """What no allowed order scores more than, given the incumbent's objective."""
        if objective > -INFINITY:
            return objective + max(0, self.loss - self.bound) / self.scale
        if self.is_proven():
            return -INFINITY
        return self.screened.total - self.bound / self.scale if self.scale == 1 else INFINITY
