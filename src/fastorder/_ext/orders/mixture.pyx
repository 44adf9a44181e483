# distutils: language = c++
"""One row's label distribution, over just the labels that its neighbours have.

A label is known by its position in the tally, and a core is a list of positions by rising label.
Every sum has the terms of `Frequencies.write_pairs` in the same order, so rounding breaks ties
between states as it does there.
"""

from libc.math cimport fabs
from libcpp.algorithm cimport fill_n, nth_element, sort

from ..common.bits cimport pop_label
from ..common.pairs cimport INCOMPARABLE, pair_index
from ..common.tally cimport add
from .frequencies cimport write_states

cdef double rounding = 1e-14


cdef inline double lead_of_over(
    double heavy, double light, double both, bint heavy_is_first, int64_t n_states
) noexcept nogil:
    cdef double[4] proba
    cdef double first = heavy if heavy_is_first else light
    cdef double second = light if heavy_is_first else heavy
    write_states(first, second, both, n_states, proba)
    return heavy - both - proba[INCOMPARABLE]


cdef inline double least_undecided(double heavy, int64_t n_states) noexcept nogil:
    """A label with less than this marginal stands to a heavy one as a label of marginal 0 does.

    The lead of "over" is 2 heavy - 1 + light - 2 both, less another `both` in a partial order, and
    `both` lies between 0 and `light`.
    """
    return fabs(2 * heavy - 1) / (2 if n_states == 3 and heavy > 0.5 else 1) - 4 * rounding


