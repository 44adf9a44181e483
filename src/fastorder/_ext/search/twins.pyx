# distutils: language = c++
"""Labels that have the same costs against all others, merged into one.

A model that averages a few training rows, as nearest neighbours do, makes many such twins. Merge
each group into one label, with the sum of its costs and none within the group. That can only lower
the optimum: from any order, keep a random member of each group, and the merged loss is on average
what the order pays between the groups.

The merged order then puts all of a group in one place, tied or incomparable, whichever is free.
That meets the bound unless a group that wants no ties is tied with another. Such groups are split.
"""

cimport cython
from libc.math cimport INFINITY
from libc.string cimport memcpy

from ..common.bits cimport clear_arcs, has_bit, put_bit
from ..common.clock cimport poll, spend
from ..common.pairs cimport INCOMPARABLE, OVER, TIED, UNDER
from .problem cimport BACKWARD, BOTH, FORWARD, NO_ARCS, arcs_between, cost_of
from .screen cimport SCORES, Source

cdef int[4] arcs_of_state
arcs_of_state[OVER], arcs_of_state[UNDER] = FORWARD, BACKWARD
arcs_of_state[INCOMPARABLE], arcs_of_state[TIED] = NO_ARCS, BOTH


cdef inline uint64_t fingerprint(Problem problem, int label, int other) noexcept nogil:
    """Of `other` and its costs against the label."""
    cdef uint64_t mixed = other, bits = 0
    cdef double cost
    cdef int arcs
    for arcs in range(4):
        cost = cost_of(problem, label, other, arcs)
        memcpy(&bits, &cost, 8)
        mixed = (mixed ^ bits) * 0x9E3779B97F4A7C15ULL
        mixed ^= mixed >> 29
    return mixed


@cython.final
cdef class Twins:
    def __cinit__(self, Problem problem):
        self.problem = problem

    cdef int find(self) except -1 nogil:
        """Put each label in a group, and say whether there was time to."""
        cdef int n_labels = self.problem.n_labels, label, other, place
        self.fingerprints.assign(n_labels, 0)
        self.places.clear()
        self.groups.clear()
        for label in range(n_labels):
            for other in range(n_labels):
                if other != label:
                    self.fingerprints[label] += fingerprint(self.problem, label, other)
            place = 0
            while place < <int> self.groups.size() and not (
                self.are_twins(self.groups[place].leader, label)
            ):
                place += 1
            if place == <int> self.groups.size():
                self.groups.push_back(Group(label, 0, False))
            self.groups[place].size += 1
            self.places.push_back(place)
            if spend(&self.problem.clock, 30 * n_labels):
                return False
        return True

    cdef bint are_twins(self, int first, int second) noexcept nogil:
        cdef const double* costs = self.problem.costs(first, second)
        cdef int other, arcs
        if min(costs[NO_ARCS], costs[BOTH]) > 0 or (
            self.fingerprints[first] - fingerprint(self.problem, first, second)
            != self.fingerprints[second] - fingerprint(self.problem, second, first)
        ):
            return False
        for other in range(self.problem.n_labels):
            for arcs in range(0 if other == first or other == second else 4):
                if cost_of(self.problem, first, other, arcs) != (
                    cost_of(self.problem, second, other, arcs)
                ):
                    return False
        return True

    cdef int merge(self) except -1:
        """Set up `merged`, under the problem's own limits."""
        cdef Problem problem = self.problem, merged = Problem()
        cdef Source source = problem.source
        cdef size_t first, second, n_groups = self.groups.size()
        cdef Group a, b
        cdef double cost
        cdef int state
        self.scores.clear()
        for first in range(n_groups):
            for second in range(first + 1, n_groups):
                a, b = self.groups[first], self.groups[second]
                for state in range(source.n_states):
                    cost = cost_of(problem, a.leader, b.leader, arcs_of_state[state])
                    self.scores.push_back(
                        -cost * (a.size * b.size) if cost < problem.penalty else -INFINITY
                    )
        source.data = <const char*> self.scores.data()
        source.n_pairs = n_groups * (n_groups - 1) // 2
        source.scoring, source.is_double, source.n_columns = SCORES, True, source.n_states
        source.state_stride, source.pair_stride = sizeof(double), source.n_states * sizeof(double)
        self.states.resize(source.n_pairs + 1)
        merged.clock = problem.clock
        merged.prepare(source, <int> n_groups, False, problem.clock.grace, problem.clock.stopped)
        # A little stricter, so that its proof survives the rounding on the way back.
        merged.absolute_tolerance = 0.9 * problem.absolute_tolerance
        merged.relative_tolerance = 0.9 * problem.relative_tolerance
        merged.load(0, self.states.data(), problem.clock.deadline)
        self.merged = merged
        return 0

    cdef int take_result(self) except -1 nogil:
        """Give the problem the order and the bound that a search has left in `merged`."""
        cdef const word_t* order = (
            self.merged.order.data() if self.merged.n_changes else self.merged.wanted.data()
        )
        cdef int n_labels = self.problem.n_labels, i, j
        cdef size_t width = self.problem.width, merged_width = self.merged.width
        cdef Group* group
        for i in range(self.merged.n_labels):
            self.groups[i].is_tied = False
            for j in range(self.merged.n_labels):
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
        self.problem.offer(self.arcs.data())
        self.problem.raise_bound(
            min(self.merged.bound / self.merged.scale * (1 - 1e-15), self.problem.penalty)
        )
        self.problem.clock.work += self.merged.clock.work
        poll(&self.problem.clock)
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
