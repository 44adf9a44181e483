cimport cython
from libc.stdint cimport uint64_t
from libcpp.vector cimport vector

from ...common.bits cimport word_t
from .formulation cimport Formulation
from ..polytope.point cimport Point
from ..problem cimport Problem

cdef struct Arc:
    int head
    float value


@cython.final
cdef class Triples:
    cdef Problem problem
    cdef Point point
    cdef Formulation formulation
    cdef vector[Arc] arcs  # the point's arcs above 0; label i has arcs[starts[i]:starts[i + 1]]
    cdef vector[int] starts
    cdef vector[float] spread  # one label's arcs, by head
    cdef const word_t* suspects  # no other arc starts a row that is violated or has little slack
    cdef double worst  # the largest violation that `separate` saw
    cdef uint64_t random

    cdef void reset(self) noexcept nogil
    cdef int separate(self, double least_violation) except -1 nogil
    cdef int list_arcs(self) except -1 nogil
    cdef void spread_arcs(self, int label, bint is_shown) noexcept nogil
