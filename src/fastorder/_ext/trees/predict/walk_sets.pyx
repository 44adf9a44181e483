# distutils: language = c++
"""Walking up to 512 rows together, as a bit set that each split divides with one AND.

A step is a split that some row reaches, however many do. Several trees go down together, a level
at a time and without branches, so that the steps' waits for memory overlap.
"""

from libc.stdint cimport int32_t, int64_t, uint16_t, uint64_t
from libc.string cimport memset

from ...common.machine cimport call_in_avx2, prefetch, prefetch_ends
from .row_sets cimport N_WORDS, Index, LeftSets, RowSet, find_left_set
from ..split cimport Split, Split32, Split64
from .walk cimport MAX_ROWS, Tree, Walker, check_cells

cdef extern from "row_set.h" namespace "fastorder" nogil:
    cdef struct Portable:
        pass

    cdef struct Avx2:
        pass

    cdef struct Sides:
        bint left
        bint right

    Sides divide(Portable*, RowSet* rows, const RowSet* test, RowSet* rest)
    Sides divide(Avx2*, RowSet* rows, const RowSet* test, RowSet* rest)
    void add_to_codes(Portable*, const RowSet* rows, uint16_t weight, uint16_t* codes)
    void add_to_codes(Avx2*, const RowSet* rows, uint16_t weight, uint16_t* codes)

ctypedef fused Code:
    Portable
    Avx2

cdef enum:
    N_TREES = 8
    # A tree's groups are disjoint and never empty. One more is written and not kept.
    MAX_GROUPS = N_TREES * MAX_ROWS + 1
    # A forest's pure leaves are its first rows of values. Each of these gets a single code.
    N_COMMON = 4
    MAX_CODES = N_COMMON + MAX_ROWS + 1

# The rows that have reached one node.
cdef struct Group:
    int32_t node
    uint16_t rows  # in `Workspace.sets`
    uint16_t tree

cdef struct Step:
    const RowSet* left_set
    int32_t left
    int32_t right

cdef struct Workspace:
    RowSet[MAX_GROUPS] sets
    RowSet[N_TREES][MAX_CODES] rows_of_code
    uint16_t[MAX_ROWS] code_of_row
    int32_t[N_TREES][MAX_CODES] leaf_of_code
    Group[2][MAX_GROUPS] at_splits
    Group[MAX_GROUPS] at_leaves
    Step[MAX_GROUPS] steps

cdef struct Job:
    const Index* index
    const Tree* trees
    int64_t n_trees
    int64_t n_rows
    bint wide
    Workspace* space
    int32_t* leaves
    int64_t n_steps


cdef inline void push(Group group, bint wanted, Group** going, Group** ended) noexcept nogil:
    """If `wanted`, append a group to the list for splits or to that for leaves."""
    going[0][0] = ended[0][0] = group
    going[0] += wanted & (group.node >= 0)
    ended[0] += wanted & (group.node < 0)


cdef inline const Split* find_root(const Split* kind, Tree tree) noexcept nogil:
    return <const Split*> tree.splits + max(tree.root, 0)


cdef inline int64_t descend(Code* code, const Split* kind, Job* job) noexcept nogil:
    """Fill `at_leaves`, and return its length. Only the types of `code` and `kind` matter."""
    cdef Workspace* space = job.space
    cdef Index index = job.index[0]
    cdef Group* groups = space.at_splits[0]
    cdef Group* others = space.at_splits[1]
    cdef Group* going = groups
    cdef Group* ended = space.at_leaves
    cdef Group group
    cdef const Split* splits
    cdef const Split* split
    cdef Sides sides
    # The trees that come next are likely to lie about this many splits further on.
    cdef int64_t ahead = find_root(kind, job.trees[job.n_trees - 1]) - find_root(kind, job.trees[0])
    ahead += ahead // (N_TREES - 1)
    cdef int64_t i, n_groups, n_sets = job.n_trees
    for i in range(job.n_trees):
        space.sets[i] = index.all_rows
        push(Group(job.trees[i].root, i, i), True, &going, &ended)

    while going != groups:
        n_groups = going - groups
        job.n_steps += n_groups
        for i in range(n_groups):
            splits = <const Split*> job.trees[groups[i].tree].splits
            split = splits + groups[i].node
            space.steps[i] = Step(
                find_left_set(&index, split.test, split.threshold), split.left, split.right
            )
            prefetch(space.steps[i].left_set, 0)
            prefetch_ends(splits, split.left)
            prefetch_ends(splits, split.right)
            prefetch(split, ahead)
        going = others
        for i in range(n_groups):
            group = groups[i]
            sides = divide(
                code, &space.sets[group.rows], space.steps[i].left_set, &space.sets[n_sets]
            )
            if not sides.left:
                space.sets[group.rows] = space.sets[n_sets]
                push(Group(space.steps[i].right, group.rows, group.tree), True, &going, &ended)
                continue
            push(Group(space.steps[i].left, group.rows, group.tree), True, &going, &ended)
            push(Group(space.steps[i].right, n_sets, group.tree), sides.right, &going, &ended)
            n_sets += sides.right
        groups, others = others, groups
    return ended - space.at_leaves


