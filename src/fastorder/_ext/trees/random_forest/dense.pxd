"""Searching a node's dense features.

A batch of them is sorted by rank and scored at once in float32, and the cuts near the best are
scored again exactly.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from ...common.bits cimport lowest_bit
from .grow cimport Choice, Gap, Tally
from .cuts cimport Best, Pass, are_apart, is_beyond_reach, try_cut
from .ranks cimport (
    Key,
    Neighbours,
    Prefix,
    Ranks,
    advance_to_gain,
    partition,
    ranks_differ,
    read_rank,
    tally_prefix,
)
from .sparse cimport Compressed, look_up
from .grow_vectors cimport Batch, Member, Search, Vectors

cdef enum:
    # A batch has fewer lanes where it would take more cells than this, down to the fewest.
    BATCH_CELLS = 1 << 19
    FEWEST_LANES = 8

# Two ranks in a column, which belongs to a feature.
cdef struct Cut:
    int32_t feature
    int32_t column
    uint32_t low
    uint32_t high

cdef struct Dense:
    # The table, whose ranks are in `batch`. X is `cells`, or `by_row` if that is NULL.
    const uint8_t* cells
    int64_t strides[2]
    Compressed by_row
    const int32_t* column_of
    const int32_t* twin_of
    const int32_t* spans
    const uint32_t* highest
    int rank_bits

    const Search* search  # NULL if no key has room for every tag of the sample
    bint has_short_keys
    int64_t n_cells  # that a batch may fill
    int n_lanes  # of the node's batches
    Batch batch
    Pass passes[32]
    float reached  # the highest estimate of a cut that has been scored exactly
    uint32_t cut  # the highest rank that the best cut of the batches sends left

    # For each rank that the node has in the column `indexed`, a row that has it.
    int32_t* row_of_rank
    int32_t indexed


cdef inline float less_slack(float gain) noexcept nogil:
    """The least estimate of a cut that may be as good as one whose estimate is `gain`.

    In the terms of grow_vectors_lanes.h, d is at most l r / W and off by at most 2**-23 l. With W
    under 2**24, the three squares are then off by less than 1.5e-6 l r together, and the other
    roundings add less than 4e-7 to a gain. The slack is over twice the sum.
    """
    return gain - <float> 5e-6


cdef inline int64_t count_cells(int64_t n_members) noexcept nogil:
    """The room in `keys` and `gains` that the batches of a sample may fill."""
    return max(<int64_t> BATCH_CELLS, FEWEST_LANES * (n_members + 1))


cdef inline void choose_keys(
    Dense* dense, const Vectors* vectors, int64_t heaviest, int64_t weight
) noexcept nogil:
    """Take the shortest keys that serve a sample."""
    cdef int64_t n_keys = (4 * heaviest + 4) << dense.rank_bits
    dense.has_short_keys = n_keys <= 1 << 16 and dense.batch.cell_bits == 16
    dense.batch.shift = (16 if dense.has_short_keys else 31) - dense.rank_bits
    if weight >= 1 << 24 or n_keys > <int64_t> 1 << 31:
        dense.search = NULL
    elif dense.has_short_keys:
        dense.search = &vectors.short_keys
    else:
        dense.search = &vectors.short_ranks if dense.batch.cell_bits == 16 else &vectors.long_ranks


cdef inline void start_batch(Dense* dense, const Member* members, const Best* best) noexcept nogil:
    dense.reached, dense.indexed = 0, -1
    dense.batch.members = members
    dense.batch.n_members = best.node.n_rows
    dense.batch.totals = &best.node.weights[0]
    dense.batch.n_columns = 0
    dense.batch.margin = best.min_leaf
    dense.n_lanes = dense.search.n_lanes if dense.search != NULL else 0
    while dense.n_lanes * (dense.batch.n_members + 1) > dense.n_cells:
        dense.n_lanes //= 2


cdef inline Ranks find_ranks(const Dense* dense, int64_t column) noexcept nogil:
    cdef int64_t bit = column * dense.batch.cell_bits
    return Ranks(
        dense.batch.ranks + (bit >> 3), dense.batch.row_bytes, bit & 7,
        dense.batch.rank_mask << (bit & 7),
    )


cdef inline const float* find_value(
    const Dense* dense, int32_t row, int32_t feature
) noexcept nogil:
    if dense.cells == NULL:
        return look_up(&dense.by_row, row, feature)
    return <const float*> (dense.cells + row * dense.strides[0] + feature * dense.strides[1])


cdef inline bint values_are_apart(Dense* dense, Cut cut) noexcept nogil:
    """For two ranks that the node has. The table keeps no values, so they are read in X."""
    cdef Ranks ranks = find_ranks(dense, cut.column)
    cdef const Member* members = dense.batch.members
    cdef int32_t* row_of_rank = dense.row_of_rank
    cdef int64_t i
    if dense.indexed != cut.column:
        dense.indexed = cut.column
        for i in range(dense.batch.n_members):
            row_of_rank[read_rank(ranks, members[i].row)] = members[i].row
    return are_apart(
        find_value(dense, row_of_rank[cut.low], cut.feature)[0],
        find_value(dense, row_of_rank[cut.high], cut.feature)[0],
    )


cdef inline bint column_varies(Dense* dense, int32_t feature, int32_t column) noexcept nogil:
    cdef const Member* members = dense.batch.members
    cdef Ranks ranks = find_ranks(dense, column)
    cdef int64_t i, rank, low, high, n = dense.batch.n_members
    if dense.spans[column] == 0:
        return ranks_differ(ranks, members, n)
    low = high = read_rank(ranks, members[0].row)
    for i in range(1, n):
        rank = read_rank(ranks, members[i].row)
        low, high = min(low, rank), max(high, rank)
        if high - low > dense.spans[column]:
            return True
    return low < high and values_are_apart(dense, Cut(feature, column, low, high))


cdef inline bint offer_dense(
    Dense* dense, Best* best, int32_t feature, int32_t column, uint32_t index
) noexcept nogil:
    """Put a feature in the batch. False if it is constant."""
    if not column_varies(dense, feature, column):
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
    if dense.batch.n_columns == dense.n_lanes:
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
    cdef Cut cut = Cut(own.feature, batch.columns[lane], 0, 0)
    cdef int64_t i, turn, stride = batch.stride
    cdef uint32_t shift = batch.shift, flip = 0x8000 if sizeof(Key) == 2 else 0
    cdef Prefix prefix = Prefix(0, 0, 0)
    cdef Tally left
    if dense.twin_of[column] >= 0 and not own.has_nan:
        i = (batch.n_members - 1) * stride
        own.has_nan = (keys[i] ^ flip) >> shift == dense.highest[column]
    while advance_to_gain(
        &prefix, keys, batch.gains + lane, stride, batch.n_members - batch.margin,
        (1u << shift) - 1, less_slack(max(goal, dense.reached)),
    ):
        i = (prefix.n_rows - 1) * stride
        cut.low, cut.high = (keys[i] ^ flip) >> shift, (keys[i + stride] ^ flip) >> shift
        if cut.low == 0:  # scikit-learn never tries NaN alone on the left
            continue
        if <int32_t> (cut.high - cut.low) > dense.spans[column] or values_are_apart(dense, cut):
            tally_prefix(&prefix, &left)
            turn = best.turn
            if try_cut(best, own, &left, Gap(NULL, NULL)):
                dense.reached = max(dense.reached, batch.gains[i + lane])
            if best.turn != turn:
                dense.cut = cut.low


cdef inline void divide_dense(Dense* dense, Choice* choice, Member* parted) noexcept nogil:
    """Copy the node's rows to `parted`, those that go left first, and fill in the choice's gap.

    The rows keep their order, so that their ranks are read from front to back.
    """
    cdef const Member* member = dense.batch.members
    cdef int32_t column = dense.column_of[choice.feature]
    cdef Ranks ranks = find_ranks(dense, dense.twin_of[column] if choice.nan_left else column)
    if dense.search == NULL:  # the cut was found by its values
        while find_value(dense, member.row, choice.feature) != choice.gap.low:
            member += 1
        dense.cut = read_rank(ranks, member.row)
    cdef Neighbours rows = partition(
        ranks, dense.cut, dense.batch.members, dense.batch.n_members, parted, choice.left.n_rows
    )
    choice.gap = Gap(
        find_value(dense, rows.low, choice.feature), find_value(dense, rows.high, choice.feature)
    )
