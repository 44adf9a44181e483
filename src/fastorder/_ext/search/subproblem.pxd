cimport cython
from libc.stdint cimport uint8_t
from libcpp.vector cimport vector

from .problem cimport Problem


@cython.final
cdef class Subproblem:
    cdef Problem whole
    cdef Problem problem
    cdef vector[int] labels  # of `whole`, one for each of `problem`
    cdef vector[double] scores
    cdef vector[uint8_t] states

    cdef int load(self, vector[int]& labels, vector[int]& weights, double share) except -1 nogil
    cdef double bound(self) noexcept nogil
