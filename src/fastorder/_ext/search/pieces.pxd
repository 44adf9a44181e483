cimport cython
from libcpp.vector cimport vector

from ..common.bits cimport word_t
from .components cimport Components
from .problem cimport Problem
from .subproblem cimport Subproblem


@cython.final
cdef class Pieces:
    cdef Problem problem
    cdef Components stacked  # for pieces that go one over the other
    cdef Components apart  # for pieces without arcs between them
    cdef Components chosen  # one of those two
    cdef list subproblems  # of the pieces with several labels, smallest first
    cdef vector[word_t] arcs

    cdef int find(self) except -1 nogil
    cdef int divide(self) except -1
    cdef int take_results(self) except -1

    cdef int hand_down(self, Subproblem piece) except -1 nogil
