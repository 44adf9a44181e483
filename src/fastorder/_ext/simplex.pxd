from libc.stdint cimport int64_t
from libcpp.vector cimport vector

from .point cimport Row, Term
from .relaxation cimport Relaxation


cdef class Simplex(Relaxation):
    cdef vector[vector[Term]] slopes  # by variable: how it moves with each tight row's slack
    cdef vector[vector[int]] users  # by tight row: at least the variables that move with it
    cdef size_t n_variables
    cdef int64_t n_slopes, n_users
    cdef double objective

    cdef Row violated
    cdef vector[Term] effects  # how the violated row's slack moves with each tight row's
    cdef vector[int] positions  # by tight row: its place in `effects`, or -1
    cdef vector[int64_t] effect_stamps, variable_stamps
    cdef int64_t stamp

    cdef int add_new_pairs(self) except -1 nogil
    cdef int link(self, int variable, int tight, double slope) except -1 nogil
    cdef int find_effects(self) except -1 nogil
    cdef int choose_leaving(self) noexcept nogil
    cdef int pivot(self, int leaving) except -1 nogil
    cdef int substitute(self, int variable, int at, double weight) except -1 nogil
    cdef int list_users(self, int tight) except -1 nogil
    cdef int rebuild_users(self) except -1 nogil
    cdef bint find_slope(self, int variable, int tight, int* at) noexcept nogil
