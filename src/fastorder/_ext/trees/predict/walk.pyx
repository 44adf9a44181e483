# distutils: language = c++
"""Sending a block of rows through packed forests, a few trees at a time.

`splits` are the 32-bit words of the structs in `split.pxd`. Row f of `starts` is forest f's first
split, root and row of `values`. The indices must have passed `find_broken_forest`.
"""

import numpy as np

from libcpp.vector cimport vector

from ...common.machine cimport CACHE_LINE, align, call_in_avx2, has_avx2
from ..split cimport Split32, Split64, feature_of

BLOCK_ROWS = MAX_ROWS
HAS_AVX2 = has_avx2()

# The columns of `starts`.
cdef enum:
    SPLITS = 0
    ROOTS = 1
    LEAVES = 2


cdef class Walker:
    """A block of rows, prepared for one way of walking trees. Threads may share it.

    `wide` says that the trees have `Split64`.
    """

    def __init__(self, int64_t n_rows, int64_t n_features, bint wide, bint avx2):
        if not 1 <= n_rows <= MAX_ROWS:
            raise ValueError(f"a block must have 1 to {BLOCK_ROWS} rows")
        self.n_rows, self.n_features, self.wide = n_rows, n_features, wide
        self.avx2 = avx2 and has_avx2()

    cdef int64_t walk(
        self, const Tree* trees, int64_t n_trees, int32_t* leaves, void* workspace
    ) noexcept nogil:
        """Write `leaves[tree * n_rows + row]` for up to `max_trees` trees; return the steps taken.

        `workspace` has `workspace_bytes`, and starts a cache line.
        """
        return 0


cdef int check_cells(
    Walker walker, const int32_t[::1] rows, const int32_t[::1] features, const double[::1] values
) except -1:
    """Require a sparse block's cells to lie inside it."""
    cdef int64_t cell
    if not rows.shape[0] == features.shape[0] == values.shape[0]:
        raise ValueError("a sparse X must have a row and a column for each value")
    for cell in range(values.shape[0]):
        if not (0 <= rows[cell] < walker.n_rows and 0 <= features[cell] < walker.n_features):
            raise ValueError("a sparse X has an index outside its shape")
    return 0


cdef int64_t find_forest(const int64_t[:, ::1] starts, int64_t tree) noexcept:
    cdef int64_t forest = 0, count = starts.shape[0] - 1, half
    while count > 1:
        half = count // 2
        if starts[forest + half, ROOTS] <= tree:
            forest += half
        count -= half
    return forest


