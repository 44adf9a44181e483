# distutils: language = c++
"""Walking a block of rows together, as a bit set that each split divides with one AND.

A step is a split that some row reaches, however many do. Several trees go down together, a level
at a time and without branches, so that the steps' waits for memory overlap.
"""

from libc.stdint cimport int32_t, int64_t, uint16_t, uint64_t
from libc.string cimport memcpy, memset

from ...common.machine cimport CACHE_LINE, align, call_in_avx2, prefetch, prefetch_ends
from .row_sets cimport MAX_WORDS, Index, LeftSets, Search, finish_searches, start_search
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

    Sides divide(Portable*, uint64_t* rows, const uint64_t* test, uint64_t* rest, int64_t n_words)
    Sides divide(Avx2*, uint64_t* rows, const uint64_t* test, uint64_t* rest, int64_t n_words)
    void add_to_codes(Portable*, const uint64_t* rows, int64_t n_words, uint16_t, uint16_t* codes)
    void add_to_codes(Avx2*, const uint64_t* rows, int64_t n_words, uint16_t, uint16_t* codes)

ctypedef fused Code:
    Portable
    Avx2

cdef enum:
    N_TREES = 16
    # A tree's groups are disjoint and never empty. One more is written and not kept.
    MAX_GROUPS = N_TREES * MAX_ROWS + 1
    # A forest's pure leaves are its first rows of values. Each of these gets a single code.
    N_COMMON = 4
    MAX_CODES = N_COMMON + MAX_ROWS + 1
    # A step's set is fetched this many steps before it is needed.
    STEPS_AHEAD = 16

# The rows that have reached one node. From the top, it has 32 bits for the node, 16 for the rows'
# place in `Job.sets`, and 16 for the tree. So the group of a leaf is negative.
ctypedef int64_t Group

cdef struct Step:
    const uint64_t* left_set
    int32_t left
    int32_t right

# The sets follow it, since their room depends on the block.
cdef struct Workspace:
    uint16_t[MAX_ROWS] code_of_row
    int32_t[N_TREES][MAX_CODES] leaf_of_code
    Group[2][MAX_GROUPS] at_splits
    Group[MAX_GROUPS] at_leaves
    Step[MAX_GROUPS + STEPS_AHEAD] steps
    Search[MAX_GROUPS] searches

cdef struct Job:
    const Index* index
    const Tree* trees
    int64_t n_trees
    int64_t n_rows
    bint wide
    Workspace* space
    uint64_t* sets  # of the groups
    uint64_t* rows_of_code  # (trees, `count_codes`)
    int32_t* leaves
    int64_t n_steps


cdef inline int64_t count_codes(int64_t n_rows) noexcept nogil:
    return MAX_CODES - MAX_ROWS + n_rows


cdef inline Group make_group(int32_t node, int64_t rows, int64_t tree) noexcept nogil:
    return <uint64_t> node << 32 | rows << 16 | tree


cdef inline int64_t node_of(Group group) noexcept nogil:
    return group >> 32


cdef inline int64_t rows_of(Group group) noexcept nogil:
    return <uint16_t> (group >> 16)


cdef inline int64_t tree_of(Group group) noexcept nogil:
    return <uint16_t> group


cdef inline void push(Group group, bint wanted, Group** going, Group** ended) noexcept nogil:
    """If `wanted`, append a group to the list for splits or to that for leaves."""
    going[0][0] = ended[0][0] = group
    going[0] += wanted & (group >= 0)
    ended[0] += wanted & (group < 0)


cdef inline void fetch_set(const Step* step, int64_t n_words) noexcept nogil:
    """The step may be a stale one, past the end of the list."""
    prefetch(step.left_set, 0)
    if n_words > 8:
        prefetch(step.left_set, 8)


cdef inline const Split* find_root(const Split* kind, Tree tree) noexcept nogil:
    return <const Split*> tree.splits + max(tree.root, 0)


