from libc.stdint cimport int64_t, uint8_t
from libcpp.vector cimport vector

from .ascent cimport Ascent
from .relaxation cimport Relaxation
from ..polytope.rows cimport Row, Term


cdef class Simplex(Relaxation):
    cdef vector[vector[Term]] slopes  # by variable: how it moves with each tight row's slack
    cdef vector[vector[int]] users  # by tight row: at least the variables that move with it
    cdef vector[int] admitted  # the slots of the pairs in the tableau
    cdef vector[uint8_t] is_admitted
    cdef int64_t n_slopes, n_users
    cdef double objective

    cdef Ascent ascent
    cdef int64_t patience, next_ascent, ascent_work  # in work
    cdef int next_rounds
    cdef bint has_ascended, may_give_up
    cdef double last_objective

    cdef Row violated
    cdef vector[Term] effects  # how the violated row's slack moves with each tight row's
    cdef vector[int] positions  # by tight row: its place in `effects`, or -1
    cdef vector[int64_t] effect_stamps, variable_stamps
    cdef int64_t stamp

    cdef void clear_tableau(self) noexcept nogil
    cdef bint has_stalled(self) noexcept nogil
    cdef int hand_over(self) except -1 nogil
    cdef int ascend(self, int64_t work_limit) except -1 nogil
    cdef int next_slack_row(self, double* price) except -1 nogil
    cdef int admit(self, int slot) except -1 nogil
    cdef int link(self, int variable, int tight, double slope) except -1 nogil
    cdef int find_effects(self) except -1 nogil
    cdef int choose_leaving(self, double direction) noexcept nogil
    cdef double shift_prices(self, double step) noexcept nogil
    cdef int pivot(self, int leaving, double held) except -1 nogil
    cdef int substitute(self, int variable, int at, double weight) except -1 nogil
    cdef int list_users(self, int tight) except -1 nogil
    cdef int rebuild_users(self) except -1 nogil
    cdef bint find_slope(self, int variable, int tight, int* at) noexcept nogil
