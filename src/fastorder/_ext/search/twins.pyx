# distutils: language = c++
"""Labels that have the same costs against all others, merged into one.

A model that averages a few training rows, as nearest neighbours do, makes many such twins. Merge
each group into one label, with the sum of its costs and none within the group. That can only lower
the optimum: from any order, keep a random member of each group, and the merged loss is on average
what the order pays between the groups.

The merged order then puts all of a group in one place: tied, incomparable or in a chain, whichever
is free. That meets the bound unless a group that wants no ties is tied with another. Such groups
are split.
"""

cimport cython
from libc.math cimport fabs
from libc.string cimport memcpy

from ..common.bits cimport clear_arcs, has_bit, put_bit, set_bit
from ..common.clock cimport spend
from ..common.pairs cimport pair_index
from .problem cimport BACKWARD, BOTH, FORWARD, NO_ARCS, arcs_between, cost_of


cdef inline uint64_t fingerprint(const double* costs, int other, bint is_swapped) noexcept nogil:
    """Of a label's costs against `other`."""
    cdef uint64_t[4] bits
    cdef double[4] unsigned_costs
    cdef int arcs
    for arcs in range(4):
        unsigned_costs[arcs] = fabs(costs[arcs])  # a cost of -0 has other bits than one of 0
    memcpy(bits, unsigned_costs, sizeof(bits))
    cdef uint64_t mixed = (
        (bits[NO_ARCS] ^ bits[NO_ARCS] >> 32) * 0x9E3779B97F4A7C15ULL
        + (bits[FORWARD + is_swapped] ^ bits[FORWARD + is_swapped] >> 32) * 0xBF58476D1CE4E5B9ULL
        + (bits[BACKWARD - is_swapped] ^ bits[BACKWARD - is_swapped] >> 32) * 0x94D049BB133111EBULL
        + (bits[BOTH] ^ bits[BOTH] >> 32) + other
    )
    mixed = (mixed ^ mixed >> 29) * 0x9E3779B97F4A7C15ULL
    return mixed ^ mixed >> 32


@cython.final
cdef class Twins:
    def __cinit__(self, Problem problem):
        self.problem = problem

    cdef int find(self) except -1 nogil:
        """Put each label in a group, and say whether there was time to."""
        cdef int n_labels = self.problem.n_labels, label, other, place
        cdef double[4] costs
        self.fingerprints.assign(n_labels, 0)
        self.places.clear()
        self.groups.clear()
        for label in range(n_labels):
            for other in range(label + 1, n_labels):
                self.problem.read_costs(pair_index(label, other, n_labels), costs)
                self.fingerprints[label] += fingerprint(costs, other, False)
                self.fingerprints[other] += fingerprint(costs, label, True)
            place = 0
            while place < <int> self.groups.size() and not (
                self.are_twins(self.groups[place].leader, label)
            ):
                place += 1
            if place == <int> self.groups.size():
                self.groups.push_back(Group(label, 0, False))
            self.groups[place].size += 1
            self.places.push_back(place)
            if spend(&self.problem.clock, 10):
                return False
        return True

    cdef bint are_twins(self, int first, int second) noexcept nogil:
        cdef double[4] costs
        cdef int other, arcs
        self.problem.read_costs(pair_index(first, second, self.problem.n_labels), costs)
        if min(costs[NO_ARCS], costs[BOTH], costs[FORWARD] + costs[BACKWARD]) > 0 or (
            self.fingerprints[first] - fingerprint(costs, second, False)
            != self.fingerprints[second] - fingerprint(costs, first, True)
        ):
            return False
        for other in range(self.problem.n_labels):
            for arcs in range(0 if other == first or other == second else 4):
                if cost_of(self.problem, first, other, arcs) != (
                    cost_of(self.problem, second, other, arcs)
                ):
                    return False
        return True

    cdef int merge(self) except -1 nogil:
        """Set up `merged`."""
        cdef vector[int] leaders, sizes
        cdef Group group
        for group in self.groups:
            leaders.push_back(group.leader)
            sizes.push_back(group.size)
        with gil:
            self.merged = Subproblem(self.problem)
        return self.merged.load(leaders, sizes, 1)

    cdef int take_result(self) except -1 nogil:
        """Give the problem the order and the bound that a search has left in `merged`."""
        cdef const word_t* order = self.merged.problem.incumbent()
        cdef int n_labels = self.problem.n_labels, i, j
        cdef size_t width = self.problem.width, merged_width = self.merged.problem.width
        cdef Group* group
        for i in range(<int> self.groups.size()):
            self.groups[i].is_tied = False
            for j in range(<int> self.groups.size()):
                self.groups[i].is_tied |= j != i and arcs_between(order, merged_width, i, j) == BOTH
        self.arcs.resize(self.problem.wanted.size())
        clear_arcs(self.arcs.data(), n_labels, width)
        for i in range(n_labels):
            group = &self.groups[self.places[i]]
            if i != group.leader and self.problem.costs(group.leader, i)[BOTH] == 0:
                group.is_tied = True
        for i in range(n_labels):
            for j in range(n_labels):
                if self.places[i] != self.places[j] or self.groups[self.places[i]].is_tied:
                    put_bit(
                        &self.arcs[i * width], j,
                        has_bit(order + self.places[i] * merged_width, self.places[j]),
                    )
                elif i < j and self.problem.costs(i, j)[NO_ARCS] > 0:
                    set_bit(&self.arcs[i * width], j)
        self.problem.offer(self.arcs.data())
        self.problem.raise_bound(self.merged.bound())
        return 0

    cdef int split(self) except -1 nogil:
        """Break up the groups that paid for being tied, and say whether there are any."""
        cdef size_t n_groups = self.groups.size()
        cdef Group* group
        cdef int label
        for label in range(self.problem.n_labels):
            group = &self.groups[self.places[label]]
            if group.is_tied and label != group.leader and (
                self.problem.costs(group.leader, label)[BOTH] > 0
            ):
                group.size -= 1
                self.places[label] = <int> self.groups.size()
                self.groups.push_back(Group(label, 1, False))
        return self.groups.size() > n_groups