cdef class Mixture:
    def __init__(self, Frequencies frequencies):
        self.frequencies = frequencies

    cdef int load(self, int64_t row) except -1 nogil:
        self.frequencies.list_neighbours(row, &self.neighbours)
        self.by_table = self.frequencies.tally_labels(&self.neighbours, &self.tally, &self.table)
        self.n_zeros = self.frequencies.n_labels - self.tally.size
        self.width, self.is_indexed = self.tally.size // 64 + 1, False
        return 0

    cdef int index_neighbours(self) except -1 nogil:
        """Fill `starts` and `seen`, which only joint frequencies need."""
        cdef int64_t n, i, n_neighbours = self.neighbours.size()
        cdef bint by_table = self.by_table
        cdef Neighbour near
        cdef int32_t* seen
        self.starts.resize(n_neighbours + 1)
        for n in range(n_neighbours):
            self.starts[n + 1] = self.starts[n] + self.neighbours[n].size
        self.seen.resize(max(<int64_t> self.seen.size(), self.starts[n_neighbours]))
        if by_table:
            self.places.resize(max(<int64_t> self.places.size(), self.frequencies.n_labels))
            for i in range(self.tally.size):
                self.places[self.tally.keys[i]] = i
        cdef const int32_t* positions = self.places.data()
        for n in range(n_neighbours):
            near, seen = self.neighbours[n], self.seen.data() + self.starts[n]
            for i in range(near.size):
                seen[i] = (
                    positions[near.labels[i]] if by_table else add(&self.tally, near.labels[i], 0)
                )
        self.is_indexed = True
        return 0

    cdef int add_likeliest(
        self, vector[int32_t]* core, const word_t* positions, int64_t most
    ) except -1 nogil:
        cdef int64_t word, position, i
        cdef word_t left
        self.ranked.clear()
        for word in range(self.width if most > 0 else 0):
            left = positions[word]
            while left:
                position = pop_label(&left, word)
                self.ranked.push_back(pair[double, int32_t](-self.tally.sums[position], position))
        if 0 < most < <int64_t> self.ranked.size():
            nth_element(self.ranked.begin(), self.ranked.begin() + most, self.ranked.end())
        for i in range(min(<int64_t> self.ranked.size(), most)):
            core.push_back(self.ranked[i].second)
        return 0

    cdef int sort_by_label(self, vector[int32_t]* core) except -1 nogil:
        cdef vector[pair[int32_t, int32_t]] labelled
        cdef size_t i
        labelled.reserve(core.size())
        for i in range(core.size()):
            labelled.push_back(pair[int32_t, int32_t](self.tally.keys[core[0][i]], core[0][i]))
        sort(labelled.begin(), labelled.end())
        for i in range(core.size()):
            core[0][i] = labelled[i].second
        return 0

    cdef int count_pairs(self, const vector[int32_t]* core) except -1 nogil:
        """Leave the joint frequency of each of the core's pairs in `both`."""
        cdef int64_t size = core.size(), n, count, i, j, offset, index
        cdef Neighbour near
        self.both.assign(size * (size - 1) // 2, 0)
        if size < 2:
            return 0
        self.place(core)
        cdef double* both = self.both.data()
        cdef const int32_t* found = self.found.data()
        for n in range(<int64_t> self.neighbours.size()):
            count, near = self.find_core(n), self.neighbours[n]
            for i in range(count):
                offset = pair_index(found[i], 0, size)
                if near.chances == NULL:
                    for j in range(i + 1, count):
                        both[offset + found[j]] += near.weight
                else:
                    index = pair_index(self.indices[i], 0, near.size)
                    for j in range(i + 1, count):
                        both[offset + found[j]] += near.weight * near.joint[index + self.indices[j]]
        return 0

    cdef int find_wishes(self, const vector[int32_t]* heavy, int64_t n_states) except -1 nogil:
        """Give each of the row's heavy labels `width` of the `wishes`."""
        cdef int64_t size = heavy.size(), n, i, word, count
        cdef const double* marginals = self.tally.sums.data()
        cdef vector[pair[double, int64_t]] turns
        cdef pair[double, int64_t] turn
        cdef word_t every
        self.wishes.assign(size * self.width, Wishes(0, 0, 0))
        if size == 0:
            return 0
        self.place(heavy)
        self.light.assign(self.width, 0)
        self.undecided.resize(self.tally.size)
        count = 0
        for i in range(self.tally.size):
            self.light[i >> 6] |= <word_t> (self.places[i] < 0) << (i & 63)
            self.undecided[count] = i
            count += self.places[i] < 0
        self.undecided.resize(count)

        turns.reserve(size)
        self.holders.resize(max(<int64_t> self.holders.size(), size))
        for i in range(size):
            self.holders[i].clear()
            turn.first, turn.second = least_undecided(marginals[heavy[0][i]], n_states), i
            turns.push_back(turn)
            for word in range(self.width if marginals[heavy[0][i]] > 0.5 else 0):
                every = self.light[word]
                self.wishes[i * self.width + word] = Wishes(every, every, every)
        for n in range(<int64_t> self.neighbours.size()):
            for i in range(self.find_core(n)):
                self.holders[self.found[i]].push_back(pair[int32_t, int32_t](n, self.indices[i]))

        # In this order, each heavy label leaves the next one fewer light labels to look at.
        sort(turns.begin(), turns.end())
        for turn in turns:
            count = 0
            for i in range(<int64_t> self.undecided.size()):
                self.undecided[count] = self.undecided[i]
                count += marginals[self.undecided[i]] >= turn.first
            self.undecided.resize(count)
            if count == 0:
                break
            self.count_with(turn.second)
            self.compare(heavy[0][turn.second], n_states, &self.wishes[turn.second * self.width])
        return 0

    cdef int count_with(self, int64_t place) except -1 nogil:
        """Leave a heavy label's joint frequency with each other label in `both`."""
        cdef pair[int32_t, int32_t] holder  # a neighbour, and the label's index among its index
        cdef Neighbour near
        cdef const int32_t* seen
        cdef int64_t i, index
        self.both.assign(self.tally.size, 0)
        cdef double* both = self.both.data()
        for holder in self.holders[place]:
            near, index = self.neighbours[holder.first], holder.second
            seen = &self.seen[self.starts[holder.first]]
            if near.chances == NULL:
                for i in range(near.size):
                    both[seen[i]] += near.weight
                continue
            for i in range(index):
                both[seen[i]] += near.weight * near.joint[pair_index(i, index, near.size)]
            for i in range(index + 1, near.size):
                both[seen[i]] += near.weight * near.joint[pair_index(index, i, near.size)]
        return 0

    cdef void compare(self, int64_t heavy, int64_t n_states, Wishes* wishes) noexcept nogil:
        """Set a heavy label's wishes for the `undecided`, from its joint frequencies in `both`."""
        cdef const double* marginals = self.tally.sums.data()
        cdef const int32_t* labels = self.tally.keys.data()
        cdef bint usual = marginals[heavy] > 0.5
        cdef int32_t light
        cdef double lead
        for light in self.undecided:
            lead = lead_of_over(
                marginals[heavy], marginals[light], self.both[light], labels[heavy] < labels[light],
                n_states,
            )
            wishes[light >> 6].wanted ^= <word_t> ((lead > 0) != usual) << (light & 63)
            wishes[light >> 6].needed ^= <word_t> ((lead > rounding) != usual) << (light & 63)
            wishes[light >> 6].borne ^= <word_t> ((lead > -rounding) != usual) << (light & 63)

    cdef int place(self, const vector[int32_t]* core) except -1 nogil:
        """Note each label's place in the core, or -1."""
        cdef size_t i
        if not self.is_indexed:
            self.index_neighbours()
        self.places.resize(max(<int64_t> self.places.size(), self.tally.size))
        fill_n(self.places.begin(), self.tally.size, -1)
        self.found.resize(core.size() + 1)
        self.indices.resize(core.size() + 1)
        for i in range(core.size()):
            self.places[core[0][i]] = i
        return 0

    cdef int64_t find_core(self, int64_t neighbour) noexcept nogil:
        """Count a neighbour's core labels, and list their places and indices among its index."""
        cdef const int32_t* seen = self.seen.data() + self.starts[neighbour]
        cdef const int32_t* places = self.places.data()
        cdef int32_t* found = self.found.data()
        cdef int32_t* indices = self.indices.data()
        cdef int64_t i, count = 0
        cdef int32_t place
        for i in range(self.neighbours[neighbour].size):
            place = places[seen[i]]
            found[count], indices[count] = place, i
            count += place >= 0
        return count
