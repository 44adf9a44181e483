from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libcpp.vector cimport vector

from .draws cimport Draws
from .grow_vectors cimport Vectors
from ..split cimport Split32

cdef enum:
    MAX_STATES = 4

# Rows count once each, whatever their weight.
cdef struct Tally:
    int32_t weights[MAX_STATES]
    int32_t n_rows

cdef struct Node:
    Tally tally
    int32_t depth
    int32_t n_constants
    int32_t level  # this and the next two say where a subclass keeps the node's rows
    int32_t tier
    int64_t start
    int64_t link  # 2 * its parent's index, plus 1 on the right; -1 for the root

# Where to find the neighbouring values that a split falls between. The higher may be NaN.
cdef struct Gap:
    const float* low
    const float* high

cdef struct Choice:
    Tally left
    int32_t feature
    Gap gap
    bint has_nan
    bint nan_left

# The rows that one tree is grown on: `rows[i]` of X has the weight `weights[i]`.
cdef struct Sample:
    int64_t n_rows
    const int32_t* rows
    const int32_t* weights


cdef inline int32_t total_weight(const Tally* tally) noexcept nogil:
    return tally.weights[0] + tally.weights[1] + tally.weights[2] + tally.weights[3]


cdef inline void subtract(const Tally* whole, const Tally* part, Tally* rest) noexcept nogil:
    cdef int state
    for state in range(MAX_STATES):
        rest.weights[state] = whole.weights[state] - part.weights[state]
    rest.n_rows = whole.n_rows - part.n_rows


cdef class Grower:
    cdef const Vectors* vectors
    cdef Draws draws
    cdef int64_t n_rows, max_depth, min_split, min_leaf
    cdef double min_decrease
    cdef bint fused
    cdef const uint8_t* stop
    cdef list buffers
    cdef vector[Node] pending
    cdef vector[Split32] splits
    cdef vector[double] importances  # of the splits
    cdef vector[Gap] gaps  # of the present tree's splits
    cdef vector[Tally] mixed_leaves
    cdef int64_t first_split
    cdef int32_t root

    cdef void* allocate(self, int64_t n_bytes) except NULL
    cdef int prepare(self, int64_t n_rows, int64_t weight) except -1
    cdef void load_sample(self, const Sample* sample) noexcept nogil
    cdef void load_target(self, const uint8_t* states, Tally* root) noexcept nogil
    cdef bint choose(self, Node* node, Choice* choice) noexcept nogil
    cdef void divide(
        self, const Node* node, const Choice* choice, Node* left, Node* right
    ) noexcept nogil

    cdef int grow_tree(self, const uint8_t* states, uint32_t state) except -1 nogil
    cdef bint is_leaf(self, const Node* node) noexcept nogil
    cdef int add_leaf(self, const Node* node) except -1 nogil
    cdef void attach(self, int64_t link, int32_t child) noexcept nogil
