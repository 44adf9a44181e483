# distutils: language = c++
"""The best split of a joint tree's node on dense columns, from histograms and without sorting.

A column's levels in the node, from the lowest to the highest, are cut into `N_BINS` equal ranges,
and a split is tried between each two. The bins narrow as the nodes do, so any two levels can be
parted in the end. Only the bins that hold a row are read, so a small node pays for no empty ones.
`sweep.pxd` derives the gain of a split.
"""

cimport cython
from libc.string cimport memcpy

from ...common.bits cimport lowest_bit
from ...common.machine cimport align, call_in_avx2, has_avx2, prefetch
from .node cimport MAX_LEVELS, NAN_KEY, NAN_LEVEL, ZERO_KEY, to_key, value_of
from .sweep cimport (
    N_LANES, Lanes, add_deviation, add_into, add_lanes, balance, clear_lanes, draw_threshold,
    load_lanes, squared_norm, store_lanes, zero_lanes,
)

cdef enum:
    NAN_BIN = N_BINS
    ONE = 1 << 15  # a column's scale is its bins for each level, times this
    ROWS_AHEAD = 8  # how many rows before its turn a row's levels are fetched


cdef inline level_t bin_of(level_t level, level_t lowest, uint16_t scale) noexcept nogil:
    """`(level - lowest) * scale // ONE`, as the high half of a product, which vectors have."""
    cdef uint16_t doubled = 2 * (level - lowest)
    cdef level_t bin = <uint32_t> doubled * <uint32_t> scale >> 16
    return <level_t> NAN_BIN if level < 0 else bin


cdef inline Rows join(Rows first, Rows second) noexcept nogil:
    return Rows(first.weight + second.weight, first.count + second.count)


cdef void run(Job* job) noexcept nogil:
    job.improved = (<Histograms> job.histograms).try_columns(job)


