# distutils: language = c++
"""Growing trees on any features. A node is a run of a list of rows.

Dense features are searched in batches. For sparse ones, the sum of a node's entries is kept up to
date as rows leave it. That shows which are constant, and rules out most of the others unseen.
`_learners/random_forest/columns.py` describes the table.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t, uintptr_t
from libc.string cimport memset
from libcpp.algorithm cimport sort

from .draws cimport Draws, foresee, next_feature, settle
from .grow cimport MAX_STATES, Choice, Grower, Node, Sample, Tally, total_weight
from .bound cimport Bound, bound_score, start_bound
from .cuts cimport (
    DENSE,
    NEAR_ZERO,
    ONE_VALUE,
    Best,
    Entry,
    comes_before,
    entries_vary,
    start_best,
    try_entries,
)
from .dense cimport (
    Dense,
    choose_keys,
    count_cells,
    divide_dense,
    find_value,
    offer_dense,
    search_batch,
    start_batch,
)
from .ranks cimport Prefix, add_tag, tally_prefix
from .sparse cimport (
    Compressed,
    Sparse,
    Sums,
    add_rows,
    collect_sparse,
    divide_sparse,
    sum_afresh,
)
from .grow_vectors cimport Member, split_score
from ...common.machine cimport prefetch

cdef enum:
    N_TIERS = 3

# A sparse candidate, and a score that none of its cuts exceeds.
cdef struct Hope:
    double score
    int32_t feature
    uint32_t index


@cython.final
cdef class RowGrower(Grower):
    cdef Dense dense
    cdef Sparse sparse
    cdef const uint8_t* traits
    cdef bint has_sparse

    cdef int64_t n_sampled, heaviest
    cdef Member* sampled  # with a tag that lacks the state
    cdef int32_t* sample_places
    # A node is in the list of its level. A dense split copies it to the same run of the other.
    cdef Member* lists[2]
    cdef uint32_t* tags  # of each row of X
    cdef Entry* entries
    # A node hands its sums to its left child, which comes next. But if that is small, the right
    # one keeps them while the left uses the next tier.
    cdef Sums tiers[N_TIERS]

    cdef Best best
    cdef Bound bound
    cdef Hope* hopes
    cdef int64_t n_hopes

    def __init__(self, table, path, stop):
        super().__init__(table.n_rows, len(table.column_of), path, stop)
        self.has_sparse = len(table.twin_of) < len(table.column_of)
        self.traits = <const uint8_t*> self.hold(table.traits, np.uint8)
        self.sparse.by_column = self.hold_compressed(table.by_column)
        self.sparse.by_row = self.hold_compressed(table.by_row)
        self.dense.column_of = <const int32_t*> self.hold(table.column_of, np.int32)
        self.dense.twin_of = <const int32_t*> self.hold(table.twin_of, np.int32)
        self.dense.spans = <const int32_t*> self.hold(table.spans, np.int32)
        self.dense.highest = <const uint32_t*> self.hold(table.highest, np.uint32)
        if isinstance(table.values, np.ndarray):
            self.buffers.append(table.values)
            self.dense.cells = <const uint8_t*> <uintptr_t> table.values.ctypes.data
            self.dense.strides[0], self.dense.strides[1] = table.values.strides
        else:
            self.dense.by_row = self.hold_compressed(table.values)
        self.dense.rank_bits = int(table.highest.max(initial=1)).bit_length()
        self.dense.batch.ranks = <const uint8_t*> self.hold(table.ranks, np.uint8)
        self.dense.batch.row_bytes, self.dense.batch.cell_bits = table.row_bytes, table.cell_bits
        self.dense.batch.rank_mask = (<uint32_t> 1 << self.dense.rank_bits) - 1
        self.dense.batch.stop = self.sparse.stop = self.stop

    cdef const void* hold(self, array, dtype) except? NULL:
        """The contents of an array, for as long as the grower lasts."""
        cdef const uint8_t[::1] contents = np.ascontiguousarray(array, dtype).view(np.uint8)
        self.buffers.append(contents)
        return &contents[0] if contents.shape[0] else <const uint8_t*> NULL

    cdef Compressed hold_compressed(self, matrix):
        return Compressed(
            <const int64_t*> self.hold(matrix.starts, np.int64),
            <const int32_t*> self.hold(matrix.indices, np.int32),
            <const float*> self.hold(matrix.values, np.float32),
        )

    cdef int prepare(self, int64_t n_rows, int64_t weight) except -1:
        if weight >= 2**30:
            raise ValueError("the total weight must be under 2**30")
        self.best.min_leaf, self.best.fused = self.min_leaf, self.fused
        cdef uint64_t[::1] sums
        cdef int64_t n_cells = count_cells(n_rows) if self.dense.batch.row_bytes else 0
        self.sampled = <Member*> self.allocate(sizeof(Member) * n_rows)
        self.sample_places = <int32_t*> self.allocate(4 * n_rows)
        self.lists[0] = <Member*> self.allocate(sizeof(Member) * n_rows)
        self.lists[1] = <Member*> self.allocate(sizeof(Member) * n_rows)
        self.tags = <uint32_t*> self.allocate(4 * self.n_rows)
        self.sparse.places = <int32_t*> self.allocate(4 * self.n_rows)
        self.entries = <Entry*> self.allocate(sizeof(Entry) * (n_rows + 1))
        self.dense.batch.keys = self.allocate(4 * n_cells)
        self.dense.batch.gains = <float*> self.allocate(4 * n_cells)
        self.dense.row_of_rank = <int32_t*> self.allocate(4 * (self.n_rows + 1))
        self.hopes = <Hope*> self.allocate(sizeof(Hope) * self.draws.max_features)
        for tier in range(N_TIERS):
            sums = np.zeros(self.draws.n_features, np.uint64)
            self.buffers.append(sums)
            self.tiers[tier] = Sums(&sums[0], NULL, 0)
        return 0

    cdef void load_sample(self, const Sample* sample) noexcept nogil:
        cdef int64_t place, n_sampled = 0
        cdef int32_t weight, heaviest = 0, total = 0
        for place in range(sample.n_rows):
            weight = sample.weights[place]
            self.sampled[n_sampled] = Member(sample.rows[place], <uint32_t> weight << 2)
            self.sample_places[n_sampled] = place
            n_sampled += weight > 0
            heaviest, total = max(heaviest, weight), total + weight
        self.n_sampled, self.heaviest = n_sampled, heaviest
        if self.has_sparse:
            memset(self.sparse.places, -1, 4 * self.n_rows)
        self.dense.n_cells = count_cells(n_sampled)
        choose_keys(&self.dense, self.vectors, heaviest, total)

    cdef void load_target(self, const uint8_t* states, Tally* root) noexcept nogil:
        cdef Member* members = self.lists[0]
        cdef Prefix sums = Prefix(self.n_sampled, 0, 0)
        cdef uint32_t state
        cdef int64_t i
        for i in range(N_TIERS):
            sum_afresh(&self.sparse, &self.tiers[i], NULL, 0)
        for i in range(sums.n_rows):
            state = states[self.sample_places[i]]
            members[i] = Member(self.sampled[i].row, self.sampled[i].tag | state)
            add_tag(&sums, members[i].tag)
        tally_prefix(&sums, root)
        if self.has_sparse or self.dense.search == NULL:
            for i in range(sums.n_rows):
                self.tags[members[i].row], self.sparse.places[members[i].row] = members[i].tag, i

    cdef bint choose(self, Node* node, Choice* choice) noexcept nogil:
        start_best(&self.best, &node.tally)
        start_batch(&self.dense, self.lists[node.level] + node.start, &self.best)
        if self.has_sparse or self.dense.search == NULL:
            self.search_any(node)
        else:
            self.search_dense()
        if self.best.turn < 0 or self.stop[0]:
            return False
        choice[0] = self.best.choice
        if self.traits[choice.feature] & DENSE:
            divide_dense(&self.dense, choice, self.lists[1 - node.level] + node.start)
        return True

    cdef inline void search_dense(self) noexcept nogil:
        cdef Draws* draws = &self.draws
        cdef int32_t feature
        cdef bint varies
        while (feature := next_feature(draws)) >= 0 and not self.stop[0]:
            varies = offer_dense(&self.dense, &self.best, feature, feature, draws.n_candidates)
            settle(draws, varies)
        search_batch(&self.dense, &self.best)

    cdef void search_any(self, const Node* node) noexcept nogil:
        cdef Sums* tier = &self.tiers[node.tier]
        if self.has_sparse and tier.members != self.dense.batch.members:
            sum_afresh(&self.sparse, tier, self.dense.batch.members, node.tally.n_rows)
        start_bound(&self.bound, &node.tally)
        self.n_hopes = 0

        cdef Draws* draws = &self.draws
        cdef const uint64_t* sums = tier.of_feature
        cdef const int32_t* soon
        cdef int32_t feature, column
        cdef bint varies
        while (feature := next_feature(draws)) >= 0 and not self.stop[0]:
            prefetch(foresee(draws, 8), 0)
            soon = foresee(draws, 2)
            if draws.features + draws.n_features - soon > 2:
                prefetch(sums, soon[0])
                prefetch(sums, soon[1])
                prefetch(sums, soon[2])
            if not self.traits[feature] & DENSE:
                varies = self.offer_sparse(node, feature, sums[feature], draws.n_candidates)
            elif self.dense.search == NULL:
                varies = self.try_all_cuts(node, feature, draws.n_candidates)
            else:
                column = self.dense.column_of[feature]
                varies = offer_dense(&self.dense, &self.best, feature, column, draws.n_candidates)
            settle(draws, varies)
        search_batch(&self.dense, &self.best)
        self.search_hopes(node)

    cdef inline bint offer_sparse(
        self, const Node* node, int32_t feature, uint64_t sums, uint32_t index
    ) noexcept nogil:
        """Put a feature among the hopes, or try it at once. False if it is constant."""
        cdef const int64_t* starts = self.sparse.by_column.starts + feature
        if self.bound.weight >= 1 << 16 and self.heaviest * (starts[1] - starts[0]) >= 1 << 16:
            return self.try_all_cuts(node, feature, index)
        if sums == 0:
            return False
        cdef Tally entries
        cdef int state
        for state in range(MAX_STATES):
            entries.weights[state] = sums >> 16 * state & 0xffff
        cdef uint8_t traits = self.traits[feature]
        if traits & NEAR_ZERO:
            return self.try_all_cuts(node, feature, index)
        if total_weight(&entries) == self.bound.weight:
            return not traits & ONE_VALUE and self.try_all_cuts(node, feature, index)
        cdef double score
        if traits & ONE_VALUE:
            # Which side is the left changes no bit of a score, or if it is fused the last two.
            score = split_score(entries.weights, node.tally.weights, self.fused)
            score *= 1 - 1e-15 * self.fused
        else:
            score = bound_score(&self.bound, &entries)
        self.hopes[self.n_hopes] = Hope(score, feature, index)
        self.n_hopes += 1
        prefetch(starts, 0)
        return True

    cdef inline void search_hopes(self, const Node* node) noexcept nogil:
        """Try the highest hope, and then each other that is not ruled out."""
        cdef double highest = -INFINITY
        cdef int64_t k, first = 0
        for k in range(self.n_hopes):
            first = k if self.hopes[k].score > highest else first
            highest = max(highest, self.hopes[k].score)
        if self.n_hopes:
            self.try_hope(node, &self.hopes[first])
        for k in range(self.n_hopes):
            if self.hopes[k].score >= self.best.score and k != first:
                self.try_hope(node, &self.hopes[k])

    cdef inline void try_hope(self, const Node* node, const Hope* hope) noexcept nogil:
        cdef double score = min(hope.score, 0)
        if not self.stop[0] and (
            score > self.best.score
            or (score == self.best.score and 2 * hope.index < self.best.turn >> 31)
        ):
            self.try_all_cuts(node, hope.feature, hope.index)

    cdef bint try_all_cuts(self, const Node* node, int32_t feature, uint32_t index) noexcept nogil:
        """Try the cuts of a feature one by one. False if it is constant."""
        cdef int64_t n_entries = self.collect(node, feature)
        if not entries_vary(self.entries, n_entries, node.tally.n_rows):
            return False
        try_entries(&self.best, feature, index, self.entries, n_entries, self.tags)
        return True

    cdef inline int64_t collect(self, const Node* node, int32_t feature) noexcept nogil:
        """Put a feature's entries in the node into `entries`, sorted, and return their number."""
        cdef const Member* rows = self.lists[node.level]
        if not self.traits[feature] & DENSE:
            return collect_sparse(&self.sparse, rows, node, feature, self.entries)
        cdef int32_t k, row
        for k in range(node.tally.n_rows):
            row = rows[node.start + k].row
            self.entries[k] = Entry(find_value(&self.dense, row, feature), row)
        sort(self.entries, self.entries + node.tally.n_rows, comes_before)
        return node.tally.n_rows

    cdef void divide(
        self, const Node* node, const Choice* choice, Node* left, Node* right
    ) noexcept nogil:
        cdef bint is_dense = self.traits[choice.feature] & DENSE != 0
        cdef int32_t level = node.level ^ is_dense
        cdef Member* parted = self.lists[level] + node.start
        cdef int64_t i, n = node.tally.n_rows, n_left = choice.left.n_rows
        if not is_dense:  # `choose` has parted the rows of a dense feature
            divide_sparse(&self.sparse, self.lists[level], node, choice, self.entries)
        if left != NULL:
            left.level = level
        if right != NULL:
            right.level = level
            right.start += n_left
        if not self.has_sparse:
            return

        if is_dense:
            for i in range(n):
                self.sparse.places[parted[i].row] = node.start + i
        cdef Sums* tier = &self.tiers[node.tier]
        if left == NULL or (right != NULL and 3 * n_left < n and node.tier + 1 < N_TIERS):
            add_rows(&self.sparse, tier, parted, n_left, -1)
            tier[0] = Sums(tier.of_feature, parted + n_left, n - n_left)
            if left != NULL:
                left.tier += 1
        else:
            add_rows(&self.sparse, tier, parted + n_left, n - n_left, -1)
            tier[0] = Sums(tier.of_feature, parted, n_left)
