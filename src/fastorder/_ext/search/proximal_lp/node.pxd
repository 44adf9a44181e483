cimport cython
from libc.stdint cimport int64_t
from libcpp.vector cimport vector

from ..heuristics.annealing cimport Annealing
from ..heuristics.local_search cimport LocalSearch
from ...common.bits cimport word_t
from ..polytope.clause_cuts cimport ClauseCuts
from .formulation cimport Formulation
from .odd_cycles cimport OddCycles
from ..polytope.point cimport Point
from ..problem cimport Problem
from .proximal cimport ProximalLp
from .triples cimport Triples

cdef enum Verdict:
    GO_ON = 0
    SPLIT = 1  # on `column`
    CLOSE = 2  # with `bound`, which may fall short of a proof


@cython.final
cdef class Node:
    cdef Problem problem
    cdef Point point
    cdef readonly Formulation formulation
    cdef ProximalLp lp
    cdef Triples triples
    cdef ClauseCuts clause_cuts
    cdef OddCycles odd_cycles
    cdef Annealing annealing
    cdef LocalSearch local_search
    cdef vector[word_t] rounded
    cdef vector[double] loads

    cdef double bound  # the best of all rounds
    cdef double certified  # by the last round's prices
    cdef int column, n_fractional
    cdef bint is_root
    cdef int n_rounds
    cdef int n_finishing, last_halved  # in rounds of `finish`
    cdef double shortfall  # of the bound, when it last halved
    cdef vector[double] estimates
    cdef int64_t own_work, rounding_work, cutting_work
    cdef int cycle_pause, cycle_wait  # in rounds

    cdef int reset(self) except -1 nogil
    cdef void enter(self, double bound, bint is_root) noexcept nogil
    cdef int sweep(self) except -1 nogil
    cdef int refine(self) except -1 nogil

    cdef int add_cuts(self, int n_rows) except -1 nogil
    cdef int choose_column(self) except -1 nogil
    cdef int round_point(self) except -1 nogil
    cdef int judge(self, double estimate) except -1 nogil
    cdef int finish(self) noexcept nogil
