cimport cython
from libc.stdint cimport int64_t, uint8_t
from libcpp.atomic cimport atomic
from libcpp.vector cimport vector

from ..common.bits cimport has_bit, word_t
from ..common.clock cimport Clock
from .grid cimport Grid
from .screen cimport Screened, Source

# The searches name a pair's state by its arcs, which lets them swap the two labels cheaply.
cdef enum:
    NO_ARCS = 0
    FORWARD = 1
    BACKWARD = 2
    BOTH = 3

cdef struct Costs:
    double[4] of  # by the arcs; infinite for a tie in a partial order


@cython.final
cdef class Problem:
    cdef Source source
    cdef int n_labels
    cdef int64_t width  # words in a row of an arc matrix
    cdef bint has_ties, height_two
    cdef Clock clock

    cdef int64_t instance
    cdef Screened screened
    cdef double scale  # costs are score differences times this power of two
    cdef double penalty  # the cost of a forbidden state; infinite if there is none
    cdef vector[word_t] wanted, wanted_in  # the arcs of each pair's best state, and transposed
    cdef vector[word_t] order  # the incumbent, if `loss` is finite
    cdef double loss, bound

    # Known after `survey`.
    cdef Grid grid
    cdef double typical_cost  # of a pair's second best state
    cdef bint is_additive  # whether each tie costs what its two arcs do

    cdef vector[word_t] transposed
    cdef vector[uint8_t] known
    cdef Costs* cache

    cdef int prepare(
        self, Source source, int n_labels, bint height_two, double grace, atomic[int]* stopped
    ) except -1
    cdef bint load(self, int64_t instance, uint8_t* states, double deadline) noexcept nogil
    cdef void price_forbidden(self, uint8_t* states) noexcept nogil
    cdef const double* costs(self, int first, int second) noexcept nogil
    cdef void read_costs(self, int64_t pair, double* costs) noexcept nogil
    cdef void survey(self) noexcept nogil
    cdef bint is_order(self, const word_t* arcs) noexcept nogil
    cdef double compare(self, const word_t* arcs, uint8_t* states) noexcept nogil
    cdef void offer(self, const word_t* arcs) noexcept nogil
    cdef void raise_bound(self, double bound) noexcept nogil
    cdef bint passes_screen(self) noexcept nogil
    cdef double tolerance(self) noexcept nogil
    cdef double cutoff(self) noexcept nogil
    cdef bint meets(self, double bound) noexcept nogil
    cdef bint is_proven(self) noexcept nogil
    cdef double write_order(self, uint8_t* states) noexcept nogil
    cdef double objective_bound(self, double objective) noexcept nogil


cdef inline int arcs_between(const word_t* arcs, int64_t width, int i, int j) noexcept nogil:
    return has_bit(arcs + i * width, j) * FORWARD + has_bit(arcs + j * width, i) * BACKWARD


cdef inline int swap_arcs(int arcs) noexcept nogil:
    return (arcs & FORWARD) << 1 | arcs >> 1
