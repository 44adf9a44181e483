# distutils: language = c++
"""Growing the trees of scikit-learn's RandomForestClassifier: depth first, left child first.

A subclass keeps the rows of the nodes and finds their splits. Weights are whole numbers, so no
sum depends on the order of the rows.
"""

import numpy as np

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, isnan
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uintptr_t
from libc.string cimport memcpy

from .bootstrap cimport draw_counts, draw_state
from .draws cimport EXTRA_DRAWS, KEPT_NUMBERS, start_node, start_tree
from .grow_vectors cimport find_vectors, impurity, multiply_add
from ...common.machine cimport prefetch
from ..split cimport Split32, make_test, round_down

PATHS = ("portable", "avx2", "avx512")

cdef int64_t RESERVED_SPLITS = 1 << 22

# How much a split lowers the impurity, in the two ways in which scikit-learn rounds that.
cdef struct Decrease:
    double weighted  # for the importances
    double relative  # to the tree's weight, for `min_impurity_decrease`


def usable_paths():
    """The vector code that this processor can run, slowest first."""
    return [name for path, name in enumerate(PATHS) if find_vectors(path) != NULL]


cdef inline int only_state(const Tally* tally) noexcept nogil:
    """The state of a pure node, or -1."""
    cdef int state, n_states = 0, sum_of_states = 0
    for state in range(MAX_STATES):
        n_states += tally.weights[state] != 0
        sum_of_states += state * (tally.weights[state] != 0)
    return sum_of_states if n_states == 1 else -1


cdef inline double tally_impurity(const Tally* tally, bint fused) noexcept nogil:
    return impurity(tally.weights[0], tally.weights[1], tally.weights[2], tally.weights[3], fused)


cdef inline Decrease find_decrease(
    const Tally* node, const Tally* left, const Tally* right, double root_weight, bint fused
) noexcept nogil:
    cdef double weight = total_weight(node), whole = tally_impurity(node, fused)
    cdef double left_weight = total_weight(left), left_impurity = tally_impurity(left, fused)
    cdef double right_weight = total_weight(right), right_impurity = tally_impurity(right, fused)
    cdef double rest = multiply_add(-right_weight / weight, right_impurity, whole, fused)
    return Decrease(
        weight * whole - left_weight * left_impurity - right_weight * right_impurity,
        weight / root_weight * multiply_add(-left_weight / weight, left_impurity, rest, fused),
    )


cdef inline void normalise(double* numbers, int64_t n) noexcept nogil:
    """Scale numbers that are not negative to a sum of 1, unless all are 0."""
    cdef double total = 0
    cdef int64_t k
    for k in range(n):
        total += numbers[k]
    if total > 0:
        for k in range(n):
            numbers[k] /= total


cdef inline Split32 make_split(const Choice* choice, const Tally* right) noexcept nogil:
    cdef Split32 split
    # Where no training row has NaN, it follows the larger number of rows.
    cdef bint nan_left = choice.nan_left if choice.has_nan else choice.left.n_rows > right.n_rows
    split.test = make_test(choice.feature, nan_left)
    split.left, split.right, split.threshold = 0, 0, 0
    return split


cdef inline void set_thresholds(Split32* splits, const Gap* gaps, int64_t n_splits) noexcept nogil:
    """The values are seldom in the cache, so they are read only once a tree is grown."""
    cdef int64_t k
    for k in range(n_splits):
        splits[k].threshold = INFINITY
        if not isnan(gaps[k].high[0]):
            splits[k].threshold = round_down(gaps[k].low[0] / 2.0 + gaps[k].high[0] / 2.0)


cdef object copy_records(const void* records, int64_t n_records, int64_t size, dtype):
    """A row of `dtype` for each record of `size` bytes."""
    copy = np.empty((n_records, size), np.uint8)
    cdef uint8_t[:, ::1] view = copy
    if n_records:
        memcpy(&view[0, 0], records, n_records * size)
    return copy.view(dtype)


