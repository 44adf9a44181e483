cimport cython
from libc.stdint cimport uint64_t
from libcpp.vector cimport vector

from ..common.bits cimport word_t
from .problem cimport Problem
from .subproblem cimport Subproblem

cdef struct Group:
    int leader  # its first label
    int size
    bint is_tied  # whether its labels are tied with each other in the last order


@cython.final
cdef class Twins:
    cdef Problem problem
    cdef Subproblem merged  # with one label for each group
    cdef vector[Group] groups
    cdef vector[int] places  # by label: its place in `groups`
    cdef vector[uint64_t] fingerprints
    cdef vector[word_t] arcs

    cdef int find(self) except -1 nogil
    cdef int merge(self) except -1 nogil
    cdef int take_result(self) except -1 nogil
    cdef int split(self) except -1 nogil

    cdef bint are_twins(self, int first, int second) noexcept nogil
