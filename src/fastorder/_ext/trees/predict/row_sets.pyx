# distutils: language = c++
"""For a block of rows, the set that goes left at every threshold of every feature.

Time and memory depend on the cells that are not 0, and not on the number of features.
"""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport uint8_t
from libc.string cimport memset
from libcpp.algorithm cimport sort

from ...common.hashing cimport VACANT, plan_hashing
from ...common.machine cimport CACHE_LINE, align

cdef struct Cell:
    double value
    int64_t row

# Cells that are sorted by value, of which the last `n_nans` are NaN.
cdef struct Run:
    Cell* cells
    int64_t n_cells
    int64_t n_nans


cdef inline void flip(RowSet* rows, int64_t row) noexcept nogil:
    rows.words[row >> 6] ^= <uint64_t> 1 << (row & 63)


cdef inline void unite(RowSet* rows, const RowSet* others) noexcept nogil:
    cdef int word
    for word in range(N_WORDS):
        rows.words[word] |= others.words[word]


cdef inline bint is_less(Cell a, Cell b) noexcept nogil:
    return a.value < b.value


cdef int64_t sort_run(Run* run) noexcept nogil:
    """Sort a column's cells, and return its number of levels."""
    cdef Cell* cells = run.cells
    cdef int64_t i, n = run.n_cells, n_levels = 2
    cdef bint rising = True
    for i in range(run.n_cells - 1, -1, -1):
        if cells[i].value != cells[i].value:
            n -= 1
            cells[i], cells[n] = cells[n], cells[i]
    run.n_nans = run.n_cells - n
    for i in range(1, n):
        rising &= cells[i - 1].value <= cells[i].value
    if not rising:
        sort(cells, cells + n, &is_less)
    for i in range(n):
        n_levels += cells[i].value != 0 and (i == 0 or cells[i].value != cells[i - 1].value)
    return n_levels


cdef void write_levels(
    Run run, Column* column, const RowSet* all_rows, double* levels, RowSet* sets
) noexcept nogil:
    cdef int64_t i, n = run.n_cells - run.n_nans, level = column.first[1]
    cdef RowSet below, zeros = all_rows[0]
    cdef bint has_zeros = False
    memset(&below, 0, sizeof(RowSet))
    for i in range(run.n_cells):
        flip(&zeros, run.cells[i].row)
    sets[level] = below
    for i in range(n + 1):
        if not has_zeros and (i == n or run.cells[i].value >= 0):
            has_zeros = True
            unite(&below, &zeros)
            level += 1
            levels[level], sets[level] = 0, below
            column.zero = level - column.first[1]
        if i < n:
            flip(&below, run.cells[i].row)
            level += level == column.first[1] or run.cells[i].value != levels[level]
            levels[level], sets[level] = run.cells[i].value, below
    for i in range(1, N_SPARE + 1):
        levels[level + i], sets[level + i] = levels[level], below
    i = column.first[1] + column.zero
    column.above_zero = levels[i + 1] if i < level else INFINITY
    if run.n_nans:
        memset(&below, 0, sizeof(RowSet))
        for i in range(n, run.n_cells):
            flip(&below, run.cells[i].row)
        for i in range(column.n_levels + N_SPARE):
            levels[column.first[0] + i] = levels[column.first[1] + i]
            sets[column.first[0] + i] = sets[column.first[1] + i]
            unite(sets + column.first[0] + i, &below)


cdef class LeftSets:
    """The `index` of rows that are 0 but for the given cells, which lie within `shape`."""

    def __init__(
        self, shape, const int32_t[::1] rows, const int32_t[::1] features, const double[::1] values
    ):
        cdef int64_t n_rows = shape[0], n_cells = values.shape[0], n_levels = 0
        if n_cells > 2**26:
            raise ValueError("a block must have at most 2**26 cells")
        cdef Index* index = &self.index
        index.hashing = plan_hashing(n_cells, shape[1])
        cdef int64_t cell, slot, i
        cdef vector[Cell] cells = vector[Cell](n_cells)
        # Run 0 stays empty: it is the column of zeros.
        cdef vector[Run] runs = vector[Run](1)
        cdef vector[Column] columns
        cdef vector[int32_t] run_of_slot = vector[int32_t](index.hashing.n_slots)
        cdef vector[int32_t] run_of_cell = vector[int32_t](n_cells)
        cdef Cell* free = cells.data()
        cdef Run* run
        with nogil:
            self.features.resize(index.hashing.n_slots, VACANT)
            for cell in range(n_cells):
                slot = find_slot(index.hashing, self.features.data(), features[cell])
                if self.features[slot] == VACANT:
                    self.features[slot], run_of_slot[slot] = features[cell], runs.size()
                    runs.push_back(Run(NULL, 0, 0))
                run_of_cell[cell] = run_of_slot[slot]
                runs[run_of_slot[slot]].n_cells += 1
            for i in range(<int64_t> runs.size()):
                runs[i].cells = free
                free += runs[i].n_cells
                runs[i].n_cells = 0
            for cell in range(n_cells):
                run = &runs[run_of_cell[cell]]
                run.cells[run.n_cells] = Cell(values[cell], rows[cell])
                run.n_cells += 1

            columns.resize(runs.size())
            for i in range(<int64_t> runs.size()):
                columns[i].n_levels = sort_run(&runs[i])
                columns[i].first[1] = n_levels
                n_levels += (columns[i].n_levels + N_SPARE) * (runs[i].n_nans > 0)
                columns[i].first[0] = n_levels
                n_levels += columns[i].n_levels + N_SPARE
            self.levels.resize(n_levels)
            self.columns.resize(index.hashing.n_slots)

        self.memory = np.empty(CACHE_LINE + n_levels * sizeof(RowSet), np.uint8)
        cdef uint8_t[::1] memory = self.memory
        cdef RowSet* sets = <RowSet*> align(&memory[0])
        with nogil:
            for i in range(n_rows):
                flip(&index.all_rows, i)
            for i in range(<int64_t> runs.size()):
                write_levels(runs[i], &columns[i], &index.all_rows, self.levels.data(), sets)
            for slot in range(index.hashing.n_slots):
                self.columns[slot] = columns[run_of_slot[slot]]
        index.features, index.columns = self.features.data(), self.columns.data()
        index.levels, index.sets = self.levels.data(), sets
