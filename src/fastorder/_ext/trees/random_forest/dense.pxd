"""Searching a node's dense features.

A batch of them is sorted by rank and scored at once in float32, and the cuts near the best are
scored again exactly.
"""

from libc.math cimport isnan
from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t, uint64_t

from ...common.bits cimport lowest_bit
from .grow cimport Choice, Gap, Tally
from .cuts cimport Best, Pass, are_apart, is_beyond_reach, try_cut
from .ranks cimport Key, Prefix, advance_to_gain, partition, ranks_differ, tally_prefix
from .grow_vectors cimport Batch, Member, Search, Vectors

cdef struct Dense:
    # The table. The ranks are in one of the first two, and the other is NULL.
    const uint16_t* short_ranks
    const uint32_t* long_ranks
    const int32_t* column_of
    const int32_t* twin_of
    const int32_t* spans
    const int64_t* level_starts
    const float* levels
    int rank_bits

    const Search* search  # NULL if no key has room for every tag of the sample
    bint has_short_keys
    Batch batch
    Pass passes[32]
    float reached  # the highest estimate of a cut that has been scored exactly


cdef inline float less_slack(float gain) noexcept nogil:
    """The least estimate of a cut that may be as good as one whose estimate is `gain`.

    In the terms of grow_vectors_lanes.h, d is at most l r / W and off by at most 2**-23 l. With W
    under 2**24, the three squares are then off by less than 1.5e-6 l r together, and the other
    roundings add less than 4e-7 to a gain. The slack is over twice the sum.
    """
    return gain - <float> 5e-6


cdef inline void choose_keys(
    Dense* dense, const Vectors* vectors, int64_t heaviest, int64_t weight
) noexcept nogil:
    """Take the shortest keys that serve a sample."""
    cdef int64_t n_keys = (4 * heaviest + 4) << dense.rank_bits
    dense.has_short_keys = n_keys <= 1 << 16 and dense.short_ranks != NULL
    dense.batch.shift = (16 if dense.has_short_keys else 31) - dense.rank_bits
    if weight >= 1 << 24 or n_keys > <int64_t> 1 << 31:
        dense.search = NULL
    elif dense.has_short_keys:
        dense.search = &vectors.short_keys
    else:
        dense.search = &vectors.short_ranks if dense.short_ranks else &vectors.long_ranks


cdef inline void start_batch(Dense* dense, const Member* members, const Best* best) noexcept nogil:
    dense.reached = 0
    dense.batch.members = members
    dense.batch.n_members = best.node.n_rows
    dense.batch.totals = &best.node.weights[0]
    dense.batch.n_columns = 0
    dense.batch.margin = best.min_leaf


cdef inline int64_t find_rank(const Dense* dense, int32_t column, int64_t row) noexcept nogil:
    cdef int64_t cell = row * dense.batch.width + column
    return dense.short_ranks[cell] if dense.short_ranks else dense.long_ranks[cell]


cdef inline const float* find_levels(const Dense* dense, int32_t column) noexcept nogil:
    return dense.levels + dense.level_starts[column]


cdef inline bint column_varies(const Dense* dense, int32_t column) noexcept nogil:
    cdef const Member* members = dense.batch.members
    cdef int64_t i, rank, low, high, n = dense.batch.n_members, width = dense.batch.width
    if dense.spans[column] == 0:
        if dense.short_ranks:
            return ranks_differ(dense.short_ranks + column, width, members, n)
        return ranks_differ(dense.long_ranks + column, width, members, n)
    low = high = find_rank(dense, column, members[0].row)
    for i in range(1, n):
        rank = find_rank(dense, column, members[i].row)
        low, high = min(low, rank), max(high, rank)
        if high - low > dense.spans[column]:
            return True
    cdef const float* levels = find_levels(dense, column)
    return low < high and are_apart(levels[low], levels[high])


cdef inline bint offer_dense(
    Dense* dense, Best* best, int32_t feature, int32_t column, uint32_t index
) noexcept nogil:
    """Put a feature in the batch. False if it is constant."""
    if not column_varies(dense, column):
        return False
    # Two rows can be split in one way only, so the first candidate wins.
    if dense.batch.n_members > 2 or index == 0:
        enqueue(dense, best, Pass(feature, 2 * index, False), column)
        if dense.twin_of[column] >= 0:
            enqueue(dense, best, Pass(feature, 2 * index + 1, True), dense.twin_of[column])
    return True


