from libc.stdint cimport int64_t, uint64_t
from libcpp.vector cimport vector

from ...common.bits cimport word_t
from ..problem cimport Problem
from .groups cimport Groups
from .levels cimport Levels
from .moves cimport Moves


cdef class LocalSearch:
    cdef Problem problem
    cdef vector[word_t] below, above  # the current order, and transposed
    cdef vector[int] n_below, n_above  # arcs out of and into each label
    cdef vector[word_t] new_below, new_above, nothing  # one row each: a place for one label
    cdef vector[int] candidates
    cdef uint64_t random
    cdef double grace_end  # until when a first order may overrun the deadline
    cdef bint two_levels  # whether moves keep the height at 2

    cdef Levels levels
    cdef Groups groups
    cdef Moves moves  # one of those two, which holds the current order if the problem has a shape
    cdef bint has_tried_allowed

    cdef void reset(self) noexcept nogil
    cdef int start(self, int64_t work) except -1 nogil
    cdef int repair(self, const word_t* arcs, int64_t work) except -1 nogil
    cdef int anneal(self, int64_t work) except -1 nogil

    cdef int improve(self, const word_t* arcs, int64_t work) except -1 nogil
    cdef int anneal_shaped(self, int64_t work) except -1 nogil
    cdef double find_heat(self) noexcept nogil
    cdef bint must_stop(self) noexcept nogil
    cdef bint is_far(self, const word_t* arcs) noexcept nogil
    cdef double allowance(self, double temperature) noexcept nogil
    cdef void start_from(self, const word_t* arcs) noexcept nogil
    cdef void drop_conflicts(self, const word_t* arcs) noexcept nogil
    cdef double change(self, int label, const word_t* below, const word_t* above) noexcept nogil
    cdef void place(self, int label, const word_t* below, const word_t* above) noexcept nogil
    cdef void propose(self, int label, int other, int arcs, bint as_twin) noexcept nogil
    cdef void propose_side(self, int label, int arcs) noexcept nogil
    cdef bint try_proposal(self, int label, double temperature) noexcept nogil
    cdef bint try_tie(self, int label, int other, double temperature) noexcept nogil
    cdef bint visit(self, int label, double temperature) noexcept nogil
    cdef int cool(self, double heat, int64_t work) except -1 nogil
    cdef int descend(self, int64_t work) except -1 nogil
