# distutils: language = c++
"""Draws the features that a joint tree's node may split on.

A sparse column comes as its sorted entries, from a table of the node's entries by column. After a
split, the smaller child builds a table of its own, and the larger takes over its parent's, dropping
the rows that have left from a column when it draws it. So a row is put into at most log2(n) tables,
however deep the tree, and absent features cost nothing.
"""

cimport cython
from libc.stdint cimport uint32_t
from libcpp.algorithm cimport sort

from ...common.random cimport draw
from .node cimport AHEAD, index_of, key_of
from ...common.machine cimport prefetch


cdef int64_t count_shared(uint64_t* state, int64_t a, int64_t b, int64_t n) noexcept nogil:
    """How many items a random `a` out of `n` shares with a given `b`."""
    cdef int64_t few = min(a, b), many = max(a, b), shared = 0, i
    if many == n:
        return few
    for i in range(few):
        shared += <int64_t> draw(state, n - i) < many - shared
    return shared


@cython.final
cdef class Candidates:
    def __cinit__(self, columns, int64_t max_features):
        self.n_features, self.max_features = columns.n_features, max_features
        self.sparse_features = columns.sparse_features
        self.cell_starts, self.cells = columns.cell_starts, columns.cells
        self.dense_order.resize(len(columns.dense_features))
        self.counts.resize(self.sparse_features.shape[0])
        self.touched.resize(self.sparse_features.shape[0] + 1)

    cdef void start_tree(self, const int32_t* rows, const int32_t* slots, uint64_t seed) noexcept:
        """`slots` is the inverse of `rows`. The caller keeps both up to date."""
        cdef size_t column
        self.rows, self.slots, self.state = rows, slots, seed
        for column in range(self.dense_order.size()):
            self.dense_order[column] = column

    cdef int push_table(self, const Node* node) except -1 nogil:
        cdef int64_t slot, row, cell, column, i, n_touched = 0, first_run = self.runs.size()
        cdef int64_t end = node.start + node.size
        cdef int64_t* counts = self.counts.data()
        cdef int32_t* touched = self.touched.data()
        cdef const entry_t* cells
        cdef entry_t* entries
        self.tables.push_back(Table(first_run, self.n_entries))
        if self.cells.shape[0] == 0:
            return 0
        cells = &self.cells[0]
        for slot in range(node.start, end):
            prefetch(&self.cell_starts[0], self.rows[min(slot + AHEAD, end - 1)])
            cell = self.cell_starts[self.rows[min(slot + AHEAD // 4, end - 1)]]
            prefetch(cells, cell)
            prefetch(cells, cell + 8)
            row = self.rows[slot]
            for cell in range(self.cell_starts[row], self.cell_starts[row + 1]):
                column = index_of(cells[cell])
                touched[n_touched] = column
                n_touched += counts[column] == 0
                counts[column] += 1
        self.runs.resize(first_run + n_touched)
        for i in range(n_touched):
            column = touched[i]
            self.runs[first_run + i] = Run(self.n_entries, counts[column], column)
            counts[column], self.n_entries = self.n_entries, self.n_entries + counts[column]
        if self.entries.size() < <size_t> self.n_entries:
            self.entries.resize(self.n_entries)
        entries = self.entries.data()
        for slot in range(node.start, end):
            row = self.rows[slot]
            for cell in range(self.cell_starts[row], self.cell_starts[row + 1]):
                column = index_of(cells[cell])
                entries[counts[column]] = cells[cell] - column + row
                counts[column] += 1
        for i in range(n_touched):
            counts[touched[i]] = 0
        return 0

    cdef void pop_table(self) noexcept nogil:
        self.runs.erase(self.runs.begin() + self.tables.back().first_run, self.runs.end())
        self.n_entries = self.tables.back().first_entry
        self.tables.pop_back()

    cdef void start_node(self, const Node* node) noexcept nogil:
        """Begin to draw `max_features` of all features.

        Those that are neither dense nor in the table are constant, so only their number is drawn.
        """
        self.n_dense_drawn = 0
        self.next_run = self.tables.back().first_run
        cdef int64_t n_listed = self.dense_order.size() + self.runs.size() - self.next_run
        # Two rows can be split in one way only.
        self.n_wanted = 0
        if node.size > 2:
            self.n_wanted = count_shared(&self.state, self.max_features, n_listed, self.n_features)

    cdef bint next(self, const Node* node, Column* column) noexcept nogil:
        """Draw on to a sparse column that is not constant. Return false if no more are wanted.

        The dense columns that were drawn are the first `n_dense_drawn` of `dense_order`.
        """
        cdef int64_t n_dense, n_sparse, pick
        cdef int32_t* order
        cdef Run* run
        while self.n_wanted > 0:
            n_dense = self.dense_order.size() - self.n_dense_drawn
            n_sparse = self.runs.size() - self.next_run
            self.n_wanted -= 1
            pick = draw(&self.state, n_dense + n_sparse)
            if pick < n_dense:
                order = self.dense_order.data() + self.n_dense_drawn
                order[0], order[pick] = order[pick], order[0]
                self.n_dense_drawn += 1
                continue
            run = self.runs.data() + self.next_run
            run[0], run[pick - n_dense] = run[pick - n_dense], run[0]
            self.refresh(node, run)
            column.entries, column.count = self.entries.data() + run.start, run.count
            if is_constant(column, node):
                run[0] = self.runs.back()
                self.runs.pop_back()
                continue
            column.feature = self.sparse_features[run.column]
            self.next_run += 1
            return True
        return False

    cdef bint want_another(self) noexcept nogil:
        """Let `next` draw one more feature. Return false if none is left."""
        cdef int64_t n_listed = self.dense_order.size() + self.runs.size()
        self.n_wanted = self.n_dense_drawn + self.next_run < n_listed
        return self.n_wanted

    cdef void refresh(self, const Node* node, Run* run) noexcept nogil:
        """Drop the rows that have left the node, and sort the others unless they are in order."""
        cdef entry_t* entries = self.entries.data() + run.start
        cdef const int32_t* slots = self.slots
        cdef uint32_t start = node.start, size = node.size, last = 0
        cdef int64_t i, count = 0
        cdef bint falls = False
        cdef entry_t entry
        for i in range(run.count):
            entry = entries[count] = entries[i]
            count += <uint32_t> slots[index_of(entry)] - start < size
            falls |= key_of(entry) < last
            last = key_of(entry)
        run.count = count
        if falls:
            sort(entries, entries + count)


cdef inline bint is_constant(const Column* column, const Node* node) noexcept nogil:
    return column.count == 0 or (
        column.count == node.size
        and key_of(column.entries[0]) == key_of(column.entries[column.count - 1])
    )
