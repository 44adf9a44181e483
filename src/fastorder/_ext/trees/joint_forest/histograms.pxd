from cpython.ref cimport PyObject
from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t, uint64_t
from libcpp.vector cimport vector

from .node cimport Node, level_t
from .sweep cimport Cut, Sample

cdef enum:
    N_BINS = 32  # for numbers. NaN has one more.
    GROUP = 32  # the most columns that `improve` takes at once

# The rows in some bins: their weight and their number.
cdef struct Rows:
    double weight
    double count

# How a column's levels in a node were put into bins. With a random cut, `key` is its threshold, and
# the levels up to `lowest` are in the first of two bins. Otherwise `key` is that of NaN.
cdef struct Binning:
    bint varies
    level_t lowest
    level_t highest
    uint16_t scale
    uint32_t key

# A split's threshold lies between two keys. They lie far apart in memory, so they are read for all
# splits at the end, when the waits overlap.
cdef struct Gap:
    int64_t split
    const uint32_t* below
    const uint32_t* above

# The arguments and the result of `Histograms.improve`.
cdef struct Job:
    PyObject* histograms
    const Node* node
    const int32_t* rows
    const int32_t* columns
    int64_t n_columns
    Cut* best
    bint improved


cdef class Histograms:
    cdef const level_t[:, ::1] levels
    cdef const uint32_t[:, :, ::1] bounds
    cdef const Sample* sample
    cdef bint use_avx2
    cdef vector[int32_t] right_rows

    # The node's rows, one after the other.
    cdef vector[level_t] gathered
    cdef vector[float] deviation_memory
    cdef float* deviations
    cdef vector[Rows] single_rows
    cdef bint has_varied  # whether a column was not constant. The deviations are then made.

    # One column's histogram. It is all zeros between two columns.
    cdef vector[float] sum_memory
    cdef float* sums
    cdef Rows binned[N_BINS + 1]

    # The best split so far sends the levels of `column` up to `last_left` to the left.
    cdef int64_t column, last_left
    cdef vector[Gap] gaps

    cdef void start_node(self) noexcept nogil
    cdef bint improve(
        self, const Node* node, const int32_t* rows, const int32_t* columns, int64_t n_columns,
        Cut* best,
    ) noexcept nogil
    cdef int64_t divide(
        self, const Node* node, int32_t* rows, const Cut* cut, int64_t split
    ) except -1 nogil
    cdef void gather(
        self, const int32_t* rows, int64_t size, const int32_t* columns, int64_t n_columns
    ) noexcept nogil
    cdef void find_deviations(self, const int32_t* rows, int64_t size) noexcept nogil
    cdef int64_t draw_cut(
        self, int64_t column, int64_t lowest, int64_t highest, uint32_t* key
    ) noexcept nogil
    cdef Binning put_into_bins(self, int64_t column, level_t* levels, int64_t size) noexcept nogil
    cdef bint try_columns(self, const Job* job) noexcept nogil
    cdef int64_t try_bins(self, const Node* node, const level_t* bins, Cut* best) noexcept nogil
    cdef uint64_t fill(self, const level_t* bins, int64_t size, int64_t block) noexcept nogil
