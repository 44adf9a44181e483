cimport cython
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libcpp.vector cimport vector

from .formulation cimport Formulation
from ..polytope.point cimport Point
from ..problem cimport Problem
from ..polytope.rows cimport Term
from .triples cimport Triples

# A row that joins two literals: the LP's row `tail`, if `middle` is negative, or else the row
# against tail -> middle -> head without tail -> head.
cdef struct Edge:
    int[2] ends
    int parity
    float slack
    int tail
    int middle
    int head

# Columns of one pair that exclude each other and have odd coefficients.
cdef struct Group:
    int literal
    double value

cdef struct Step:
    int end  # twice the node, plus the edge's parity
    int length
    int edge

cdef struct Visit:
    int stamp
    int distance
    int edge
    int previous


@cython.final
cdef class OddCycles:
    cdef Problem problem
    cdef Point point
    cdef Formulation formulation
    cdef Triples triples
    cdef vector[int] node_of  # by literal; 0 if it has none
    cdef vector[int] literals  # by node
    cdef vector[int] arc_nodes  # by the triples' arcs: twice the node, plus 1 if its complement
    cdef vector[int] places  # by head: where one label has its arc, or -1
    cdef vector[Edge] edges
    cdef vector[int] starts
    cdef vector[Step] steps
    cdef vector[Visit] visits  # by twice the node, plus the parity of the way there
    cdef vector[uint8_t] uses
    cdef vector[uint64_t] heap
    cdef vector[int] cycle, sources
    cdef vector[Term] terms
    cdef int stamp
    cdef uint64_t random

    cdef void reset(self) noexcept nogil
    cdef int separate(self, int n_rows, int64_t work) except -1 nogil

    cdef int node(self, int literal) except -1 nogil
    cdef int next_group(self, const Term* terms, int n_terms, Group* group) noexcept nogil
    cdef int add_triples(self) except -1 nogil
    cdef int name_arcs(self) except -1 nogil
    cdef int add_triple(self, int tail, int first, int second, int third) except -1 nogil
    cdef int add_rows(self, int n_rows) except -1 nogil
    cdef int link(self) except -1 nogil
    cdef int find_cycle(self, int source) except -1 nogil
    cdef double add_up_cycle(self) except? -1 nogil
    cdef int write_cut(self) except -1 nogil
