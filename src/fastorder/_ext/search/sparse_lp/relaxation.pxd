from libc.stdint cimport int64_t
from libcpp.vector cimport vector

from ..polytope.point cimport Point
from ..problem cimport Problem
from ..polytope.rows cimport Row
from ..polytope.separation cimport Separator
from ...common.sums cimport Sum

cdef enum Outcome:
    SOLVED = 0  # the point violates no row
    CUT_OFF = 1  # the relaxation cannot beat the incumbent
    PAUSED = 2  # out of work or time; `solve` can be called again
    FAILED = 3  # numerically, or because it has stalled


cdef class Relaxation:
    cdef Problem problem
    cdef Point point
    cdef Separator separator
    cdef vector[Row] rows
    cdef vector[double] prices  # the dual values of the first so many rows
    cdef vector[double] charges  # on each active pair's four states
    cdef Sum bound

    cdef int reset(self) except -1 nogil
    cdef int solve(self, int64_t work_limit) except -1 nogil
    cdef int fix(self, int variable, int value) except -1 nogil
    cdef int refresh(self) except -1 nogil
    cdef void charge_rows(self) noexcept nogil
    cdef double certify(self) except? -1 nogil
