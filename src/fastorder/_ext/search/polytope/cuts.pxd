from libcpp.vector cimport vector

from .clause_cuts cimport ClauseCuts
from .point cimport Point
from ..problem cimport Problem
from .rows cimport Row


cdef class Cuts:
    cdef Problem problem
    cdef Point point
    cdef ClauseCuts clause_cuts
    cdef vector[Row] found
    cdef vector[int] labels
    cdef vector[char] seen

    cdef int separate(self) except -1 nogil
    cdef int find_odd_sets(self, bint with_wanted) except -1 nogil
    cdef int check_odd_set(self) except -1 nogil
