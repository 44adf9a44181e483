from libc.stdint cimport int64_t
from libcpp.vector cimport vector

from ..common.bits cimport word_t
from .problem cimport Problem

# A pair whose best state has arcs, and what each state gains over having none.
cdef struct Edge:
    int first
    int second
    double forward
    double backward
    double tie
    double without  # what it costs to have no arcs

# A label that, as a bottom, would rather be under this sink than have no arc with it.
cdef struct Reversal:
    int label
    int sink

# A label without a role yet.
cdef struct Free:
    int label
    double as_top  # its sure gain as a top, from the labels that are bottoms already
    double as_bottom

# What a free label gains for sure, and what it may gain from the other free labels.
cdef struct Prospect:
    double as_top
    double as_bottom
    double more_as_top
    double more_as_bottom
    double best_tie
    double is_top  # 1 or 0, for a label that has just got its role
    double is_bottom

# A subproblem: the last `n_free` entries of `free`, and the first `n_edges` edges.
cdef struct Node:
    int n_free
    int64_t n_edges
    double gain  # among the labels that have a role

cdef struct Choice:
    int role
    double gain  # of the tie, if the role is a partner
    double promise


cdef class HeightTwoSearch:
    cdef Problem problem
    cdef vector[Edge] edges
    cdef vector[Free] free
    cdef vector[Choice] choices
    cdef vector[Prospect] prospects
    cdef vector[int] roles, best_roles
    cdef vector[word_t] arcs
    cdef vector[word_t] core  # the labels that are given roles; the others are bottoms
    cdef vector[Reversal] reversals
    cdef double quantum  # all gains are multiples of this
    cdef double total, best_gain
    cdef bint improved
    cdef int64_t work_limit

    cdef int run(self, int64_t work) except -1 nogil

    cdef int search_core(self) except -1 nogil
    cdef bint widen_core(self) noexcept nogil
    cdef int collect_edges(self) except -1 nogil
    cdef int collect_sinks(self, int index) except -1 nogil
    cdef void set_gains(self) noexcept nogil
    cdef void update_prospects(self, Node* node) noexcept nogil
    cdef bint fix_dominated(self, Node* node) noexcept nogil
    cdef double reduce(self, Node* node) noexcept nogil
    cdef int list_choices(self, const Node* node) except -1 nogil
    cdef double search(self, Node node) except -1 nogil
    cdef void offer_best(self) noexcept nogil
