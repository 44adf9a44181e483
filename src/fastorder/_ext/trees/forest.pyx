"""Walking packed decision trees. `_learners/trees.py` describes the layout."""

from cython cimport floating
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

# The 32-bit words of a split. The threshold takes one or two.
cdef enum:
    TEST = 0  # 2 * feature, plus 1 if NaN goes right
    LEFT = 1
    RIGHT = 2
    THRESHOLD = 3

# The columns of `starts`.
cdef enum:
    SPLITS = 0
    ROOTS = 1
    LEAVES = 2


cdef inline int32_t find_leaf(
    const int32_t* splits, int32_t node, const floating* x
) noexcept nogil:
    cdef const int32_t* split
    cdef floating value, threshold
    while node >= 0:
        split = splits + <int64_t> node * (THRESHOLD + sizeof(floating) // 4)
        value = x[split[TEST] >> 1]
        memcpy(&threshold, split + THRESHOLD, sizeof(floating))
        if value <= threshold or (value != value and not split[TEST] & 1):
            node = split[LEFT]
        else:
            node = split[RIGHT]
    return ~node


cdef inline const int32_t* splits_from(const int32_t[:, ::1] splits, int64_t first) noexcept nogil:
    return &splits[first, 0] if first < splits.shape[0] else NULL


def add_leaf_values(
    const int32_t[:, ::1] splits,
    const int32_t[::1] roots,
    const double[:, ::1] values,
    const int64_t[:, ::1] starts,
    const floating[:, ::1] X,
    double[:, :, ::1] sums,
    int64_t first,
    int64_t last,
):
    """For the forests `first` to `last` - 1, add each tree's leaf to `sums[row, forest]`."""
    cdef int64_t forest, tree, row, leaf, column
    cdef const int32_t* own
    with nogil:
        for forest in range(first, last):
            own = splits_from(splits, starts[forest, SPLITS])
            for tree in range(starts[forest, ROOTS], starts[forest + 1, ROOTS]):
                for row in range(X.shape[0]):
                    leaf = starts[forest, LEAVES] + find_leaf(own, roots[tree], &X[row, 0])
                    for column in range(values.shape[1]):
                        sums[row, forest, column] += values[leaf, column]


def find_leaves(
    const int32_t[:, ::1] splits,
    const int32_t[::1] roots,
    const floating[:, ::1] X,
    int32_t[:, ::1] leaves,
):
    """Write the leaf of each row in each tree of a single forest."""
    cdef int64_t tree, row
    cdef const int32_t* own = splits_from(splits, 0)
    with nogil:
        for tree in range(roots.shape[0]):
            for row in range(X.shape[0]):
                leaves[row, tree] = find_leaf(own, roots[tree], &X[row, 0])


cdef inline bint is_node(
    int64_t node, int64_t parent, int64_t n_splits, int64_t n_leaves
) noexcept nogil:
    # A split comes after its parent, so every walk ends.
    return ~node < n_leaves if node < 0 else parent < node < n_splits


def find_broken_forest(
    const int32_t[:, ::1] splits,
    const int32_t[::1] roots,
    const int64_t[:, ::1] starts,
    int64_t n_features,
):
    """The first forest with an index that is not safe to follow, or -1. Trusts `starts`."""
    cdef int64_t forest, tree, node, first, n_splits, n_leaves
    for forest in range(starts.shape[0] - 1):
        first = starts[forest, SPLITS]
        n_splits = starts[forest + 1, SPLITS] - first
        n_leaves = starts[forest + 1, LEAVES] - starts[forest, LEAVES]
        for tree in range(starts[forest, ROOTS], starts[forest + 1, ROOTS]):
            if not is_node(roots[tree], -1, n_splits, n_leaves):
                return forest
        for node in range(n_splits):
            if not (
                0 <= splits[first + node, TEST] >> 1 < n_features
                and is_node(splits[first + node, LEFT], node, n_splits, n_leaves)
                and is_node(splits[first + node, RIGHT], node, n_splits, n_leaves)
            ):
                return forest
    return -1
