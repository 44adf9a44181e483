from libc.stdint cimport int64_t

from .heuristics.annealing cimport Annealing
from .sparse_lp.branch cimport BranchAndCut
from .proximal_lp.cut_search cimport CutSearch
from .height_two cimport HeightTwoSearch
from .sparse_lp.lazy_lp cimport LazyLp
from .heuristics.local_search cimport LocalSearch
from .pieces cimport Pieces
from .problem cimport Problem
from .sparse_lp.simplex cimport Simplex
from .twins cimport Twins

cdef extern from "<stdint.h>":
    const int64_t UNLIMITED "(INT64_MAX / 4)"  # work


cdef class Stages:
    cdef Problem problem
    cdef object make_lp, run_apart
    cdef int used  # a bit for each position in STAGES
    cdef int64_t end  # the work on the clock at which the search gives up
    cdef int64_t began  # and at which the cuts began
    cdef int64_t annealed  # the work of `keep_pace` since then
    cdef LocalSearch local_search
    cdef HeightTwoSearch role_search
    cdef BranchAndCut branch_and_cut
    cdef Simplex simplex
    cdef Twins twins
    cdef Pieces pieces
    cdef Annealing annealing
    cdef readonly CutSearch cut_search
    cdef LazyLp lazy_lp

    cdef int search(self, int64_t work) except -1 nogil

    cdef int build(self) except -1
    cdef int search_height_two(self) except -1 nogil
    cdef int search_free_height(self) except -1 nogil
    cdef int search_sparse(self, int64_t work) except -1 nogil
    cdef int search_merged(self) except -1 nogil
    cdef int search_pieces(self) except -1 nogil
    cdef int take_turns(self) except -1
    cdef int search_subproblem(self, Problem problem, int left_out, int64_t work) except -1
    cdef int search_with_cuts(self, double least_loss) except -1 nogil
    cdef int keep_pace(self) except -1 nogil
    cdef bint is_far_smaller(self, int n_labels) noexcept nogil
    cdef bint is_open(self) noexcept nogil
    cdef int64_t work_left(self) noexcept nogil
    cdef bint uses(self, int stage) noexcept nogil