@cython.final
cdef class Histograms:
    """The owner sets `sample` before any other use. AVX2 gives the same splits as `portable`."""

    def __cinit__(self, columns, int64_t width, bint portable):
        self.use_avx2 = has_avx2() and not portable
        self.levels, self.bounds = columns.levels, columns.bounds
        cdef int64_t n_columns = self.levels.shape[1]
        cdef int64_t n_rows = self.levels.shape[0] if n_columns else 0
        self.right_rows.resize(n_rows)
        self.gathered.resize(n_rows * min(n_columns, <int64_t> GROUP))
        self.single_rows.resize(n_rows)
        self.deviation_memory.resize(n_rows * width + N_LANES)
        self.deviations = <float*> align(self.deviation_memory.data())
        self.sum_memory.resize((N_BINS + 2) * N_LANES)
        self.sums = <float*> align(self.sum_memory.data())

    cdef void start_node(self) noexcept nogil:
        self.has_varied = False

    cdef bint improve(
        self, const Node* node, const int32_t* rows, const int32_t* columns, int64_t n_columns,
        Cut* best,
    ) noexcept nogil:
        """Replace `best` by the best split on these columns, and say so, if that gains more."""
        cdef Job job = Job(<PyObject*> self, node, rows, columns, n_columns, best, False)
        cdef Job* pointer = &job
        self.gather(rows, node.size, columns, n_columns)
        if self.use_avx2:
            call_in_avx2(run, pointer)
        else:
            run(pointer)
        return job.improved

    cdef int64_t divide(
        self, const Node* node, int32_t* rows, const Cut* cut, int64_t split
    ) except -1 nogil:
        """Put the rows that the best split sends left first, and return their number.

        If the cut has no threshold yet, the `split` gets a gap.
        """
        cdef const level_t* levels = &self.levels[0, self.column]
        cdef int64_t stride = self.levels.shape[1], size = node.size, i, n_left = 0, n_right = 0
        cdef int32_t* right_rows = self.right_rows.data()
        cdef int32_t row
        cdef level_t level, below = 0, above = MAX_LEVELS  # the nearest levels on the two sides
        cdef level_t nan_level = 0 if cut.moves_nan else MAX_LEVELS
        cdef bint goes_left
        for i in range(size):
            prefetch(levels, rows[min(i + 4 * ROWS_AHEAD, size - 1)] * stride)
            row = rows[i]
            level = levels[row * stride]
            level = nan_level if level < 0 else level
            goes_left = level <= self.last_left
            rows[n_left] = right_rows[n_right] = row
            n_left += goes_left
            n_right += not goes_left
            below = max(below, <level_t> (level * goes_left))
            above = min(above, <level_t> (level + MAX_LEVELS * goes_left))
        memcpy(rows + n_left, right_rows, n_right * sizeof(int32_t))
        if cut.moved_key == NAN_KEY and above < MAX_LEVELS:
            self.gaps.push_back(
                Gap(split, &self.bounds[self.column, below, 1], &self.bounds[self.column, above, 0])
            )
        return n_left

    cdef void gather(
        self, const int32_t* rows, int64_t size, const int32_t* columns, int64_t n_columns
    ) noexcept nogil:
        """Copy the node's levels, column after column, reading each row only once."""
        cdef const level_t* levels = &self.levels[0, 0]
        cdef int64_t stride = self.levels.shape[1], i, position
        cdef const level_t* row
        cdef const level_t* later_row
        cdef level_t* gathered = self.gathered.data()
        for i in range(size):
            row = levels + rows[i] * stride
            later_row = levels + rows[min(i + ROWS_AHEAD, size - 1)] * stride
            for position in range(n_columns):
                prefetch(later_row, columns[position])
                gathered[position * size + i] = row[columns[position]]

    cdef void find_deviations(self, const int32_t* rows, int64_t size) noexcept nogil:
        cdef const Sample* sample = self.sample
        cdef int64_t block, i
        cdef const float* targets
        cdef Lanes mean, target
        cdef float weight
        for block in range(sample.width // N_LANES):
            mean = load_lanes(sample.mean + block * N_LANES)
            targets = sample.targets + block * N_LANES
            for i in range(size):
                weight = sample.weights[rows[i]]
                target = load_lanes(targets + rows[i] * sample.width)
                store_lanes(
                    add_deviation(zero_lanes(), weight, target, mean),
                    self.deviations + (block * size + i) * N_LANES,
                )
                self.single_rows[i] = Rows(weight, 1)

    cdef int64_t draw_cut(
        self, int64_t column, int64_t lowest, int64_t highest, uint32_t* key
    ) noexcept nogil:
        """Draw a threshold's `key` evenly from the levels' range. Return the last level below it.

        A threshold inside a level moves to the end of one.
        """
        cdef const uint32_t* bounds = &self.bounds[column, 0, 0]
        cdef double low = value_of(bounds[2 * lowest]), high = value_of(bounds[2 * highest + 1])
        cdef float threshold = draw_threshold(self.sample, low, high)
        cdef uint32_t drawn = to_key(threshold) if threshold else ZERO_KEY  # -0 has no level
        cdef int64_t half, count = highest - lowest
        while count > 1:
            half = count // 2
            lowest += half * (bounds[2 * (lowest + half)] <= drawn)
            count -= half
        key[0] = drawn
        if not bounds[2 * lowest + 1] <= drawn < bounds[2 * lowest + 2]:
            key[0] = bounds[2 * lowest + 1]
        return lowest

    cdef Binning put_into_bins(self, int64_t column, level_t* levels, int64_t size) noexcept nogil:
        """Overwrite a node's `levels` in one column with their bins."""
        cdef level_t lowest = MAX_LEVELS, highest = NAN_LEVEL, signs = 0
        cdef uint32_t key = NAN_KEY
        cdef uint16_t scale = ONE
        cdef int64_t i
        for i in range(size):
            lowest = min(lowest, <level_t> (levels[i] & 0x7FFF))  # which makes NaN the highest
            highest = max(highest, levels[i])
            signs |= levels[i]
        if highest == NAN_LEVEL or (lowest == highest and signs >= 0):
            return Binning(False, lowest, highest, scale, key)

        if self.sample.random != NULL and lowest < highest:
            lowest = self.draw_cut(column, lowest, highest, &key)
            for i in range(size):
                levels[i] = <level_t> NAN_BIN if levels[i] < 0 else levels[i] > lowest
        else:
            scale = min(N_BINS * ONE // (highest - lowest + 1), <int> ONE)
            for i in range(size):
                levels[i] = bin_of(levels[i], lowest, scale)
        return Binning(True, lowest, highest, scale, key)

    cdef bint try_columns(self, const Job* job) noexcept nogil:
        cdef int64_t size = job.node.size, position, last_bin
        cdef level_t* gathered = self.gathered.data()
        cdef Binning binnings[GROUP]
        cdef Binning binning
        cdef bint improved = False
        for position in range(job.n_columns):
            binnings[position] = self.put_into_bins(
                job.columns[position], gathered + position * size, size
            )
        for position in range(job.n_columns):
            binning = binnings[position]
            if not binning.varies:
                continue
            if not self.has_varied:
                self.find_deviations(job.rows, size)
                self.has_varied = True
            last_bin = self.try_bins(job.node, gathered + position * size, job.best)
            if last_bin < 0:
                continue
            improved = True
            self.column = job.columns[position]
            if last_bin == NAN_BIN:
                self.last_left = binning.highest
                binning.key = NAN_KEY
            else:
                self.last_left = binning.lowest + ((last_bin + 1) * ONE - 1) // binning.scale
            job.best.moved_key = job.best.kept_key = binning.key
        return improved

    cdef int64_t try_bins(self, const Node* node, const level_t* bins, Cut* best) noexcept nogil:
        """Try a split after each bin. Return the best one's last bin on the left, or -1 if none is
        better than `best`. `NAN_BIN` stands for the split of all numbers from the NaN.
        """
        cdef float norms[2][N_BINS]  # of the blocks so far, by the side of the NaN and the bin
        cdef float norm
        cdef Rows left, moved, nan_rows = Rows(0, 0)
        cdef Lanes sums, nan_sums = zero_lanes()
        cdef int64_t n_blocks = self.sample.width // N_LANES, block, bin, chosen = -1
        cdef uint64_t occupied
        cdef bint has_nan
        cdef int nan_left
        cdef float* histogram = self.sums
        cdef Rows* binned = self.binned
        cdef double gain = best.gain, whole = node.weight, divisor
        cdef double least = self.sample.min_leaf, most = node.size - self.sample.min_leaf
        for block in range(n_blocks):
            occupied = self.fill(bins, node.size, block)
            has_nan = occupied >> NAN_BIN
            if has_nan:
                occupied ^= <uint64_t> 1 << NAN_BIN
                nan_sums, nan_rows = load_lanes(histogram + NAN_BIN * N_LANES), binned[NAN_BIN]
                clear_lanes(histogram + NAN_BIN * N_LANES)
                binned[NAN_BIN] = Rows(0, 0)
            sums, left = zero_lanes(), Rows(0, 0)
            while occupied:
                bin = lowest_bit(occupied)
                occupied &= occupied - 1
                sums = add_lanes(sums, load_lanes(histogram + bin * N_LANES))
                left = join(left, binned[bin])
                clear_lanes(histogram + bin * N_LANES)
                binned[bin] = Rows(0, 0)
                for nan_left in range(2):
                    if nan_left and not has_nan:
                        break
                    norm = squared_norm(add_lanes(sums, nan_sums) if nan_left else sums)
                    if block:
                        norm += norms[nan_left][bin]
                    if block + 1 < n_blocks:
                        norms[nan_left][bin] = norm
                        continue
                    moved = join(left, nan_rows) if nan_left else left
                    divisor = balance(moved.weight, whole)
                    if norm > gain * divisor and least <= moved.count <= most:
                        gain = norm / divisor
                        chosen = bin if occupied else NAN_BIN
                        best.moves_nan = nan_left
        if chosen >= 0:
            best.gain, best.moves_left, best.n_nan = gain, True, <int64_t> nan_rows.count
        return chosen

    cdef uint64_t fill(self, const level_t* bins, int64_t size, int64_t block) noexcept nogil:
        """Add the rows to their bins, for one block of targets. Return the set of those bins."""
        cdef const float* deviations = self.deviations + block * size * N_LANES
        cdef const Rows* single_rows = self.single_rows.data()
        cdef float* histogram = self.sums
        cdef Rows* binned = self.binned
        cdef uint64_t occupied = 0
        cdef int64_t i, bin
        for i in range(size):
            bin = bins[i]
            occupied |= <uint64_t> 1 << bin
            add_into(histogram + bin * N_LANES, deviations + i * N_LANES)
            binned[bin] = join(binned[bin], single_rows[i])
        return occupied
