cimport cython
from libc.stdint cimport int64_t, uint64_t
from libcpp.vector cimport vector

from ...common.bits cimport word_t
from ..arcs cimport MOST_WORDS
from ..polytope.point cimport Point
from ..problem cimport Problem

cdef enum:
    DOWN = 0
    UP = 1


@cython.final
cdef class Annealing:
    cdef Problem problem
    cdef int n_labels
    cdef int64_t width
    cdef vector[float] costs  # by label, other label and the arcs from the first one's side
    cdef vector[word_t] arcs  # the current order, then its transpose
    cdef vector[word_t] wanted  # likewise, of the best states
    cdef vector[word_t] best  # the best order of the current run
    cdef double loss, best_loss  # in typical costs, from the start of the run
    cdef uint64_t random
    cdef int64_t work
    cdef float forbidden  # the least cost of a forbidden state
    cdef double temperature

    # The labels that move together, their summed costs, and the place that they are offered.
    cdef vector[int] members
    cdef word_t[MOST_WORDS] outside
    cdef vector[float] group_costs
    cdef const float* row
    cdef word_t[2][MOST_WORDS] place
    cdef vector[int] candidates

    cdef int reset(self) except -1 nogil
    cdef int run(self, int64_t work) except -1 nogil
    cdef int follow(self, Point point, const word_t* rounded) except -1 nogil

    cdef int set_costs(self, Point point, const word_t* wanted) except -1 nogil
    cdef int start_from(self, const word_t* arcs) except -1 nogil
    cdef int cool(self, double first, double last, int64_t n_sweeps, int64_t work) except -1 nogil
    cdef int visit(self, int label) except -1 nogil
    cdef int choose_group(self, int label, int other) except -1 nogil
    cdef void propose(self, int start, int other, int arcs) noexcept nogil
    cdef void grow(self, int side) noexcept nogil
    cdef void shrink(self, int side) noexcept nogil
    cdef bint try_place(self) noexcept nogil
