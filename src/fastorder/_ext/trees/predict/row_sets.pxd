from libc.stdint cimport int32_t, int64_t, uint16_t, uint64_t
from libc.string cimport memcpy
from libcpp.vector cimport vector

from ...common.hashing cimport Hashing, find_slot
from ...common.machine cimport prefetch
from ..split cimport feature_of, nan_goes_right
from .walk cimport MAX_ROWS

cdef enum:
    # A set of rows has a multiple of this many words.
    VECTOR_WORDS = 4
    MAX_WORDS = MAX_ROWS // 64
    N_SPARE = 2  # copies of the last level, which a search may read past the end
    BUCKETS_PER_LEVEL = 4

# A feature's distinct values in rising order, after a first level that stands for "below all".
cdef struct Column:
    double above_zero  # its least positive value, or infinity
    int32_t zero  # which of its levels is 0
    int32_t n_levels
    int32_t[2] first  # where its levels start if NaN goes left, and if it goes right
    float origin  # this and the next give a value's bucket
    float scale

cdef struct Index:
    Hashing hashing
    const int64_t* features
    const Column* columns  # a vacant slot has the column of zeros
    const double* levels
    # For each of a column's buckets and one more, the last level that is in a lower bucket.
    const uint16_t* buckets
    const uint64_t* sets  # the rows that go left if a level is the last not above the threshold
    int64_t n_words
    uint64_t[MAX_WORDS] all_rows

# A threshold on its way to the rows that it sends left.
cdef struct Search:
    double threshold
    const uint16_t* bucket
    int64_t level
    const uint64_t** result


cdef class LeftSets:
    cdef Index index
    cdef vector[int64_t] features
    cdef vector[Column] columns
    cdef vector[double] levels
    cdef vector[uint16_t] buckets
    cdef object memory


cdef inline int64_t find_bucket(const Column* column, double value) noexcept nogil:
    """It never falls as the value rises, however that is rounded. NaN is in the first."""
    cdef double place = (value - column.origin) * column.scale
    cdef double last = BUCKETS_PER_LEVEL * column.n_levels
    place = place if place > 0 else 0
    return <int64_t> (place if place < last else last)


cdef inline uint64_t to_bits(double value) noexcept nogil:
    """They rise from 0 to infinity, and are higher still for any other value."""
    cdef uint64_t bits
    memcpy(&bits, &value, 8)
    return bits


cdef inline bint start_search(
    const Index* index, int64_t n_words, int32_t test, double threshold, const uint64_t** result,
    Search* search,
) noexcept nogil:
    """Find the rows that a split sends left, or else write a `search` for them and return True."""
    cdef const Column* column = index.columns + find_slot(
        index.hashing, index.features, feature_of(test)
    )
    cdef int64_t level = column.first[nan_goes_right(test)]
    # Indicators and counts are nearly always split between 0 and the next value.
    if to_bits(threshold) < to_bits(column.above_zero):
        result[0] = index.sets + (level + column.zero) * n_words
        return False
    cdef int64_t bucket = BUCKETS_PER_LEVEL * <int64_t> column.first[1]
    search[0] = Search(
        threshold, index.buckets + bucket + find_bucket(column, threshold), level, result
    )
    prefetch(search.bucket, 0)
    return True


cdef inline void finish_searches(
    const Index* index, int64_t n_words, Search* searches, int64_t n
) noexcept nogil:
    """All take each step in turn, so that their waits for memory overlap."""
    cdef const double* levels = index.levels
    cdef int64_t i, level, n_levels, quarter, n_open = 0
    cdef double threshold
    cdef Search search
    # Most buckets have no level, which ends the search.
    for i in range(n):
        search = searches[i]
        search.level += search.bucket[0]
        search.result[0] = index.sets + search.level * n_words
        searches[n_open] = search
        n_open += search.bucket[1] != search.bucket[0]
    for i in range(n_open):
        prefetch(levels, searches[i].level + 1)
    for i in range(n_open):
        level, threshold = searches[i].level, searches[i].threshold
        n_levels = searches[i].bucket[1] - searches[i].bucket[0] + 1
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
        searches[i].result[0] = index.sets + level * n_words
