# distutils: language = c++
"""Moves in a partition: a label joins another group, or stands alone.

Heat would break the labels into many small groups, which moves of one label never merge again. So
each run draws how many groups it keeps open, from among the largest.
"""

cimport cython
from libc.stdint cimport int64_t
from libcpp.algorithm cimport sort
from libcpp.utility cimport pair

from ...common.bits cimport has_bit, put_bit, word_t
from ...common.clock cimport spend
from ...common.random cimport draw
from ..problem cimport BOTH, NO_ARCS


@cython.final
cdef class Groups(Moves):
    cdef int read_table(self) except -1 nogil:
        cdef int64_t n_labels = self.n_labels, i, j
        cdef double[4] costs
        self.joining.assign(n_labels * n_labels, 0)
        for i in range(n_labels):
            for j in range(i + 1, n_labels):
                self.read_costs(i, j, costs)
                self.joining[i * n_labels + j] = <float> (costs[BOTH] - costs[NO_ARCS])
                self.joining[j * n_labels + i] = self.joining[i * n_labels + j]
        self.is_read = True
        return 0

    cdef int start_from(self, const word_t* arcs) except -1 nogil:
        """Each label joins the first leader that it has an arc to, or becomes a leader."""
        cdef vector[pair[int, int]] leaders  # each after minus the size of its group
        cdef vector[int] leader_of, group_of
        cdef int label, n_shared = 0
        cdef size_t group
        if not self.is_read:
            self.read_table()
        for label in range(self.n_labels):
            group = 0
            while group < leaders.size() and not (
                has_bit(arcs + label * self.problem.width, leaders[group].second)
            ):
                group += 1
            if group == leaders.size():
                leaders.push_back(pair[int, int](0, label))
            leaders[group].first -= 1
            leader_of.push_back(leaders[group].second)
        sort(leaders.begin(), leaders.end())
        group_of.resize(self.n_labels)
        for group in range(leaders.size()):
            group_of[leaders[group].second] = <int> group
            n_shared += leaders[group].first < -1
        self.sizes.assign(leaders.size(), 0)
        self.sums.assign(leaders.size() * self.n_labels, 0)
        self.groups.resize(self.n_labels)
        for label in range(self.n_labels):
            self.put(label, group_of[leader_of[label]], 1)
        self.n_open = max((n_shared * (60 + <int> draw(&self.random, 45)) + 50) // 100, 1)
        self.n_open = min(self.n_open, <int> leaders.size())
        return 0

    cdef int visit(self, int label, double temperature) except -1 nogil:
        cdef const double* noises = self.draw_noises()
        cdef const double* sums = &self.sums[label]
        cdef int n_groups = self.n_open if temperature else <int> self.sizes.size()
        cdef int64_t stride = self.n_labels
        cdef int old = self.groups[label], new = -1, group
        cdef double heat = temperature / self.unit
        cdef double least = heat * noises[0], cost
        for group in range(n_groups):
            cost = sums[group * stride] + heat * noises[group + 1]
            if cost < least:
                least, new = cost, group
        spend(&self.problem.clock, 12 + 3 * n_groups // 2)
        # Sums that have cancelled leave rounding errors, which are no reason to move.
        if not temperature and least > sums[old * stride] - 1e-9:
            return False
        if new == old or new < 0 and self.sizes[old] == 1:
            return False
        if new < 0:
            new = self.find_empty()
        self.put(label, old, -1)
        self.put(label, new, 1)
        return True

    cdef int find_empty(self) except -1 nogil:
        """A group that is not open."""
        cdef int group
        for group in range(self.n_open, <int> self.sizes.size()):
            if not self.sizes[group]:
                return group
        self.sizes.push_back(0)
        self.sums.resize(self.sizes.size() * self.n_labels)
        return <int> self.sizes.size() - 1

    cdef void put(self, int label, int group, int sign) noexcept nogil:
        """Add the label to the group, or with a sign of -1 take it out."""
        cdef int64_t n_labels = self.n_labels, other
        cdef const float* joining = &self.joining[label * n_labels]
        cdef double* sums = &self.sums[group * n_labels]
        cdef double factor = sign
        for other in range(n_labels):
            sums[other] += factor * joining[other]
        self.sizes[group] += sign
        self.groups[label] = group
        self.problem.clock.work += 10 + n_labels // 5

    cdef void write_arcs(self, word_t* arcs) noexcept nogil:
        cdef int i, j
        for i in range(self.n_labels):
            for j in range(self.n_labels):
                put_bit(arcs + i * self.problem.width, j, self.groups[i] == self.groups[j])
        self.problem.clock.work += 2 * self.joining.size()
