# distutils: language = c++
"""For a block of rows, the set that goes left at every threshold of every feature.

Time and memory depend on the cells that are not 0, and not on the number of features.
"""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport uint8_t
from libc.string cimport memcpy, memset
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


cdef inline void flip(uint64_t* rows, int64_t row) noexcept nogil:
    rows[row >> 6] ^= <uint64_t> 1 << (row & 63)


cdef inline void unite(
    uint64_t* target, const uint64_t* rows, const uint64_t* others, int64_t n_words
) noexcept nogil:
    cdef int64_t word
    for word in range(n_words):
        target[word] = rows[word] | others[word]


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
    Run run, Column* column, const Index* index, double* levels, uint64_t* sets
) noexcept nogil:
    cdef int64_t i, n = run.n_cells - run.n_nans, level = column.first[1]
    cdef int64_t n_words = index.n_words, n_bytes = 8 * n_words
    cdef uint64_t[MAX_WORDS] below, zeros
    cdef bint has_zeros = False
    memset(below, 0, n_bytes)
    memcpy(zeros, index.all_rows, n_bytes)
    for i in range(run.n_cells):
        flip(zeros, run.cells[i].row)
    memcpy(sets + level * n_words, below, n_bytes)
    for i in range(n + 1):
        if not has_zeros and (i == n or run.cells[i].value >= 0):
            has_zeros = True
            unite(below, below, zeros, n_words)
            level += 1
            levels[level], column.zero = 0, level - column.first[1]
            memcpy(sets + level * n_words, below, n_bytes)
        if i < n:
            flip(below, run.cells[i].row)
            level += level == column.first[1] or run.cells[i].value != levels[level]
            levels[level] = run.cells[i].value
            if i + 1 == n or run.cells[i + 1].value != levels[level]:
                memcpy(sets + level * n_words, below, n_bytes)
    for i in range(level + 1, level + 1 + N_SPARE):
        levels[i] = levels[level]
        memcpy(sets + i * n_words, below, n_bytes)
    i = column.first[1] + column.zero
    column.above_zero = levels[i + 1] if i < level else INFINITY
    if run.n_nans:
        memset(below, 0, n_bytes)
        for i in range(n, run.n_cells):
            flip(below, run.cells[i].row)
        for i in range(column.n_levels + N_SPARE):
            level = column.first[1] + i
            levels[column.first[0] + i] = levels[level]
            unite(sets + (column.first[0] + i) * n_words, sets + level * n_words, below, n_words)


cdef void write_buckets(Column* column, const double* levels, uint16_t* buckets) noexcept nogil:
    """Divide the column's range evenly, but for a few values at each end, which may be far out."""
    cdef int64_t level, bucket, n_levels = column.n_levels, margin = (n_levels + 120) // 128
    cdef double low = levels[1 + margin], high = levels[n_levels - 1 - margin]
    column.origin, column.scale = low, BUCKETS_PER_LEVEL * n_levels / (high - low)
    if not (abs(column.origin) < INFINITY and column.scale < INFINITY):
        column.origin = column.scale = 0
    for level in range(1, n_levels):
        buckets[find_bucket(column, levels[level]) + 1] = level
    for bucket in range(BUCKETS_PER_LEVEL * n_levels + 1):
        buckets[bucket + 1] = max(buckets[bucket], buckets[bucket + 1])


cdef class LeftSets:
    """The `index` of rows that are 0 but for the given cells, which lie within `shape`."""

    def __init__(
        self, shape, const int32_t[::1] rows, const int32_t[::1] features, const double[::1] values
    ):
        cdef int64_t n_rows = shape[0], n_cells = values.shape[0], n_levels = 0
        if n_cells > 2**26:
            raise ValueError("a block must have at most 2**26 cells")
        cdef Index* index = &self.index
        index.n_words = ((n_rows - 1) // (64 * VECTOR_WORDS) + 1) * VECTOR_WORDS
        index.hashing = plan_hashing(n_cells, shape[1])
        cdef int64_t cell, slot, i, first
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
            self.buckets.resize(BUCKETS_PER_LEVEL * n_levels)
            self.columns.resize(index.hashing.n_slots)

        self.memory = np.empty(CACHE_LINE + 8 * n_levels * index.n_words, np.uint8)
        cdef uint8_t[::1] memory = self.memory
        cdef uint64_t* sets = <uint64_t*> align(&memory[0])
        with nogil:
            for i in range(n_rows):
                flip(index.all_rows, i)
            for i in range(<int64_t> runs.size()):
                write_levels(runs[i], &columns[i], index, self.levels.data(), sets)
                first = columns[i].first[1]
                write_buckets(
                    &columns[i], &self.levels[first], &self.buckets[BUCKETS_PER_LEVEL * first]
                )
            for slot in range(index.hashing.n_slots):
                self.columns[slot] = columns[run_of_slot[slot]]
        index.features, index.columns = self.features.data(), self.columns.data()
        index.levels, index.buckets, index.sets = self.levels.data(), self.buckets.data(), sets