cdef inline void read_codes(
    Code* kind, RowSet* sets, int64_t n_codes, uint16_t* codes
) noexcept nogil:
    """Write for each row which of the disjoint `sets` has it. The sets are used up.

    The odd sets hold the rows whose code ends in 1, and uniting neighbours drops that bit.
    """
    cdef RowSet odd
    cdef int64_t code, word
    cdef uint16_t weight = 1
    memset(codes, 0, MAX_ROWS * sizeof(uint16_t))
    while n_codes > 1:
        memset(&odd, 0, sizeof(RowSet))
        memset(sets + n_codes, 0, sizeof(RowSet))
        n_codes = (n_codes + 1) // 2
        for code in range(n_codes):
            for word in range(N_WORDS):
                odd.words[word] |= sets[2 * code + 1].words[word]
                sets[code].words[word] = sets[2 * code].words[word] | sets[2 * code + 1].words[word]
        add_to_codes(kind, &odd, weight, codes)
        weight *= 2


cdef inline void write_leaves(Code* kind, Job* job, int64_t n_groups) noexcept nogil:
    """Turn the groups `at_leaves` into a leaf for each row, by way of a short code for each."""
    cdef Workspace* space = job.space
    cdef int64_t[N_TREES] n_codes
    cdef int64_t i, tree, row, word, code, leaf
    cdef uint64_t common
    cdef RowSet* rows
    cdef int32_t* leaves
    cdef const int32_t* leaf_of_code
    for tree in range(job.n_trees):
        n_codes[tree] = N_COMMON
        memset(space.rows_of_code[tree], 0, N_COMMON * sizeof(RowSet))
    for i in range(n_groups):
        tree, leaf = space.at_leaves[i].tree, ~space.at_leaves[i].node
        common = -<uint64_t> (leaf < N_COMMON)
        code = (leaf & common) | (n_codes[tree] & ~common)
        n_codes[tree] += leaf >= N_COMMON
        space.leaf_of_code[tree][code] = leaf
        rows = &space.rows_of_code[tree][code]
        for word in range(N_WORDS):
            rows.words[word] &= common
            rows.words[word] |= space.sets[space.at_leaves[i].rows].words[word]
    for tree in range(job.n_trees):
        read_codes(kind, space.rows_of_code[tree], n_codes[tree], space.code_of_row)
        leaves, leaf_of_code = job.leaves + tree * job.n_rows, space.leaf_of_code[tree]
        for row in range(job.n_rows):
            leaves[row] = leaf_of_code[space.code_of_row[row]]


cdef inline void walk_trees(Code* code, Job* job) noexcept nogil:
    if job.wide:
        write_leaves(code, job, descend(code, <const Split64*> NULL, job))
    else:
        write_leaves(code, job, descend(code, <const Split32*> NULL, job))


cdef inline void walk_in_avx2(Job* job) noexcept nogil:
    walk_trees(<Avx2*> NULL, job)


cdef class RowSets(Walker):
    """Rows that are 0 but for the given cells, of which no two are in the same place."""

    cdef LeftSets left_sets

    def __init__(self, shape, rows, features, values, bint wide, bint avx2):
        Walker.__init__(self, *shape, wide, avx2)
        self.max_trees, self.workspace_bytes = N_TREES, sizeof(Workspace)
        check_cells(self, rows, features, values)
        self.left_sets = LeftSets(shape, rows, features, values)

    cdef int64_t walk(
        self, const Tree* trees, int64_t n_trees, int32_t* leaves, void* workspace
    ) noexcept nogil:
        cdef Job task = Job(
            &self.left_sets.index, trees, n_trees, self.n_rows, self.wide, <Workspace*> workspace,
            leaves, 0
        )
        cdef Job* job = &task
        if self.avx2:
            call_in_avx2(walk_in_avx2, job)
        else:
            walk_trees(<Portable*> NULL, job)
        return job.n_steps
