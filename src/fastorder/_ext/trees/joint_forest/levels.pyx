"""Numbers the values of a dense column in rising order, so that a node can put them into bins.

Each distinct value is a level of its own. If there are more values than levels, each level takes
the same number of neighbouring values. So no outlier or skew can crowd the others into one bin.
"""

from libc.stdint cimport int64_t, uint32_t

from .node cimport MAX_LEVELS, NAN_KEY, NAN_LEVEL, entry_t, index_of, key_of, level_t

MOST_LEVELS = MAX_LEVELS


def number_levels(
    const entry_t[:, ::1] entries, level_t[:, ::1] levels, uint32_t[:, :, ::1] bounds
):
    """From each column's sorted entries, write its rows' levels and each level's range of keys.

    `bounds` must have room for `MOST_LEVELS` levels, or for one a row.
    """
    cdef int64_t column
    with nogil:
        for column in range(entries.shape[0]):
            number_column(
                &entries[column, 0], entries.shape[1], &levels[column, 0], &bounds[column, 0, 0]
            )


cdef void number_column(
    const entry_t* entries, int64_t count, level_t* levels, uint32_t* bounds
) noexcept nogil:
    cdef int64_t i, n_values = 1, level = 0, filled = 0
    cdef uint32_t key
    while count and key_of(entries[count - 1]) == NAN_KEY:
        count -= 1
        levels[index_of(entries[count])] = NAN_LEVEL
    for i in range(1, count):
        n_values += key_of(entries[i]) != key_of(entries[i - 1])

    # The value of rank r gets the level r * n_levels // n_values, and `filled` is the remainder.
    cdef int64_t n_levels = min(n_values, <int64_t> MAX_LEVELS)
    bounds[0] = key_of(entries[0])
    for i in range(count):
        key = key_of(entries[i])
        if i and key != key_of(entries[i - 1]):
            filled += n_levels
        if filled >= n_values:
            filled -= n_values
            level += 1
            bounds[2 * level] = key
        bounds[2 * level + 1] = key
        levels[index_of(entries[i])] = level
