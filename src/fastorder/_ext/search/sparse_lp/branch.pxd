from libc.stdint cimport int64_t
from libcpp.vector cimport vector

from ...common.bits cimport word_t
from ..polytope.cuts cimport Cuts
from ..heuristics.local_search cimport LocalSearch
from ..polytope.point cimport Point
from ..problem cimport Problem
from .relaxation cimport Relaxation

cdef struct Branching:
    int variable
    bint is_last  # whether the other value has been searched
    double bound  # of the node that was split


cdef class BranchAndCut:
    cdef Problem problem
    cdef Point point
    cdef Cuts cuts
    cdef LocalSearch local_search
    cdef vector[Branching] path
    cdef vector[word_t] rounded

    cdef int run(self, Relaxation relaxation, int64_t work) except -1 nogil
    cdef int refine(self, Relaxation relaxation, int outcome, double bound) except -1 nogil
    cdef int improve_incumbent(self, int64_t work_so_far, double root_bound) except -1 nogil
    cdef int choose_arc(self) noexcept nogil
    cdef int repair(self, int64_t work) except -1 nogil
    cdef int backtrack(self, Relaxation relaxation) except -1 nogil
