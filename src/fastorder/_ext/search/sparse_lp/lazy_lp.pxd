from libc.stdint cimport int64_t
from libcpp.vector cimport vector

from .relaxation cimport Relaxation


cdef class LazyLp(Relaxation):
    cdef object make_lp, lp
    cdef double unit  # the cost that the LP solver sees as 1
    cdef size_t n_columns, n_rows  # that the LP solver has
    cdef size_t crowded  # the number of rows at which slack ones are dropped
    cdef vector[int] refixed
    cdef bint is_stale

    cdef int separate(self) except -1 nogil
    cdef int send(self) except -1
    cdef int run(self, int64_t work_limit) except -1
    cdef int drop_slack_rows(self) except -1
