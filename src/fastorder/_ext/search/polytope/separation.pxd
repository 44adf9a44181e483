cimport cython
from libcpp.vector cimport vector

from .point cimport Labels, Point
from ..problem cimport Problem
from .rows cimport Row


@cython.final
cdef class Separator:
    cdef Problem problem
    cdef Point point
    cdef vector[Row] cuts  # further rows that were violated when they were found

    cdef void reset(self) noexcept nogil
    cdef int add_cuts(self, vector[Row]* cuts) except -1 nogil
    cdef int next_row(self, Row* row) except -1 nogil
    cdef int collect_rows(self, vector[Row]* rows, size_t most) except -1 nogil

    cdef int find_pair_row(self, int slot, Row* row) except -1 nogil
    cdef int find_cut(self, Labels at, Row* row) except -1 nogil
    cdef int find_triple_row(self, int i, int j, Row* row) except -1 nogil
    cdef int find_role_row(self, int label, Row* row) except -1 nogil
