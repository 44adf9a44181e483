from libc.stdint cimport int64_t
from libcpp.vector cimport vector

from .point cimport Point, Row
from .problem cimport Problem

cdef enum Outcome:
    SOLVED = 0  # the point violates no row
    CUT_OFF = 1  # the relaxation cannot beat the incumbent
    PAUSED = 2  # out of work or time; `solve` can be called again
    FAILED = 3


cdef class Relaxation:
    cdef Problem problem
    cdef Point point
    cdef vector[Row] rows
    cdef vector[double] prices  # the dual values of the first so many rows
    cdef vector[double] charges

    cdef int reset(self) except -1 nogil
    cdef int solve(self, int64_t work_limit) except -1 nogil
    cdef int fix(self, int variable, int value) except -1 nogil
    cdef double certify(self) except? -1 nogil
