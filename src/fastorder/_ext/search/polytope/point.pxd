cimport cython
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t
from libcpp.deque cimport deque
from libcpp.vector cimport vector

from ...common.pairs cimport pair_index
from ...common.bits cimport has_bit, word_t
from ...common.vectors cimport extend
from .clauses cimport Clause
from ..problem cimport BACKWARD, BOTH, FORWARD, Problem, arcs_between
from .rows cimport PER_PAIR, TIE, Row
from .suspects cimport Suspects

cdef enum:
    UNFIXED = -1

cdef struct Labels:
    int first
    int second


@cython.final
cdef class Point:
    cdef Problem problem
    cdef Suspects suspects
    cdef vector[Labels] pairs  # the active ones
    cdef vector[int32_t] slots  # by pair index: 1 + the place in `pairs`, or 0
    cdef vector[double] costs  # of each active pair's four states
    cdef vector[double] values
    cdef vector[int8_t] fixed
    cdef int n_fixed
    cdef vector[word_t] some, some_in, full, full_in  # the arcs above 0, and those at 1

    # Every violated row has a variable in one of these.
    cdef vector[int] unchecked_pairs
    cdef vector[uint8_t] is_unchecked
    cdef deque[Labels] unchecked_arcs
    cdef vector[word_t] queued

    cdef int reset(self) except -1 nogil
    cdef int move_to(self, const word_t* arcs, const word_t* arcs_in) except -1 nogil
    cdef int fill_slots(self) except -1 nogil
    cdef int assign(self, int variable, double value) except -1 nogil
    cdef int assign_state(self, int slot, int arcs) except -1 nogil
    cdef int fix(self, int variable, int value) except -1 nogil
    cdef bint allows(self, size_t slot, int arcs) noexcept nogil
    cdef int make_transitive(self, int i, int k, int j, Clause* clause) except -1 nogil
    cdef double violation(self, const Row* row) noexcept nogil
    cdef double excess(self, const Clause* clause) noexcept nogil
    cdef void round_arcs(self, word_t* arcs) noexcept nogil
    cdef int variable(self, int tail, int head) except -1 nogil
    cdef int enqueue(self, int tail, int head) except -1 nogil
    cdef void dequeue(self) noexcept nogil
    cdef int mark_pair(self, int slot) except -1 nogil
    cdef void unmark_pair(self, size_t position) noexcept nogil


cdef inline int slot_of(Point point, int first, int second) except -1 nogil:
    """Of the pair first < second. If that makes the pair active, `fill_slots` must follow."""
    cdef int32_t* slot = &point.slots[pair_index(first, second, point.problem.n_labels)]
    if not slot[0]:
        extend(point.pairs)[0] = Labels(first, second)
        slot[0] = <int32_t> point.pairs.size()
    return slot[0] - 1


cdef inline int states_with_arc(int tail, int head) noexcept nogil:
    return 1 << BOTH | 1 << (FORWARD if tail < head else BACKWARD)


cdef inline int write_transitive(Point point, int i, int k, int j, Clause* clause) except -1 nogil:
    """The clause against i -> k -> j without i -> j. `fill_slots` must follow."""
    clause.slots[0] = slot_of(point, min(i, k), max(i, k))
    clause.slots[1] = slot_of(point, min(k, j), max(k, j))
    clause.slots[2] = slot_of(point, min(i, j), max(i, j))
    clause.masks[0], clause.masks[1] = states_with_arc(i, k), states_with_arc(k, j)
    clause.masks[2] = 15 - states_with_arc(i, j)
    return 0


cdef inline double arc_value(Point point, int tail, int head) noexcept nogil:
    if has_bit(&point.full[tail * point.problem.width], head):
        return 1
    if not has_bit(&point.some[tail * point.problem.width], head):
        return 0
    cdef int64_t index = pair_index(min(tail, head), max(tail, head), point.problem.n_labels)
    return point.values[PER_PAIR * (point.slots[index] - 1) + (tail > head)]


cdef inline double tie_value(Point point, int label, int other) noexcept nogil:
    cdef int slot = point.slots[
        pair_index(min(label, other), max(label, other), point.problem.n_labels)
    ] - 1
    if slot < 0:
        return arcs_between(point.full.data(), point.problem.width, label, other) == BOTH
    return point.values[PER_PAIR * slot + TIE]
