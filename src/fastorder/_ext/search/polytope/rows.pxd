"""The rows of the linear relaxation."""

from libcpp.vector cimport vector

from .clauses cimport Clause
from ..problem cimport BACKWARD, BOTH, FORWARD
from ...common.vectors cimport extend

# The variables of an active pair: its two arcs, and their product.
cdef enum:
    FORWARD_ARC = 0
    BACKWARD_ARC = 1
    TIE = 2
    PER_PAIR = 3

cdef struct Term:
    int index
    double coefficient

cdef enum RowKind:
    PAIR_ROW  # a state's share is not negative
    BRANCH_ROW  # an arc is fixed
    CLAUSE_ROW  # free height: three pairs on three labels
    ROLE_ROW  # height 2: one label's role, or the ties of an odd set

# The sum of the terms is at most `limit`.
cdef struct Row:
    RowKind kind
    double limit
    vector[Term] terms
    Clause clause  # of a CLAUSE_ROW; no other kind has one


cdef inline bint spans_pairs(const Row* row) noexcept nogil:
    return row.kind == CLAUSE_ROW or row.kind == ROLE_ROW


cdef inline void start_row(Row* row, RowKind kind, double limit) noexcept nogil:
    row.kind = kind
    row.limit = limit
    row.terms.clear()


cdef inline void move_row(Row* source, Row* destination) noexcept nogil:
    destination.kind, destination.limit = source.kind, source.limit
    destination.terms.swap(source.terms)
    if source.kind == CLAUSE_ROW:
        destination.clause = source.clause


cdef inline int write_clause(const Clause* clause, Row* row) except -1 nogil:
    cdef int[PER_PAIR] coefficients
    cdef int which, mask, variable
    start_row(row, CLAUSE_ROW, 2)
    row.clause = clause[0]
    for which in range(3):
        mask = clause.masks[which]
        row.limit -= mask & 1
        coefficients[FORWARD_ARC] = (mask >> FORWARD & 1) - (mask & 1)
        coefficients[BACKWARD_ARC] = (mask >> BACKWARD & 1) - (mask & 1)
        coefficients[TIE] = (
            (mask >> BOTH) - (mask & 1) - coefficients[FORWARD_ARC] - coefficients[BACKWARD_ARC]
        )
        for variable in range(PER_PAIR):
            if coefficients[variable]:
                extend(row.terms)[0] = Term(
                    PER_PAIR * clause.slots[which] + variable, coefficients[variable]
                )
    return 0