cdef inline int64_t descend(
    Code* code, const Split* kind, Job* job, int64_t n_words
) noexcept nogil:
    """Fill `at_leaves`, and return its length. Only the types of `code` and `kind` matter."""
    cdef Workspace* space = job.space
    cdef Index index = job.index[0]
    cdef Group* groups = space.at_splits[0]
    cdef Group* others = space.at_splits[1]
    cdef Group* going = groups
    cdef Group* ended = space.at_leaves
    cdef const Step* step
    cdef uint64_t* sets = job.sets
    cdef uint64_t* rows
    cdef const Split* splits
    cdef const Split* split
    cdef Sides sides
    # The trees that come next are likely to lie about this many splits further on.
    cdef int64_t ahead = find_root(kind, job.trees[job.n_trees - 1]) - find_root(kind, job.trees[0])
    ahead += ahead // (N_TREES - 1)
    cdef int64_t i, n_groups, n_searches, place, tree, n_sets = job.n_trees
    for i in range(job.n_trees):
        memcpy(sets + i * n_words, job.index.all_rows, 8 * n_words)
        push(make_group(job.trees[i].root, i, i), True, &going, &ended)

    while going != groups:
        n_groups = going - groups
        job.n_steps += n_groups
        n_searches = 0
        for i in range(n_groups):
            splits = <const Split*> job.trees[tree_of(groups[i])].splits
            split = splits + node_of(groups[i])
            space.steps[i].left, space.steps[i].right = split.left, split.right
            n_searches += start_search(
                &index, n_words, split.test, split.threshold, &space.steps[i].left_set,
                space.searches + n_searches,
            )
            prefetch_ends(splits, split.left)
            prefetch_ends(splits, split.right)
            prefetch(split, ahead)
        finish_searches(&index, n_words, space.searches, n_searches)
        for i in range(STEPS_AHEAD):
            fetch_set(space.steps + i, n_words)
        going = others
        for i in range(n_groups):
            step, place, tree = space.steps + i, rows_of(groups[i]), tree_of(groups[i])
            fetch_set(step + <int> STEPS_AHEAD, n_words)
            rows = sets + place * n_words
            sides = divide(code, rows, step.left_set, sets + n_sets * n_words, n_words)
            if not sides.left:
                memcpy(rows, sets + n_sets * n_words, 8 * n_words)
                push(make_group(step.right, place, tree), True, &going, &ended)
                continue
            push(make_group(step.left, place, tree), True, &going, &ended)
            push(make_group(step.right, n_sets, tree), sides.right, &going, &ended)
            n_sets += sides.right
        groups, others = others, groups
    return ended - space.at_leaves


cdef inline void read_codes(
    Code* kind, uint64_t* sets, int64_t n_words, int64_t n_codes, uint16_t* codes
) noexcept nogil:
    """Write for each row which of the disjoint `sets` has it. The sets are used up.

    The odd sets hold the rows whose code ends in 1, and uniting neighbours drops that bit.
    """
    cdef uint64_t[MAX_WORDS] odd, either
    cdef const uint64_t* pair
    cdef int64_t code, word
    cdef uint16_t weight = 1
    memset(codes, 0, 64 * n_words * sizeof(uint16_t))
    while n_codes > 1:
        memset(odd, 0, 8 * n_words)
        memset(sets + n_codes * n_words, 0, 8 * n_words)
        n_codes = (n_codes + 1) // 2
        for code in range(n_codes):
            pair = sets + 2 * code * n_words
            for word in range(n_words):
                odd[word] |= pair[n_words + word]
                either[word] = pair[word] | pair[n_words + word]
            for word in range(n_words):
                sets[code * n_words + word] = either[word]
        add_to_codes(kind, odd, n_words, weight, codes)
        weight *= 2


