# distutils: language = c++
"""Walking rows one by one, but many at a time.

A single walk waits for memory at every split, and mispredicts its branch. Here hundreds of
walks take a step each in turn, without a branch, so that their waits overlap.

Of an argument `kind`, only the type matters.
"""

from libc.stdint cimport int32_t, int64_t, uint16_t
from libcpp.vector cimport vector

from ...common.hashing cimport VACANT, Hashing, find_slot, plan_hashing
from ...common.machine cimport prefetch_ends
from ..split cimport Split, Split32, Split64, child, feature_of, nan_goes_right
from .walk cimport Tree, Walker, check_cells

cdef enum:
    N_WALKS = 512

cdef struct Walk:
    const void* splits
    int32_t node
    uint16_t row
    uint16_t place  # in `leaves`

# Both give a cell by its key, row * n_features + feature.
cdef struct Dense:
    const void* values  # in the precision of the splits

cdef struct Sparse:
    Hashing hashing
    const int64_t* keys
    const double* values  # 0 in a vacant slot

ctypedef fused Cells:
    Dense
    Sparse


cdef inline int32_t find_child(const Split* split, Cells cells, int64_t key) noexcept nogil:
    if Cells is Sparse:
        value = cells.values[find_slot(cells.hashing, cells.keys, key)]
    elif Split is Split32:
        value = (<const float*> cells.values)[key]
    else:
        value = (<const double*> cells.values)[key]
    if value != value:
        return child(split, nan_goes_right(split.test))
    return child(split, not value <= split.threshold)


cdef inline Walk* start_walks(
    const Split* kind, const Tree* trees, int64_t n_trees, int64_t n_rows, int32_t* leaves,
    Walk* end
) noexcept nogil:
    """Append a walk for each row in each tree that has a split, and return the list's end."""
    cdef int64_t i, row
    cdef Tree tree
    for i in range(n_trees):
        tree = trees[i]
        prefetch_ends(<const Split*> tree.splits, tree.root)
        for row in range(n_rows):
            leaves[i * n_rows + row] = ~tree.root
            end[0] = Walk(tree.splits, tree.root, row, i * n_rows + row)
            end += tree.root >= 0
    return end


cdef inline int64_t finish_walks(
    const Split* kind, Cells cells, int64_t n_features, Walk* walks, Walk* end, int32_t* leaves
) noexcept nogil:
    """Take every walk to its leaf, and return the steps."""
    cdef int64_t n_steps = 0
    cdef int32_t node
    cdef const Split* splits
    cdef const Split* split
    cdef Walk* walk
    cdef Walk* going
    while end != walks:
        n_steps += end - walks
        walk = going = walks
        while walk != end:
            splits = <const Split*> walk.splits
            split = splits + walk.node
            node = find_child(split, cells, walk.row * n_features + feature_of(split.test))
            prefetch_ends(splits, node)
            leaves[walk.place] = ~node
            going[0] = walk[0]
            going.node = node
            going += node >= 0
            walk += 1
        end = going
    return n_steps


cdef inline int64_t walk_trees(
    Walker walker, Cells cells, const Tree* trees, int64_t n_trees, int32_t* leaves, Walk* walks
) noexcept nogil:
    cdef Walk* end
    if walker.wide:
        end = start_walks(<const Split64*> NULL, trees, n_trees, walker.n_rows, leaves, walks)
        return finish_walks(<const Split64*> NULL, cells, walker.n_features, walks, end, leaves)
    end = start_walks(<const Split32*> NULL, trees, n_trees, walker.n_rows, leaves, walks)
    return finish_walks(<const Split32*> NULL, cells, walker.n_features, walks, end, leaves)


cdef void plan_walks(Walker walker) noexcept:
    walker.max_trees = N_WALKS // walker.n_rows + 1
    walker.workspace_bytes = walker.max_trees * walker.n_rows * sizeof(Walk)


cdef class DenseRows(Walker):
    """The rows of a C-contiguous array, in the precision of the trees."""

    cdef const unsigned char[:, ::1] X
    cdef Dense cells

    def __init__(self, X, bint avx2):
        Walker.__init__(self, *X.shape, X.itemsize == 8, avx2)
        plan_walks(self)
        self.X = X.view("u1")
        self.cells.values = &self.X[0, 0]

    cdef int64_t walk(
        self, const Tree* trees, int64_t n_trees, int32_t* leaves, void* workspace
    ) noexcept nogil:
        return walk_trees(self, self.cells, trees, n_trees, leaves, <Walk*> workspace)


cdef class SparseRows(Walker):
    """Rows that are 0 but for the given cells, which go into a hash table."""

    cdef vector[int64_t] keys
    cdef vector[double] values
    cdef Sparse cells

    def __init__(
        self,
        shape,
        const int32_t[::1] rows,
        const int32_t[::1] features,
        const double[::1] values,
        bint wide,
        bint avx2,
    ):
        Walker.__init__(self, *shape, wide, avx2)
        plan_walks(self)
        check_cells(self, rows, features, values)
        cdef Hashing hashing = plan_hashing(values.shape[0], self.n_rows * self.n_features)
        cdef int64_t cell, key, slot
        with nogil:
            self.keys.resize(hashing.n_slots, VACANT)
            self.values.resize(hashing.n_slots)
            for cell in range(values.shape[0]):
                key = rows[cell] * self.n_features + features[cell]
                slot = find_slot(hashing, self.keys.data(), key)
                self.keys[slot] = key
                self.values[slot] = values[cell]
        self.cells.hashing = hashing
        self.cells.keys, self.cells.values = self.keys.data(), self.values.data()

    cdef int64_t walk(
        self, const Tree* trees, int64_t n_trees, int32_t* leaves, void* workspace
    ) noexcept nogil:
        return walk_trees(self, self.cells, trees, n_trees, leaves, <Walk*> workspace)