cdef class Grower:
    """The workspace of one call of `grow`. Setting `stop[0]` makes that return None soon after."""

    def __init__(self, int64_t n_rows, int64_t n_features, str path, const uint8_t[::1] stop):
        if not (0 < n_rows < 2**31 and 0 < n_features <= 2**30):
            raise ValueError("a forest takes 1 to 2**31 - 1 rows and 1 to 2**30 features")
        self.vectors = find_vectors(PATHS.index(path))
        if self.vectors == NULL:
            raise ValueError(f"this processor cannot run {path}")
        self.buffers = [stop]
        self.stop = &stop[0]
        self.n_rows = n_rows
        self.draws.vectors, self.draws.n_features = self.vectors, n_features
        self.draws.features = <int32_t*> self.allocate(4 * (n_features + 1))
        self.draws.features[n_features] = 0

    def grow(
        self,
        const uint8_t[:, ::1] states,
        const int32_t[::1] rows,
        sampling,
        const uint32_t[::1] seeds,
        limits,
        double min_decrease,
        bint fused,
    ):
        """Grow a tree for each seed and each target, which is a row of `states` for the `rows`.

        `sampling` and `limits` are a `Sampling` and `Limits`, and grow_vectors.h explains `fused`.
        The result is five arrays:

        - the splits, whose children count from the first split of their tree;
        - each split's share of its tree's decrease in impurity;
        - the `Tally` of each mixed leaf, which the trees call `~(MAX_STATES + its index)`, while
          they call a pure leaf `~state`;
        - the root of each tree, `(seeds, targets)`;
        - the first split of each tree in the same order, and then the number of splits.
        """
        cdef int64_t n_rows = rows.shape[0], n_targets = states.shape[0], tree, target
        cdef const double[::1] cdf = sampling.cdf
        cdef const int32_t[::1] weights = sampling.weights
        cdef int64_t weight = sampling.n_draws if weights is None else np.sum(weights, dtype=int)
        if not (
            states.shape[1] == n_rows
            and 0 < weight < 2**31
            and 0 <= np.min(rows) <= np.max(rows) < self.n_rows
            and np.max(states) < MAX_STATES
            and (cdf is None or cdf.shape[0] == n_rows)
            and (weights is None or (weights.shape[0] == n_rows and np.min(weights) >= 0))
        ):
            raise ValueError("the states, rows and weights do not fit each other")
        self.draws.max_features = min(limits.max_features, self.draws.n_features)
        cdef int64_t longest_plan = max(self.draws.max_features, <uint32_t> EXTRA_DRAWS) + 15
        self.draws.numbers = <uint32_t*> self.allocate(4 * (KEPT_NUMBERS + longest_plan))
        self.draws.numbers[0] = 0
        self.draws.plan.positions = <int32_t*> self.allocate(4 * longest_plan)
        self.draws.plan.turns = <int32_t*> self.allocate(4 * longest_plan)
        self.max_depth = min(limits.max_depth, n_rows)
        self.min_leaf = max(1, min(limits.min_samples_leaf, n_rows))
        self.min_split = max(2 * self.min_leaf, min(limits.min_samples_split, n_rows + 1))
        self.min_decrease, self.fused = min_decrease, fused
        self.prepare(n_rows, weight)
        # Room that stays unused costs no memory, whereas growing would leave copies behind.
        cdef int64_t most_splits = seeds.shape[0] * n_targets * min(n_rows, weight)
        self.splits.reserve(min(most_splits, RESERVED_SPLITS))
        self.importances.reserve(min(most_splits, RESERVED_SPLITS))

        cdef int32_t* counts = <int32_t*> self.allocate(n_rows * sizeof(int32_t))
        cdef const double* shares = <const double*> NULL if cdf is None else &cdf[0]
        cdef Sample sample = Sample(n_rows, &rows[0], counts)
        if weights is not None:
            sample.weights = &weights[0]
        cdef int32_t[:, ::1] roots = np.empty((seeds.shape[0], n_targets), np.int32)
        cdef int64_t[::1] starts = np.zeros(seeds.shape[0] * n_targets + 1, np.int64)
        cdef uint32_t state
        with nogil:
            for tree in range(seeds.shape[0]):
                if sample.weights == counts:
                    draw_counts(seeds[tree], n_rows, weight, shares, counts)
                if sample.weights == counts or tree == 0:
                    self.load_sample(&sample)
                state = draw_state(seeds[tree])
                for target in range(n_targets):
                    if self.stop[0]:
                        break
                    self.grow_tree(&states[target, 0], state)
                    roots[tree, target] = self.root
                    starts[tree * n_targets + target + 1] = self.splits.size()
                if self.stop[0]:
                    break
        if self.stop[0]:
            return None
        self.buffers = None  # makes room for the copies, and any further call an error
        cdef int64_t n_mixed = self.mixed_leaves.size()
        return (
            copy_records(self.splits.data(), self.splits.size(), sizeof(Split32), np.int32),
            copy_records(self.importances.data(), self.splits.size(), 8, np.float64).ravel(),
            copy_records(self.mixed_leaves.data(), n_mixed, sizeof(Tally), np.int32),
            np.asarray(roots),
            np.asarray(starts),
        )

    cdef void* allocate(self, int64_t n_bytes) except NULL:
        """Memory that starts a cache line and lasts as long as the grower. It is not cleared."""
        cdef uint8_t[::1] buffer = np.empty(n_bytes + 64, np.uint8)
        self.buffers.append(buffer)
        return &buffer[0] + (-<uintptr_t> &buffer[0] & 63)

    cdef int prepare(self, int64_t n_rows, int64_t weight) except -1:
        """Make room for samples of this many rows and this total weight."""
        raise NotImplementedError

    cdef void load_sample(self, const Sample* sample) noexcept nogil:
        """Do the work that the trees of all targets share."""

    cdef void load_target(self, const uint8_t* states, Tally* root) noexcept nogil:
        """Put the whole sample in a root, at level, tier and start 0, and fill in its tally."""

    cdef bint choose(self, Node* node, Choice* choice) noexcept nogil:
        """Draw the node's features and choose the first best split, if there is any."""
        return False

    cdef void divide(
        self, const Node* node, const Choice* choice, Node* left, Node* right
    ) noexcept nogil:
        """Hand the node's rows to its children. One of them is NULL if it is a leaf."""

    cdef int grow_tree(self, const uint8_t* states, uint32_t state) except -1 nogil:
        cdef Node node = Node(Tally([0, 0, 0, 0], 0), 0, 0, 0, 0, 0, -1)
        cdef Node left, right
        cdef Choice choice
        cdef Decrease decrease
        cdef bint left_is_leaf, right_is_leaf
        self.load_target(states, &node.tally)
        if self.is_leaf(&node):
            return self.add_leaf(&node)
        cdef double root_weight = total_weight(&node.tally)
        self.first_split = self.splits.size()
        start_tree(&self.draws, state)
        self.pending.push_back(node)
        while not self.pending.empty() and not self.stop[0]:
            node = self.pending.back()
            self.pending.pop_back()
            start_node(&self.draws, node.n_constants)
            if not self.choose(&node, &choice):
                self.add_leaf(&node)
                continue
            left = node
            left.tally = choice.left
            left.depth += 1
            left.n_constants += self.draws.n_found
            left.link = 2 * self.splits.size()
            right = left
            right.link += 1
            subtract(&node.tally, &left.tally, &right.tally)
            decrease = find_decrease(
                &node.tally, &left.tally, &right.tally, root_weight, self.fused
            )
            # No split raises the impurity, but one that does so by rounding is refused too.
            if decrease.relative + DBL_EPSILON < self.min_decrease:
                self.add_leaf(&node)
                continue
            self.attach(node.link, self.splits.size() - self.first_split)
            self.splits.push_back(make_split(&choice, &right.tally))
            self.importances.push_back(max(decrease.weighted, 0))
            self.gaps.push_back(choice.gap)
            prefetch(choice.gap.low, 0)
            prefetch(choice.gap.high, 0)

            # A leaf draws nothing, so it need not wait for its turn.
            left_is_leaf, right_is_leaf = self.is_leaf(&left), self.is_leaf(&right)
            if not (left_is_leaf and right_is_leaf):
                self.divide(
                    &node, &choice, <Node*> NULL if left_is_leaf else &left,
                    <Node*> NULL if right_is_leaf else &right,
                )
            if right_is_leaf:
                self.add_leaf(&right)
            else:
                self.pending.push_back(right)
            if left_is_leaf:
                self.add_leaf(&left)
            else:
                self.pending.push_back(left)
        set_thresholds(self.splits.data() + self.first_split, self.gaps.data(), self.gaps.size())
        normalise(self.importances.data() + self.first_split, self.gaps.size())
        self.gaps.clear()
        return 0

    cdef bint is_leaf(self, const Node* node) noexcept nogil:
        return (
            node.depth >= self.max_depth
            or node.tally.n_rows < self.min_split
            or only_state(&node.tally) >= 0
        )

    cdef int add_leaf(self, const Node* node) except -1 nogil:
        cdef int32_t leaf = only_state(&node.tally)
        if leaf < 0:
            leaf = MAX_STATES + self.mixed_leaves.size()
            self.mixed_leaves.push_back(node.tally)
        self.attach(node.link, ~leaf)
        return 0

    cdef void attach(self, int64_t link, int32_t child) noexcept nogil:
        if link < 0:
            self.root = child
        elif link & 1:
            self.splits[link >> 1].right = child
        else:
            self.splits[link >> 1].left = child