cdef inline void write_leaves(
    Code* kind, Job* job, int64_t n_words, int64_t n_groups
) noexcept nogil:
    """Turn the groups `at_leaves` into a leaf for each row, by way of a short code for each."""
    cdef Workspace* space = job.space
    cdef int64_t[N_TREES] n_codes
    cdef int64_t i, tree, row, word, code, leaf
    cdef int64_t stride = count_codes(job.n_rows) * n_words
    cdef uint64_t common
    cdef uint64_t[MAX_WORDS] both
    cdef uint64_t* rows
    cdef const uint64_t* own
    cdef int32_t* leaves
    cdef const int32_t* leaf_of_code
    for tree in range(job.n_trees):
        n_codes[tree] = N_COMMON
        memset(job.rows_of_code + tree * stride, 0, 8 * N_COMMON * n_words)
    for i in range(n_groups):
        tree, leaf = tree_of(space.at_leaves[i]), ~node_of(space.at_leaves[i])
        common = -<uint64_t> (leaf < N_COMMON)
        code = (leaf & common) | (n_codes[tree] & ~common)
        n_codes[tree] += leaf >= N_COMMON
        space.leaf_of_code[tree][code] = leaf
        rows = job.rows_of_code + tree * stride + code * n_words
        own = job.sets + rows_of(space.at_leaves[i]) * n_words
        for word in range(n_words):
            both[word] = rows[word] & common | own[word]
        for word in range(n_words):
            rows[word] = both[word]
    for tree in range(job.n_trees):
        rows = job.rows_of_code + tree * stride
        read_codes(kind, rows, n_words, n_codes[tree], space.code_of_row)
        leaves, leaf_of_code = job.leaves + tree * job.n_rows, space.leaf_of_code[tree]
        for row in range(job.n_rows):
            leaves[row] = leaf_of_code[space.code_of_row[row]]


cdef inline void walk_words(Code* code, Job* job, int64_t n_words) noexcept nogil:
    cdef int64_t n_groups
    if job.wide:
        n_groups = descend(code, <const Split64*> NULL, job, n_words)
    else:
        n_groups = descend(code, <const Split32*> NULL, job, n_words)
    write_leaves(code, job, n_words, n_groups)


cdef inline void walk_trees(Code* code, Job* job) noexcept nogil:
    """Each width is a constant, so that the loops over words are unrolled."""
    if job.index.n_words == 4:
        walk_words(code, job, 4)
    elif job.index.n_words == 8:
        walk_words(code, job, 8)
    elif job.index.n_words == 12:
        walk_words(code, job, 12)
    else:
        walk_words(code, job, MAX_WORDS)


cdef inline void walk_in_avx2(Job* job) noexcept nogil:
    walk_trees(<Avx2*> NULL, job)


cdef class RowSets(Walker):
    """Rows that are 0 but for the given cells, of which no two are in the same place."""

    cdef LeftSets left_sets
    cdef int64_t n_group_words

    def __init__(self, shape, rows, features, values, bint wide, bint avx2):
        Walker.__init__(self, *shape, wide, avx2)
        check_cells(self, rows, features, values)
        self.left_sets = LeftSets(shape, rows, features, values)
        self.n_group_words = (N_TREES * self.n_rows + 1) * self.left_sets.index.n_words
        cdef int64_t n_words = N_TREES * count_codes(self.n_rows) * self.left_sets.index.n_words
        self.workspace_bytes = sizeof(Workspace) + CACHE_LINE + 8 * (self.n_group_words + n_words)
        self.max_trees = N_TREES

    cdef int64_t walk(
        self, const Tree* trees, int64_t n_trees, int32_t* leaves, void* workspace
    ) noexcept nogil:
        cdef uint64_t* sets = <uint64_t*> align(<Workspace*> workspace + 1)
        cdef Job task = Job(
            &self.left_sets.index, trees, n_trees, self.n_rows, self.wide, <Workspace*> workspace,
            sets, sets + self.n_group_words, leaves, 0,
        )
        cdef Job* job = &task
        if self.avx2:
            call_in_avx2(walk_in_avx2, job)
        else:
            walk_trees(<Portable*> NULL, job)
        return job.n_steps