cdef class Cursor:
    """One thread's way through the trees `first` to `last` - 1 of all forests.

    After `advance`, `leaves` has those of `n_trees` trees from `tree` on.
    """

    cdef Walker walker
    cdef const char* splits
    cdef int64_t split_bytes
    cdef const int32_t[::1] roots
    cdef const int64_t[:, ::1] starts
    cdef int64_t forest, tree, n_trees, last, n_steps
    cdef vector[Tree] trees
    cdef int32_t* leaves
    cdef void* workspace
    cdef object memory

    def __init__(
        self, Walker walker, const int32_t[:, ::1] splits, roots, starts, int64_t first,
        int64_t last,
    ):
        self.split_bytes = sizeof(Split64) if walker.wide else sizeof(Split32)
        if 4 * splits.shape[1] != self.split_bytes:
            raise ValueError("the rows were prepared for trees of another precision")
        self.walker, self.roots, self.starts = walker, roots, starts
        self.splits = <const char*> &splits[0, 0] if splits.shape[0] else NULL
        self.tree, self.last = first, last
        self.forest = find_forest(self.starts, first)
        self.trees.resize(walker.max_trees)
        cdef int64_t n_leaves = walker.max_trees * walker.n_rows
        self.memory = np.empty(n_leaves + (CACHE_LINE + walker.workspace_bytes) // 4, np.int32)
        cdef int32_t[::1] memory = self.memory
        self.leaves = &memory[0]
        self.workspace = align(self.leaves + n_leaves)

    cdef bint advance(self) noexcept nogil:
        cdef int64_t i
        self.tree += self.n_trees
        self.n_trees = min(self.walker.max_trees, self.last - self.tree)
        if self.n_trees <= 0:
            return False
        for i in range(self.n_trees):
            while self.tree + i >= self.starts[self.forest + 1, ROOTS]:
                self.forest += 1
            self.trees[i].splits = self.splits + self.starts[self.forest, SPLITS] * self.split_bytes
            self.trees[i].root = self.roots[self.tree + i]
        self.n_steps += self.walker.walk(
            self.trees.data(), self.n_trees, self.leaves, self.workspace
        )
        return True


cdef struct Addition:
    const int32_t* leaves  # (n_trees, n_rows)
    const double* values  # (the forest's leaves, width)
    double* sums  # (n_rows, width)
    int64_t n_trees
    int64_t n_rows
    int64_t width


cdef inline void add_narrow(const Addition* job, int64_t width) noexcept nogil:
    """For a constant `width` of up to 4, with which a row's sums stay in registers."""
    cdef int64_t row, tree, column
    cdef const double* leaf
    cdef double[4] total
    for row in range(job.n_rows):
        for column in range(width):
            total[column] = job.sums[row * width + column]
        for tree in range(job.n_trees):
            leaf = job.values + job.leaves[tree * job.n_rows + row] * width
            for column in range(width):
                total[column] += leaf[column]
        for column in range(width):
            job.sums[row * width + column] = total[column]


cdef inline void add_leaves(Addition* job) noexcept nogil:
    cdef int64_t row, tree, column
    cdef const double* leaf
    if job.width == 1:
        add_narrow(job, 1)
    elif job.width == 2:
        add_narrow(job, 2)
    elif job.width == 3:
        add_narrow(job, 3)
    elif job.width == 4:
        add_narrow(job, 4)
    else:
        for row in range(job.n_rows):
            for tree in range(job.n_trees):
                leaf = job.values + job.leaves[tree * job.n_rows + row] * job.width
                for column in range(job.width):
                    job.sums[row * job.width + column] += leaf[column]


def sum_values(
    Walker walker,
    splits,
    roots,
    starts,
    const double[:, ::1] values,
    double[:, :, ::1] sums,
    int64_t first,
    int64_t last,
):
    """Write to `sums[row, forest]` the sum of its leaves, for the forests `first` to `last` - 1.

    The terms are added in the order of the trees, so every walker gives the same bits.
    """
    if values.shape[1] == 0:
        return
    cdef Cursor cursor = Cursor(
        walker, splits, roots, starts, starts[first, ROOTS], starts[last, ROOTS]
    )
    cdef int64_t forest = first, tree, end, row, column
    cdef vector[double] totals = vector[double](walker.n_rows * values.shape[1])
    cdef Addition addition = Addition(NULL, NULL, totals.data(), 0, walker.n_rows, values.shape[1])
    cdef Addition* job = &addition
    with nogil:
        while cursor.advance():
            tree = cursor.tree
            while tree < cursor.tree + cursor.n_trees:
                end = cursor.starts[forest + 1, ROOTS]
                job.leaves = cursor.leaves + (tree - cursor.tree) * job.n_rows
                job.values = &values[cursor.starts[forest, LEAVES], 0]
                job.n_trees = min(end, cursor.tree + cursor.n_trees) - tree
                if walker.avx2:
                    call_in_avx2(add_leaves, job)
                else:
                    add_leaves(job)
                tree += job.n_trees
                if tree == end:
                    for row in range(job.n_rows):
                        for column in range(job.width):
                            sums[row, forest, column] = totals[row * job.width + column]
                            totals[row * job.width + column] = 0
                    forest += 1


def find_leaves(
    Walker walker, splits, roots, starts, int32_t[:, ::1] leaves, int64_t first, int64_t last
):
    """Write `leaves[row, tree]` for the trees `first` to `last` - 1."""
    cdef Cursor cursor = Cursor(walker, splits, roots, starts, first, last)
    cdef int64_t row, i
    with nogil:
        while cursor.advance():
            for row in range(walker.n_rows):
                for i in range(cursor.n_trees):
                    leaves[row, cursor.tree + i] = cursor.leaves[i * walker.n_rows + row]


def count_steps(Walker walker, splits, roots, starts, trees):
    """The steps that the walker takes in the given trees, which must rise."""
    cdef Cursor cursor = Cursor(walker, splits, roots, starts, 0, 0)
    for tree in trees:
        cursor.tree, cursor.n_trees, cursor.last = tree, 0, tree + 1
        cursor.advance()
    return cursor.n_steps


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
            split = <const Split32*> &splits[first + node, 0]
            if not (
                0 <= feature_of(split.test) < n_features
                and is_node(split.left, node, n_splits, n_leaves)
                and is_node(split.right, node, n_splits, n_leaves)
            ):
                return forest
    return -1
