# distutils: language = c++
"""Walking rows one by one, but many at a time.

A single walk waits for memory at every split, and mispredicts its branch. Here hundreds of
walks take a step each in turn, without a branch, so that their waits overlap.
"""

from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector

from .hashing cimport VACANT, Hashing, find_slot, plan_hashing
from .machine cimport prefetch
from .split cimport Split, Split32, Split64, feature_of, nan_goes_right
from .walk cimport Tree, Walker, check_cells

cdef enum:
    N_WALKS = 512

cdef struct Walk:
    const void* splits
    int64_t row_start  # row * n_features
    int32_t node
    int32_t place  # in `leaves`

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


cdef inline bint goes_right(const Split* split, Cells cells, int64_t key) noexcept nogil:
    cdef double value
    if Cells is Sparse:
        value = cells.values[find_slot(cells.hashing, cells.keys, key)]
    elif Split is Split32:
        value = (<const float*> cells.values)[key]
    else:
        value = (<const double*> cells.values)[key]
    if value != value:
        return nan_goes_right(split.test)
    return not value <= split.threshold


cdef inline int64_t finish_walks(
    const Split* kind, Cells cells, Walk* walks, int64_t n_walks, int32_t* leaves
) noexcept nogil:
    """Take every walk to its leaf, and return the steps. Only the type of `kind` matters."""
    cdef int64_t i, n_going, n_steps = 0
    cdef int32_t node, right
    cdef const Split* splits
    cdef const Split* split
    cdef Walk walk
    while n_walks:
        n_steps += n_walks
        n_going = 0
        for i in range(n_walks):
            walk = walks[i]
            splits = <const Split*> walk.splits
            split = splits + walk.node
            right = goes_right(split, cells, walk.row_start + feature_of(split.test))
            node = split.left ^ ((split.left ^ split.right) & -right)
            prefetch(splits + max(node, 0))
            leaves[walk.place] = ~node
            walks[n_going] = walk
            walks[n_going].node = node
            n_going += node >= 0
        n_walks = n_going
    return n_steps


cdef inline int64_t walk_trees(
    Walker walker, Cells cells, const Tree* trees, int64_t n_trees, int32_t* leaves, Walk* walks
) noexcept nogil:
    cdef int64_t tree, row, n_walks = 0
    cdef int32_t place = 0
    for tree in range(n_trees):
        for row in range(walker.n_rows):
            leaves[place] = ~trees[tree].root
            walks[n_walks] = Walk(
                trees[tree].splits, row * walker.n_features, trees[tree].root, place
            )
            n_walks += trees[tree].root >= 0
            place += 1
    if walker.wide:
        return finish_walks(<const Split64*> NULL, cells, walks, n_walks, leaves)
    return finish_walks(<const Split32*> NULL, cells, walks, n_walks, leaves)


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
