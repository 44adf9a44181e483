"""The best split of a joint tree's node on one sparse feature.

Say that a split moves rows of weight w away from a node of weight W, and that their targets'
weighted deviations from the node's mean add up to D. The squared error then falls by
W |D|^2 / (w (W - w)). That needs the moved rows alone, so rows without an entry are never
visited: the negative values are swept upwards, and the positive ones downwards.
"""

from libc.stdint cimport int64_t, uint32_t, uint64_t

from .node cimport (
    AHEAD, NAN_KEY, ZERO_KEY, Column, Node, entry_t, index_of, key_of, to_key, value_of,
)
from ...common.machine cimport prefetch
from ...common.random cimport draw

cdef extern from "joint_lanes.h" namespace "fastorder" nogil:
    ctypedef struct Lanes:
        pass
    Lanes zero_lanes()
    Lanes load_lanes(const float* values)
    void store_lanes(Lanes lanes, float* values)
    Lanes add_lanes(Lanes first, Lanes second)
    Lanes add_deviation(Lanes sums, float weight, Lanes target, Lanes mean)
    void add_into(float* sums, const float* values)
    void clear_lanes(float* values)
    float squared_norm(Lanes lanes)

cdef enum:
    N_LANES = 16
    N_THRESHOLDS = 1 << 24  # that a random cut may take, between the least and the greatest value

cdef struct Sample:
    const float* targets  # (rows, width)
    const float* weights
    int64_t width  # a multiple of N_LANES
    int64_t min_leaf
    float* mean  # of the present node
    float* sums  # scratch, `width` long
    float* norms  # scratch, as long as the largest node
    uint64_t* random  # for random cuts, or else NULL

# A split. It moves a column's `n_moved` lowest or highest numbers to one side, and perhaps its NaN.
cdef struct Cut:
    double gain
    int64_t n_moved
    int64_t n_nan
    bint moves_left
    bint moves_nan
    uint32_t moved_key  # the threshold lies between these two
    uint32_t kept_key


