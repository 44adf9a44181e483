# distutils: language = c++
"""One row's label distribution, over just the labels that its neighbours have.

A label is known by its position in the tally, and a core is a list of positions by rising label.
Every sum has the terms of `Frequencies.write_pairs` in the same order, so rounding breaks ties
between states as it does there.
"""

cimport cython
from libcpp.algorithm cimport sort
from libcpp.utility cimport pair

from ..common.pairs cimport INCOMPARABLE, pair_index
from .frequencies cimport write_states

# Past 5/6, "over" is a label's best state against any light one, whatever their joint frequency.
cdef double surely_over = 0.84
cdef double rounding = 1e-14


cdef inline double lead_of_over(
    double heavy, double light, double both, bint heavy_is_first, int64_t n_states
) noexcept nogil:
    cdef double[4] proba
    cdef double first = heavy if heavy_is_first else light
    cdef double second = light if heavy_is_first else heavy
    write_states(first, second, both, n_states, proba)
    return heavy - both - proba[INCOMPARABLE]


@cython.final
cdef class Mixture:
    def __cinit__(self, Frequencies frequencies):
        self.frequencies = frequencies

    cdef int load(self, int64_t row) except -1 nogil:
        self.frequencies.tally_labels(row, &self.tally, &self.starts, &self.seen)
        self.weights = &self.frequencies.weights[self.frequencies.starts[row]]
        self.n_zeros = self.frequencies.n_labels - self.tally.size
        self.width = self.tally.size // 64 + 1
        return 0

    cdef int sort_by_label(self, vector[int32_t]* core) except -1 nogil:
        cdef vector[pair[int32_t, int32_t]] labelled
        cdef size_t i
        for i in range(core.size()):
            labelled.push_back(pair[int32_t, int32_t](self.tally.keys[core[0][i]], core[0][i]))
        sort(labelled.begin(), labelled.end())
        for i in range(core.size()):
            core[0][i] = labelled[i].second
        return 0

    cdef int count_pairs(self, const vector[int32_t]* core) except -1 nogil:
        """Leave the joint frequency of each of the core's pairs in `both`."""
        cdef int64_t size = core.size(), neighbour, count, i, j, offset
        cdef double weight
        self.place(core)
        self.both.assign(size * (size - 1) // 2, 0)
        for neighbour in range(<int64_t> self.starts.size() - 1):
            count, weight = self.find_core(neighbour), self.weights[neighbour]
            for i in range(count):
                offset = pair_index(self.found[i], 0, size)
                for j in range(i + 1, count):
                    self.both[offset + self.found[j]] += weight
        return 0

    cdef int find_wishes(self, const vector[int32_t]* core, int64_t n_states) except -1 nogil:
        """Give each core label `width` of the `wishes`. Nothing wants to be under a light one."""
        cdef int64_t size = core.size(), neighbour, i, word, entry
        cdef double marginal, weight
        cdef word_t every
        self.place(core)
        self.holders.resize(max(<int64_t> self.holders.size(), size))
        for i in range(size):
            self.holders[i].clear()
        for neighbour in range(<int64_t> self.starts.size() - 1):
            for i in range(self.find_core(neighbour)):
                self.holders[self.found[i]].push_back(neighbour)

        self.outsiders.assign(self.width, 0)
        for i in range(self.tally.size):
            self.outsiders[i >> 6] |= <word_t> (self.places[i] < 0) << (i & 63)
        self.wishes.assign(size * self.width, Wishes(0, 0, 0))
        for i in range(size):
            marginal = self.tally.sums[core[0][i]]
            if marginal > surely_over:
                for word in range(self.width):
                    every = self.outsiders[word]
                    self.wishes[i * self.width + word] = Wishes(every, every, every)
            elif is_heavy(marginal):
                self.both.assign(self.tally.size, 0)
                for neighbour in self.holders[i]:
                    weight = self.weights[neighbour]
                    for entry in range(self.starts[neighbour], self.starts[neighbour + 1]):
                        self.both[self.seen[entry]] += weight
                for word in range(self.width):
                    self.wishes[i * self.width + word] = self.compare(core[0][i], word, n_states)
        return 0

    cdef Wishes compare(self, int64_t heavy, int64_t word, int64_t n_states) noexcept nogil:
        """One word of a heavy label's wishes, from its joint frequencies in `both`."""
        cdef const double* marginals = self.tally.sums.data()
        cdef const int32_t* labels = self.tally.keys.data()
        cdef word_t wanted = 0, needed = 0, borne = 0, every = self.outsiders[word]
        cdef int64_t light
        cdef double lead
        for light in range(min(64 * word + 64, self.tally.size) - 1, 64 * word - 1, -1):
            lead = lead_of_over(
                marginals[heavy], marginals[light], self.both[light], labels[heavy] < labels[light],
                n_states,
            )
            wanted = 2 * wanted + (lead > 0)
            needed = 2 * needed + (lead > rounding)
            borne = 2 * borne + (lead > -rounding)
        return Wishes(wanted & every, needed & every, borne & every)

    cdef int place(self, const vector[int32_t]* core) except -1 nogil:
        """Note each label's place in the core, or -1."""
        cdef size_t i
        self.places.assign(self.tally.size, -1)
        self.found.resize(core.size() + 1)
        for i in range(core.size()):
            self.places[core[0][i]] = i
        return 0

    cdef int64_t find_core(self, int64_t neighbour) noexcept nogil:
        """List the places of a neighbour's core labels in `found`, and return their number."""
        cdef const int32_t* seen = self.seen.data()
        cdef const int32_t* places = self.places.data()
        cdef int32_t* found = self.found.data()
        cdef int64_t entry, count = 0
        cdef int32_t place
        for entry in range(self.starts[neighbour], self.starts[neighbour + 1]):
            place = found[count] = places[seen[entry]]
            count += place >= 0
        return count
