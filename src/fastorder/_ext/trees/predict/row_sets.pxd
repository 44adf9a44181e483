from libc.stdint cimport int32_t, int64_t, uint64_t
from libcpp.vector cimport vector

from ...common.hashing cimport Hashing, find_slot
from ..split cimport feature_of, nan_goes_right

cdef enum:
    N_WORDS = 8
    N_SPARE = 2  # copies of the last level, which a search may read past the end

cdef extern from "row_set.h" namespace "fastorder" nogil:
    cdef struct RowSet:
        uint64_t[N_WORDS] words

# A feature's distinct values in rising order, after a first level that stands for "below all".
cdef struct Column:
    double above_zero  # its least positive value, or infinity
    int32_t zero  # which of its levels is 0
    int32_t n_levels
    int32_t[2] first  # where its levels start if NaN goes left, and if it goes right

cdef struct Index:
    Hashing hashing
    const int64_t* features
    const Column* columns  # a vacant slot has the column of zeros
    const double* levels
    const RowSet* sets  # the rows that go left if a level is the last not above the threshold
    RowSet all_rows


cdef class LeftSets:
    cdef Index index
    cdef vector[int64_t] features
    cdef vector[Column] columns
    cdef vector[double] levels
    cdef object memory


cdef inline const RowSet* find_left_set(
    const Index* index, int32_t test, double threshold
) noexcept nogil:
    """The rows that a split sends left."""
    cdef const Column* column = index.columns + find_slot(
        index.hashing, index.features, feature_of(test)
    )
    cdef int64_t level = column.first[nan_goes_right(test)], n_levels = column.n_levels, quarter
    cdef const double* levels = index.levels
    # Indicators and counts are nearly always split between 0 and the next value.
    if (threshold >= 0) & (threshold < column.above_zero):
        return index.sets + level + column.zero
    # Four ways at once, because each round waits for the one before.
    while n_levels > 3:
        quarter = n_levels >> 2
        level += quarter * (
            (levels[level + quarter] <= threshold)
            + (levels[level + 2 * quarter] <= threshold)
            + (levels[level + 3 * quarter] <= threshold)
        )
        n_levels -= 3 * quarter
    level += (levels[level + 1] <= threshold) + (levels[level + 2] <= threshold)
    return index.sets + level
