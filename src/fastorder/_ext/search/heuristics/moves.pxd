from libc.stdint cimport uint64_t

from ...common.bits cimport word_t
from ..problem cimport Problem


cdef class Moves:
    cdef Problem problem
    cdef int n_labels
    cdef bint is_read  # whether the tables are those of the problem's current instance
    cdef double unit  # the cost that is 1 in the tables
    cdef uint64_t random

    cdef int start_from(self, const word_t* arcs) except -1 nogil
    cdef int visit(self, int label, double temperature) except -1 nogil
    cdef void write_arcs(self, word_t* arcs) noexcept nogil

    cdef void reset(self) noexcept nogil
    cdef void read_costs(self, int first, int second, double* costs) noexcept nogil
    cdef const double* draw_noises(self) noexcept nogil