cdef inline void enqueue(Dense* dense, Best* best, Pass own, int32_t column) noexcept nogil:
    dense.passes[dense.batch.n_columns] = own
    dense.batch.columns[dense.batch.n_columns] = column
    dense.batch.n_columns += 1
    if dense.batch.n_columns == dense.search.n_lanes:
        search_batch(dense, best)


cdef inline void search_batch(Dense* dense, Best* best) noexcept nogil:
    """Search the columns in the batch, and empty it."""
    cdef float top = dense.reached
    cdef int lane
    if dense.batch.n_columns and not is_beyond_reach(best, &dense.passes[0]):
        dense.search.sort_and_estimate(&dense.batch)
        if not dense.batch.stop[0]:
            for lane in range(dense.batch.n_columns):
                top = max(top, dense.batch.top[lane])
            rescore(dense, best, top)
            # The highest estimate can be of no cut, between two values that count as equal.
            if dense.reached < top:
                rescore(dense, best, dense.reached)
    dense.batch.n_columns = 0


cdef inline void rescore(Dense* dense, Best* best, float goal) noexcept nogil:
    """Try each cut of the batch that may be as good as one whose estimate is `goal`."""
    cdef uint64_t lanes = 0
    cdef int lane
    for lane in range(dense.batch.n_columns - 1, -1, -1):
        lanes = 2 * lanes + (dense.batch.top[lane] >= less_slack(goal))
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        if is_beyond_reach(best, &dense.passes[lane]):
            return
        if dense.has_short_keys:
            rescore_lane(dense, best, <const uint16_t*> dense.batch.keys + lane, lane, goal)
        else:
            rescore_lane(dense, best, <const uint32_t*> dense.batch.keys + lane, lane, goal)


cdef inline void rescore_lane(
    Dense* dense, Best* best, const Key* keys, int lane, float goal
) noexcept nogil:
    cdef const Batch* batch = &dense.batch
    cdef Pass* own = &dense.passes[lane]
    cdef int32_t column = dense.column_of[own.feature]
    cdef const float* levels = find_levels(dense, column)
    cdef int64_t i, low, high, stride = batch.stride
    cdef uint32_t shift = batch.shift, flip = 0x8000 if sizeof(Key) == 2 else 0
    cdef Prefix prefix = Prefix(0, 0, 0)
    cdef Tally left
    if dense.twin_of[column] >= 0 and not own.has_nan:
        own.has_nan = isnan(levels[(keys[(batch.n_members - 1) * stride] ^ flip) >> shift])
    while advance_to_gain(
        &prefix, keys, batch.gains + lane, stride, batch.n_members - batch.margin,
        (1u << shift) - 1, less_slack(max(goal, dense.reached)),
    ):
        i = (prefix.n_rows - 1) * stride
        low, high = (keys[i] ^ flip) >> shift, (keys[i + stride] ^ flip) >> shift
        if high - low > dense.spans[column] or are_apart(levels[low], levels[high]):
            tally_prefix(&prefix, &left)
            if try_cut(best, own, &left, Gap(levels + low, levels + high)):
                dense.reached = max(dense.reached, batch.gains[i + lane])


cdef inline void divide_dense(
    const Dense* dense, const Choice* choice, const Member* members, int64_t n, Member* parted
) noexcept nogil:
    """Keeps the order of the rows, so that their ranks are read from front to back."""
    cdef int32_t column = dense.column_of[choice.feature]
    cdef uint32_t rank = choice.gap.low - find_levels(dense, column)
    cdef int64_t width = dense.batch.width, n_left = choice.left.n_rows
    if choice.nan_left:
        column = dense.twin_of[column]
    if dense.short_ranks:
        partition(dense.short_ranks + column, width, rank, members, n, parted, n_left)
    else:
        partition(dense.long_ranks + column, width, rank, members, n, parted, n_left)
