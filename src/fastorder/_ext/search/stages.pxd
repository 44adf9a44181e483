from .branch cimport BranchAndCut
from .height_two cimport HeightTwoSearch
from .lazy_lp cimport LazyLp
from .local_search cimport LocalSearch
from .problem cimport Problem
from .simplex cimport Simplex


cdef class Stages:
    cdef Problem problem
    cdef int used  # a bit for each position in STAGES
    cdef LocalSearch local_search
    cdef HeightTwoSearch role_search
    cdef BranchAndCut branch_and_cut
    cdef Simplex simplex
    cdef LazyLp lazy_lp

    cdef int search(self) except -1 nogil
    cdef bint uses(self, int stage) noexcept nogil
