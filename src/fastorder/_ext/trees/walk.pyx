"""Walking packed decision trees."""

from cython cimport floating
from libc.stdint cimport int32_t, int64_t

from .split cimport Split, Split32, Split64, feature_of, nan_goes_right

# The columns of `starts`.
cdef enum:
    SPLITS = 0
    ROOTS = 1
    LEAVES = 2


cdef inline int32_t find_leaf(const Split* splits, int32_t node, const floating* x) noexcept nogil:
    cdef const Split* split
    cdef floating value
    while node >= 0:
        split = splits + node
        value = x[feature_of(split.test)]
        if value <= split.threshold or (value != value and not nan_goes_right(split.test)):
            node = split.left
        else:
            node = split.right
    return ~node


cdef inline int32_t walk(const void* splits, int32_t node, const floating* x) noexcept nogil:
    if floating is float:
        return find_leaf(<const Split32*> splits, node, x)
    else:
        return find_leaf(<const Split64*> splits, node, x)


cdef inline const void* splits_from(const int32_t[:, ::1] splits, int64_t first) noexcept nogil:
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
    cdef const void* own
    with nogil:
        for forest in range(first, last):
            own = splits_from(splits, starts[forest, SPLITS])
            for tree in range(starts[forest, ROOTS], starts[forest + 1, ROOTS]):
                for row in range(X.shape[0]):
                    leaf = starts[forest, LEAVES] + walk(own, roots[tree], &X[row, 0])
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
    cdef const void* own = splits_from(splits, 0)
    with nogil:
        for tree in range(roots.shape[0]):
            for row in range(X.shape[0]):
                leaves[row, tree] = walk(own, roots[tree], &X[row, 0])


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
    cdef const Split32* split  # both kinds of split begin alike
    for forest in range(starts.shape[0] - 1):
        first = starts[forest, SPLITS]
        n_splits = starts[forest + 1, SPLITS] - first
        n_leaves = starts[forest + 1, LEAVES] - starts[forest, LEAVES]
        for tree in range(starts[forest, ROOTS], starts[forest + 1, ROOTS]):
            if not is_node(roots[tree], -1, n_splits, n_leaves):
                return forest
        for node in range(n_splits):
            split = <const Split32*> splits_from(splits, first + node)
            if not (
                0 <= feature_of(split.test) < n_features
                and is_node(split.left, node, n_splits, n_leaves)
                and is_node(split.right, node, n_splits, n_leaves)
            ):
                return forest
    return -1
