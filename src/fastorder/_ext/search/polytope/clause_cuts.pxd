cimport cython
from libc.stdint cimport int16_t
from libcpp.vector cimport vector

from .clauses cimport Clause
from .point cimport Point
from ..problem cimport Problem

cdef enum:
    LANES = 40  # the patterns, filled up to whole vectors

# One pair's share of its set in each pattern, in fixed point.
cdef struct Shares:
    int16_t[LANES] of

# A label whose pair with the centre is fractional, and that pair in a pattern's first two places.
cdef struct Spoke:
    int label
    Shares[2] shares


@cython.final
cdef class ClauseCuts:
    cdef Problem problem
    cdef Point point
    cdef vector[Clause] found
    cdef vector[Spoke] spokes
    cdef int centre

    cdef void reset(self) noexcept nogil
    cdef int separate(self) except -1 nogil

    cdef int list_spokes(self) except -1 nogil
    cdef void read_shares(self, int first, int second, int place, Shares* shares) noexcept nogil
    cdef int check_triples(self, size_t last) except -1 nogil
    cdef int add_clause(self, int second, int third, int pattern) except -1 nogil
