cimport cython
from libc.stdint cimport int64_t
from libcpp.vector cimport vector

from .node cimport Node
from ..problem cimport Problem
from .proximal cimport ProximalLp, Tableau

cdef struct Split:
    int column
    int value
    bint is_last  # whether the other value has been searched
    bint is_saved  # whether the LP of the node that was split waits for the other value
    double bound  # of that node
    size_t n_fixed  # before the split


@cython.final
cdef class CutSearch:
    cdef Problem problem
    cdef readonly Node node
    cdef ProximalLp lp
    cdef vector[Split] path
    cdef vector[Tableau] saved
    cdef size_t saved_size
    cdef vector[int] fixed  # columns, by splits and by their reduced costs
    cdef double least_closed  # the least bound of all that has been set aside
    cdef bint is_over

    cdef int reset(self) except -1 nogil
    cdef int run(self, int64_t work) except -1 nogil

    cdef int fix(self, int column, int value) except -1 nogil
    cdef int fix_by_cost(self) except -1 nogil
    cdef int split_node(self) except -1 nogil
    cdef int close_node(self) except -1 nogil
