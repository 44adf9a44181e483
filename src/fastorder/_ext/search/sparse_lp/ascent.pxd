cimport cython
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libcpp.vector cimport vector

from ...common.bits cimport word_t
from ...common.hashing cimport KeySet
from ...common.sums cimport Sum
from ..polytope.clauses cimport Clause
from ..polytope.point cimport Point
from ..problem cimport Problem

cdef struct Priced:
    Clause clause  # with its smallest set first, and its largest last
    uint8_t[3][4] states  # of each pair: those in its set, and then the others
    int kind  # the product of the sets' sizes
    double price


@cython.final
cdef class Ascent:
    cdef Problem problem
    cdef Point point
    cdef vector[Priced] held, spare
    cdef size_t last_released
    cdef vector[double] costs  # of each active pair's four states, with the prices charged
    cdef vector[uint8_t] cheapest  # each active pair's cheapest state
    cdef vector[word_t] arcs, arcs_in  # of those states, and transposed
    cdef vector[uint64_t] keys
    cdef KeySet violated  # the held clauses that those states violate
    cdef int n_rounds, rounds_left
    cdef uint64_t random

    cdef void reset(self) noexcept nogil
    cdef int hold(self, const Clause* clause, double price) except -1 nogil
    cdef double release_slack(self, double least_slack, Clause* clause) noexcept nogil
    cdef void abandon(self) noexcept nogil
    cdef int begin(self, int n_rounds) except -1 nogil
    cdef int resume(self, int64_t work_limit) except -1 nogil
    cdef double finish(self) except? -1 nogil
    cdef void charge_held(self, double* charges, Sum* bound) noexcept nogil

    cdef int add_new_pairs(self) except -1 nogil
    cdef double charge_afresh(self) except? -1 nogil
    cdef void decode(self) noexcept nogil
    cdef int prune(self) except -1 nogil
    cdef int separate(self) except -1 nogil
    cdef int separate_arc(self, int i, int k) except -1 nogil
    cdef int add_clause(self, int i, int k, int j) except -1 nogil
    cdef int shuffle(self) except -1 nogil
    cdef void sweep(self, double stride) noexcept nogil
