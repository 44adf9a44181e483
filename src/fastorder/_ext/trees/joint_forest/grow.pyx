# distutils: language = c++
"""Grows one regression tree of the joint forest at a time.

On sparse columns, a split takes time in proportion to its candidates' entries and its smaller side,
never to the node. That matters, as most such splits take a few rows off a large node.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp
from libcpp.vector cimport vector

from .candidates cimport Candidates
from .histograms cimport GROUP, Gap, Histograms
from .node cimport NAN_KEY, Column, Node, entry_t, index_of, value_of
from .sweep cimport N_LANES, Cut, Sample, improve
from ...common.machine cimport align
from ..split cimport Split32, make_test, round_down

from ..split import SPLIT32

cdef enum:
    MOST_TABLES = 33  # each table's node has at most half of the rows of the one before

# Lighter rows count as this share of the heaviest in splits, so that no square underflows.
cdef double least_weight = 1e-9


cdef inline float halfway(uint32_t first_key, uint32_t second_key) noexcept nogil:
    if first_key == NAN_KEY:
        return INFINITY
    return round_down((value_of(first_key) + value_of(second_key)) / 2)


cdef object to_array(const void* data, int64_t count, dtype):
    return np.frombuffer((<const char*> data)[:count * np.dtype(dtype).itemsize], dtype)


@cython.final
cdef class Grower:
    """One thread's memory for trees on these `columns`. Setting `stop[0]` makes `grow` raise.

    With `random_cuts`, each candidate is tried at one random threshold, as in extra trees.
    `portable` turns AVX2 off.
    """

    cdef Candidates candidates
    cdef Histograms histograms
    cdef const int32_t[::1] dense_features
    cdef const uint8_t[::1] stop
    cdef int64_t n_rows, n_targets, max_depth
    cdef Sample sample
    cdef vector[float] targets, weights, mean, sums, norms
    cdef vector[double] totals  # the weighted sum of the targets, for the node of each table
    cdef vector[int32_t] rows, slots
    cdef vector[Split32] splits
    cdef vector[double] decreases
    cdef vector[int32_t] members, leaf_sizes

    def __cinit__(
        self, columns, int64_t n_targets, int64_t max_features, int64_t min_leaf,
        int64_t max_depth, const uint8_t[::1] stop, bint random_cuts=False, bint portable=False,
    ):
        cdef int64_t width = (n_targets + N_LANES - 1) // N_LANES * N_LANES
        self.candidates, self.stop = Candidates(columns, max_features), stop
        self.n_rows, self.n_targets, self.max_depth = len(columns.levels), n_targets, max_depth
        self.dense_features = columns.dense_features
        self.targets.resize(self.n_rows * width + N_LANES)
        self.weights.resize(self.n_rows)
        self.mean.resize(width)
        self.sums.resize(width)
        self.norms.resize(self.n_rows)
        self.totals.resize(MOST_TABLES * width)
        self.rows.resize(self.n_rows)
        self.slots.resize(self.n_rows)
        # A block of lanes is then one cache line.
        cdef float* aligned = <float*> align(self.targets.data())
        self.sample = Sample(
            aligned, self.weights.data(), width, min_leaf, self.mean.data(), self.sums.data(),
            self.norms.data(), NULL,
        )
        if random_cuts:
            self.sample.random = &self.candidates.state
        self.histograms = Histograms(columns, width, portable)
        self.histograms.sample = &self.sample

    def grow(self, const float[:, ::1] targets, const double[::1] weights, uint64_t seed):
        """A tree on the rows of positive weight. Its root is the first split, or the only leaf.

        Returns its splits, its leaves' sizes, their rows, and each split's fall in squared error.
        """
        if (targets.shape[0], targets.shape[1], weights.shape[0]) != (
            self.n_rows, self.n_targets, self.n_rows
        ):
            raise ValueError("targets and weights must fit the columns")
        cdef Node root = Node(0, 0, 0, 0)
        cdef double heaviest = 0
        cdef int64_t row, slot, column
        cdef Gap gap
        self.histograms.gaps.clear()
        self.splits.clear()
        self.decreases.clear()
        self.members.clear()
        self.leaf_sizes.clear()
        self.candidates.start_tree(self.rows.data(), self.slots.data(), seed)
        with nogil:
            for row in range(self.n_rows):
                heaviest = max(heaviest, weights[row])
                self.rows[root.size], self.slots[row] = row, root.size
                root.size += weights[row] > 0
            for slot in range(root.size):
                row = self.rows[slot]
                self.weights[row] = max(weights[row] / heaviest, least_weight)
                for column in range(self.n_targets):
                    (<float*> self.target(row))[column] = targets[row, column]
            root.weight = self.add_totals(&root, self.totals.data())
            self.grow_subtree(root, self.totals.data())
            for gap in self.histograms.gaps:
                self.splits[gap.split].threshold = halfway(gap.below[0], gap.above[0])
        return (
            to_array(self.splits.data(), self.splits.size(), SPLIT32),
            to_array(self.leaf_sizes.data(), self.leaf_sizes.size(), np.int32),
            to_array(self.members.data(), self.members.size(), np.int32),
            to_array(self.decreases.data(), self.decreases.size(), np.float64),
        )

    cdef int64_t grow_subtree(self, Node node, double* totals) except? -1 nogil:
        """Return the subtree's root. Only smaller children recurse, so the stack stays shallow."""
        cdef int64_t width = self.sample.width, lane, index, child, parent = -1, top = 0
        cdef bint smaller_is_left = False, is_leaf = self.is_final(&node)
        cdef Node smaller
        cdef Column column
        cdef Cut cut
        if is_leaf:
            return self.add_leaf(&node)
        self.candidates.push_table(&node)
        while True:
            is_leaf = is_leaf or not self.find_split(&node, totals, &column, &cut)
            index = self.add_leaf(&node) if is_leaf else <int64_t> self.splits.size()
            if parent < 0:
                top = index
            else:
                self.link(parent, not smaller_is_left, index)
            if is_leaf:
                self.candidates.pop_table()
                return top

            smaller_is_left = self.divide(&node, &smaller, &column, &cut)
            parent = index
            smaller.weight = self.add_totals(&smaller, totals + width)
            node.weight -= smaller.weight
            for lane in range(width):
                totals[lane] -= totals[width + lane]
            child = self.grow_subtree(smaller, totals + width)
            self.link(parent, smaller_is_left, child)
            is_leaf = self.is_final(&node)

    cdef inline void link(self, int64_t parent, bint is_left, int64_t child) noexcept nogil:
        if is_left:
            self.splits[parent].left = child
        else:
            self.splits[parent].right = child

    cdef inline const float* target(self, int64_t row) noexcept nogil:
        return self.sample.targets + row * self.sample.width

    cdef bint is_final(self, const Node* node) noexcept nogil:
        """Whether the node is too small or too deep to split, or its targets are all the same."""
        cdef const int32_t* rows = self.rows.data() + node.start
        cdef int64_t i
        if node.size < 2 * self.sample.min_leaf or node.depth >= self.max_depth:
            return True
        for i in range(1, node.size):
            if memcmp(self.target(rows[0]), self.target(rows[i]), self.n_targets * sizeof(float)):
                return False
        return True

    cdef int find_split(
        self, const Node* node, const double* totals, Column* chosen, Cut* cut
    ) except -1 nogil:
        """Try `max_features` features, and on until one is not constant.

        If the best is dense, `chosen` has no entries.
        """
        cdef Column column
        cdef int64_t lane, n_tried = 0, n_columns
        cdef const int32_t* rows = self.rows.data() + node.start
        cdef const int32_t* drawn = self.candidates.dense_order.data()
        cdef bint varies = False
        cdef double share = 1 / node.weight
        for lane in range(self.sample.width):
            self.sample.mean[lane] = totals[lane] * share
        cut.gain = -1
        self.candidates.start_node(node)
        self.histograms.start_node()
        while True:
            while self.candidates.next(node, &column):
                varies = True
                if improve(&self.sample, node, &column, cut):
                    chosen[0] = column
                self.check_stop()
            while n_tried < self.candidates.n_dense_drawn:
                n_columns = min(self.candidates.n_dense_drawn - n_tried, <int64_t> GROUP)
                if self.histograms.improve(node, rows, drawn + n_tried, n_columns, cut):
                    chosen[0] = Column(NULL, 0, self.dense_features[self.histograms.column])
                n_tried += n_columns
                self.check_stop()
            if varies or self.histograms.has_varied or not self.candidates.want_another():
                return cut.gain >= 0

    cdef inline int check_stop(self) except -1 nogil:
        if self.stop[0]:
            with gil:
                raise InterruptedError("the fit was abandoned")
        return 0

    cdef int divide(
        self, Node* node, Node* smaller, const Column* column, const Cut* cut
    ) except -1 nogil:
        """Add the split, and turn `node` into its larger child. Say if the smaller is the left."""
        cdef int64_t n_moved
        if column.entries == NULL:
            n_moved = self.move_dense(node, cut)
        else:
            n_moved = self.move_sparse(node, column, cut)
        cdef Node moved = Node(node.start, n_moved, node.depth + 1, node.weight)
        cdef int64_t end = node.start + n_moved
        cdef Node kept = Node(end, node.size - n_moved, node.depth + 1, node.weight)
        self.decreases.push_back(cut.gain * node.weight)
        cdef bint moves_fewer = moved.size <= kept.size
        cdef bint smaller_is_left = moves_fewer == cut.moves_left
        smaller[0] = moved if moves_fewer else kept
        node[0] = kept if moves_fewer else moved
        # A NaN that no training row foretold follows the majority.
        cdef bint nan_left = cut.moves_nan == cut.moves_left if cut.n_nan else not smaller_is_left
        cdef float threshold = halfway(cut.moved_key, cut.kept_key)
        self.splits.push_back(Split32(make_test(column.feature, nan_left), 0, 0, threshold))
        return smaller_is_left

    cdef int64_t move_dense(self, const Node* node, const Cut* cut) except -1 nogil:
        """Put the rows that the cut moves first in the node, and return their number."""
        cdef int32_t* rows = self.rows.data() + node.start
        cdef int64_t slot, n_moved = self.histograms.divide(node, rows, cut, self.splits.size())
        for slot in range(node.start, node.start + node.size):
            self.slots[self.rows[slot]] = slot
        return n_moved

    cdef int64_t move_sparse(
        self, const Node* node, const Column* column, const Cut* cut
    ) noexcept nogil:
        cdef int64_t n_numbers = column.count - cut.n_nan
        cdef int64_t first = 0 if cut.moves_left else n_numbers - cut.n_moved
        cdef int64_t end = self.move(column.entries + first, cut.n_moved, node.start)
        if cut.moves_nan:
            end = self.move(column.entries + n_numbers, cut.n_nan, end)
        return end - node.start

    cdef int64_t move(self, const entry_t* entries, int64_t count, int64_t slot) noexcept nogil:
        """Swap the entries' rows into the slots from `slot` on, and return the next one."""
        cdef int32_t* rows = self.rows.data()
        cdef int32_t* slots = self.slots.data()
        cdef int32_t row, other
        cdef int64_t i
        for i in range(count):
            row, other = index_of(entries[i]), rows[slot + i]
            rows[slots[row]], slots[other] = other, slots[row]
            rows[slot + i], slots[row] = row, slot + i
        return slot + count

    cdef double add_totals(self, const Node* node, double* totals) noexcept nogil:
        """Sum the node's weighted targets, and return its weight."""
        cdef int64_t width = self.sample.width, slot, lane
        cdef const float* target
        cdef double weight, whole = 0
        for lane in range(width):
            totals[lane] = 0
        for slot in range(node.start, node.start + node.size):
            target, weight = self.target(self.rows[slot]), self.weights[self.rows[slot]]
            whole += weight
            for lane in range(width):
                totals[lane] += weight * target[lane]
        return whole

    cdef int64_t add_leaf(self, const Node* node) except? -1 nogil:
        cdef int64_t slot
        for slot in range(node.start, node.start + node.size):
            self.members.push_back(self.rows[slot])
        self.leaf_sizes.push_back(node.size)
        return -<int64_t> self.leaf_sizes.size()
