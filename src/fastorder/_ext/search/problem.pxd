cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t
from libcpp.atomic cimport atomic
from libcpp.vector cimport vector

from ..common.bits cimport has_bit, word_t
from ..common.clock cimport Clock
from ..common.pairs cimport OVER, TIED, UNDER
from .grid cimport Grid
from .screen cimport Screened, Source

# The searches name a pair's state by its arcs, which lets them swap the two labels cheaply.
cdef enum:
    NO_ARCS = 0
    FORWARD = 1
    BACKWARD = 2
    BOTH = 3

# The kind of order that is known to hold an optimum.
cdef enum Shape:
    ANY_ORDER
    RANKING  # no two labels are incomparable
    PARTITION  # no label is over another

cdef struct Costs:
    double[4] of  # by the arcs; infinite for a tie in a partial order


@cython.final
cdef class Problem:
    cdef Source source
    cdef int n_labels
    cdef int64_t width  # words in a row of an arc matrix
    cdef bint has_ties, height_two
    cdef double absolute_tolerance, relative_tolerance  # one of them is 0
    cdef Clock clock

    cdef int64_t instance
    cdef Screened screened
    cdef uint8_t* states  # each pair's best state, until `write_order`
    cdef double scale  # costs are score differences times this power of two
    cdef double penalty  # the cost of a forbidden state; infinite if there is none
    cdef vector[word_t] wanted  # the arcs of each pair's best state
    cdef vector[word_t] order  # the incumbent, if `loss` is finite and not 0
    cdef double loss, bound

    # Known after `analyse_costs`.
    cdef Grid grid
    cdef double typical_cost  # of a pair's second best state
    cdef bint is_additive  # whether each tie costs what its two arcs do

    cdef int32_t* changes  # of the incumbent, as `list_changes` writes them
    cdef int64_t n_changes
    cdef int32_t* offered_changes

    # Known after `expand`.
    cdef vector[word_t] wanted_in  # `wanted`, transposed
    cdef Shape shape
    cdef vector[uint8_t] known
    cdef Costs* cache

    cdef int prepare(
        self, Source source, int n_labels, bint height_two, double grace, atomic[int]* stopped
    ) except -1
    cdef bint load(self, int64_t instance, uint8_t* states, double deadline) noexcept nogil
    cdef void collect_arcs(self, const uint8_t* states) noexcept nogil
    cdef int expand(self) except -1 nogil
    cdef Shape find_shape(self) noexcept nogil
    cdef void price_forbidden(self, uint8_t* states) noexcept nogil
    cdef const double* costs(self, int first, int second) noexcept nogil
    cdef void read_costs(self, int64_t pair, double* costs) noexcept nogil
    cdef void read_capped_costs(self, int64_t pair, double* costs) noexcept nogil
    cdef void analyse_costs(self) noexcept nogil
    cdef bint is_order(self, const word_t* arcs) noexcept nogil
    cdef int64_t list_changes(self, const word_t* arcs, int32_t* changes) noexcept nogil
    cdef double sum_costs(self, const int32_t* changes, int64_t count) noexcept nogil
    cdef void offer(self, const word_t* arcs) noexcept nogil
    cdef const word_t* incumbent(self) noexcept nogil
    cdef void favour_incumbent(self) noexcept nogil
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


cdef inline int arcs_of_state(int state) noexcept nogil:
    return FORWARD * (state == OVER) + BACKWARD * (state == UNDER) + BOTH * (state == TIED)


cdef inline int swap_arcs(int arcs) noexcept nogil:
    return (arcs & FORWARD) << 1 | arcs >> 1


cdef inline double cost_of(Problem problem, int label, int other, int arcs) noexcept nogil:
    if label < other:
        return problem.costs(label, other)[arcs]
    return problem.costs(other, label)[swap_arcs(arcs)]