cdef inline double add_up(
    const Sample* sample, const entry_t* entries, int64_t count, double* norm
) noexcept nogil:
    """Leave the entries' D in `sample.sums` and |D|^2 in `norm`, and return their weight."""
    cdef int64_t width = sample.width, block, i, row
    cdef const float* weights = sample.weights
    cdef const float* targets
    cdef Lanes sums, mean
    cdef double weight = 0
    norm[0] = 0
    for block in range(width // N_LANES):
        sums, weight = zero_lanes(), 0
        mean, targets = load_lanes(sample.mean + block * N_LANES), sample.targets + block * N_LANES
        for i in range(count):
            prefetch(targets, index_of(entries[min(i + AHEAD, count - 1)]) * width)
            row = index_of(entries[i])
            weight += weights[row]
            sums = add_deviation(sums, weights[row], load_lanes(targets + row * width), mean)
        store_lanes(sums, sample.sums + block * N_LANES)
        norm[0] += squared_norm(sums)
    return weight


cdef inline double balance(double moved, double whole) noexcept nogil:
    # When nearly all of the weight moves, D is rounding error, which must not be magnified.
    return moved * max(whole - moved, 1e-7 * whole)


cdef inline bint is_allowed(const Sample* sample, const Node* node, int64_t n_moved) noexcept nogil:
    return sample.min_leaf <= n_moved <= node.size - sample.min_leaf


cdef inline bint sweep(
    const Sample* sample, const Node* node, const entry_t* entries, int64_t count,
    uint32_t last_kept_key, double weight, Cut cut, Cut* best,
) noexcept nogil:
    """Try moving each number of entries, from `entries` up or down, and say if one is the best.

    `cut` gives the direction. If it moves the NaN, `weight` and `sample.sums` are theirs.
    """
    cdef int64_t step = 1 if cut.moves_left else -1, width = sample.width, block, i, row
    cdef int64_t n_before = cut.n_nan if cut.moves_nan else 0, chosen = -1
    cdef const float* weights = sample.weights
    cdef const float* targets
    cdef float* norms = sample.norms
    cdef Lanes sums, mean
    cdef double gain = best.gain, whole = node.weight, divisor
    for block in range(width // N_LANES):
        sums = load_lanes(sample.sums + block * N_LANES) if cut.moves_nan else zero_lanes()
        mean, targets = load_lanes(sample.mean + block * N_LANES), sample.targets + block * N_LANES
        for i in range(count):
            prefetch(targets, index_of(entries[min(i + AHEAD, count - 1) * step]) * width)
            row = index_of(entries[i * step])
            sums = add_deviation(sums, weights[row], load_lanes(targets + row * width), mean)
            norms[i] = squared_norm(sums) + norms[i] if block else squared_norm(sums)
    for i in range(count):
        weight += weights[index_of(entries[i * step])]
        divisor = balance(weight, whole)
        if (
            norms[i] > gain * divisor
            and (i + 1 == count or key_of(entries[i * step]) != key_of(entries[(i + 1) * step]))
            and is_allowed(sample, node, n_before + i + 1)
        ):
            gain, chosen = norms[i] / divisor, i
    if chosen < 0:
        return False
    cut.gain, cut.n_moved, cut.moved_key = gain, chosen + 1, key_of(entries[chosen * step])
    cut.kept_key = key_of(entries[(chosen + 1) * step]) if chosen + 1 < count else last_kept_key
    best[0] = cut
    return True


cdef inline bint try_whole(
    const Sample* sample, const Node* node, const entry_t* entries, int64_t count, double* weight,
    Cut cut, Cut* best,
) noexcept nogil:
    """Try the `cut` that moves all of these entries, and say if it is the best."""
    cdef double norm
    weight[0] = add_up(sample, entries, count, &norm)
    cut.gain = norm / balance(weight[0], node.weight)
    if cut.gain > best.gain and is_allowed(sample, node, count):
        best[0] = cut
        return True
    return False


cdef inline float draw_threshold(const Sample* sample, double low, double high) noexcept nogil:
    """A number drawn evenly from `low` up to, but not including, `high`."""
    cdef double share = <double> draw(sample.random, N_THRESHOLDS) / N_THRESHOLDS
    cdef float threshold = low + share * (high - low)
    return threshold if threshold < high else low  # rounding may have reached `high`


cdef inline bint try_random(
    const Sample* sample, const Node* node, const Column* column, Cut cut, Cut* best
) noexcept nogil:
    """Try one threshold, drawn evenly from the range of the node's numbers. NaN is not moved."""
    cdef const entry_t* entries = column.entries
    cdef int64_t n_numbers = column.count - cut.n_nan, n_low = 0
    if n_numbers == 0:
        return False
    cdef double low = value_of(key_of(entries[0])), high = value_of(key_of(entries[n_numbers - 1]))
    cdef bint has_zeros = column.count < node.size
    if has_zeros:
        low, high = min(low, 0), max(high, 0)
    if low == high:
        return False
    cdef double weight
    cdef float threshold = draw_threshold(sample, low, high)
    while n_low < n_numbers and value_of(key_of(entries[n_low])) <= threshold:
        n_low += 1
    cut.moves_nan = False
    cut.moves_left = threshold < 0 if has_zeros else 2 * n_low <= n_numbers
    cut.n_moved = n_low if cut.moves_left else n_numbers - n_low
    cut.moved_key = cut.kept_key = to_key(threshold)
    entries += 0 if cut.moves_left else n_low
    return try_whole(sample, node, entries, cut.n_moved, &weight, cut, best)


cdef inline bint improve(
    const Sample* sample, const Node* node, const Column* column, Cut* best
) noexcept nogil:
    """Replace `best` by the best split on a column that is not constant, if that gains more."""
    cdef const entry_t* entries = column.entries
    cdef int64_t n_numbers = column.count, n_up = 0, n_down = 0
    cdef uint32_t key = key_of(entries[0]), last_kept_key = ZERO_KEY
    cdef double nan_weight = 0, weight
    cdef bint improved = False
    cdef int with_nan
    cdef Cut cut = Cut(0, 0, 0, False, False, NAN_KEY, NAN_KEY)

    if key == key_of(entries[column.count - 1]) and key != NAN_KEY:
        cut.n_moved, cut.moves_left = column.count, key < ZERO_KEY
        cut.moved_key, cut.kept_key = key, ZERO_KEY
        return try_whole(sample, node, entries, column.count, &weight, cut, best)

    while n_numbers and key_of(entries[n_numbers - 1]) == NAN_KEY:
        n_numbers -= 1
    cut.n_nan = column.count - n_numbers
    if cut.n_nan:
        cut.moves_nan = True
        improved = try_whole(sample, node, entries + n_numbers, cut.n_nan, &nan_weight, cut, best)
    if sample.random != NULL:
        return try_random(sample, node, column, cut, best) or improved

    if column.count == node.size:
        # No row has an implicit 0, so the highest number stays.
        n_up, last_kept_key = n_numbers - 1, key_of(entries[n_numbers - 1])
        while n_up and key_of(entries[n_up - 1]) == last_kept_key:
            n_up -= 1
    else:
        while n_up < n_numbers and key_of(entries[n_up]) < ZERO_KEY:
            n_up += 1
        n_down = n_numbers - n_up
    for with_nan in range(2 if cut.n_nan else 1):
        cut.moves_nan, weight = with_nan, with_nan * nan_weight
        if n_up:
            cut.moves_left = True
            improved |= sweep(sample, node, entries, n_up, last_kept_key, weight, cut, best)
        if n_down:
            cut.moves_left = False
            improved |= sweep(
                sample, node, entries + n_numbers - 1, n_down, ZERO_KEY, weight, cut, best
            )
    return improved
