cimport cython
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t
from libcpp.deque cimport deque
from libcpp.vector cimport vector

from .bits cimport word_t
from .clauses cimport Clause, Pattern
from .problem cimport Problem

# The variables of an active pair: its two arcs, and their product.
cdef enum:
    FORWARD_ARC = 0
    BACKWARD_ARC = 1
    TIE = 2
    PER_PAIR = 3
    UNFIXED = -1

cdef struct Labels:
    int first
    int second

cdef struct Term:
    int index
    double coefficient

cdef enum RowKind:
    PAIR_ROW  # a state's share is not negative
    BRANCH_ROW  # an arc is fixed
    CUT_ROW  # spans several pairs

# The sum of the terms is at most `limit`.
cdef struct Row:
    RowKind kind
    double limit
    vector[Term] terms
    Clause clause  # what a cut says, under free height


cdef inline void move_row(Row* source, Row* target) noexcept nogil:
    target.kind, target.limit, target.clause = source.kind, source.limit, source.clause
    target.terms.swap(source.terms)


@cython.final
cdef class Point:
    cdef Problem problem
    cdef vector[Labels] pairs  # the active ones
    cdef vector[int32_t] slots  # by pair index: 1 + the place in `pairs`, or 0
    cdef vector[double] values
    cdef vector[int8_t] fixed
    cdef vector[word_t] some, some_in, full, full_in  # the arcs above 0, and those at 1

    # Every violated row has a variable in one of these.
    cdef vector[int] unchecked_pairs
    cdef vector[uint8_t] is_unchecked
    cdef deque[Labels] unchecked_arcs
    cdef vector[word_t] queued

    cdef vector[Row] cuts  # further rows that were violated when they were found

    cdef int reset(self) except -1 nogil
    cdef int assign(self, int variable, double value) except -1 nogil
    cdef int assign_state(self, int slot, int arcs) except -1 nogil
    cdef int fix(self, int variable, int value) except -1 nogil
    cdef bint allows(self, size_t slot, int arcs) noexcept nogil
    cdef int next_row(self, Row* row) except -1 nogil
    cdef int collect_rows(self, vector[Row]* rows, size_t most) except -1 nogil
    cdef int make_clause(self, int a, int b, int c, Pattern pattern, Clause* clause) except -1 nogil
    cdef int make_transitive(self, int i, int k, int j, Clause* clause) except -1 nogil
    cdef double violation(self, const Row* row) noexcept nogil
    cdef double excess(self, const Clause* clause) noexcept nogil
    cdef int write_clause(self, const Clause* clause, Row* row) except -1 nogil
    cdef void round_arcs(self, word_t* arcs) noexcept nogil

    cdef int variable(self, int tail, int head) except -1 nogil
    cdef double arc(self, int tail, int head) noexcept nogil
    cdef double tie(self, int label, int other) noexcept nogil
    cdef int enqueue(self, int tail, int head) except -1 nogil
    cdef void dequeue(self) noexcept nogil
    cdef int mark_pair(self, int slot) except -1 nogil
    cdef int find_pair_row(self, int slot, Row* row) except -1 nogil
    cdef int find_cut(self, Labels at, Row* row) except -1 nogil
    cdef int find_triple_row(self, int i, int j, Row* row) except -1 nogil
    cdef int find_role_row(self, int label, Row* row) except -1 nogil
