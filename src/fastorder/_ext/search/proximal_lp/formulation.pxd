cimport cython
from libc.stdint cimport uint8_t
from libcpp.vector cimport vector

from ..sparse_lp.ascent cimport Ascent
from ..polytope.clauses cimport Clause
from ..polytope.point cimport Point
from ..problem cimport Problem
from .proximal cimport ProximalLp
from ..polytope.rows cimport Term

# An active pair's columns. A set of states is a mask with bit `arcs` for each member.
cdef struct Layout:
    int first
    uint8_t n_columns
    uint8_t best  # the set of the best state alone
    uint8_t allowed  # the states that an order better than the incumbent may have


@cython.final
cdef class Formulation:
    cdef Problem problem
    cdef Point point
    cdef ProximalLp lp
    cdef bint is_additive
    cdef bint has_clauses  # whether any cut off more than the transitivity rows do
    cdef double unit  # the cost that the LP sees as 1
    cdef vector[Layout] layouts  # by slot
    cdef vector[int] literals  # by column: 16 * slot + its set of states
    cdef vector[double] shown  # the columns' values that the point has
    cdef vector[Term] terms
    cdef vector[double] charges  # by column: the rows' prices times its coefficients
    cdef vector[double] rises  # by column: what the bound gains with it at 0, and at 1

    cdef int reset(self) except -1 nogil
    cdef int lay_out(self) except -1 nogil
    cdef int write_literal(self, int literal, double sign, vector[Term]* terms) except -1 nogil
    cdef int write_clause(self, const Clause* clause, vector[Term]* terms) except -2 nogil
    cdef int add_clause(self, const Clause* clause) except -1 nogil
    cdef int adopt(self, Ascent ascent) except -1 nogil
    cdef int move_point(self) except -1 nogil
    cdef double certify(self) except? -1 nogil


cdef inline int make_literal(const Layout* layouts, int slot, int states) noexcept nogil:
    """Twice the literal of a set of states, plus 1 if the set is that literal's complement.

    A literal is 16 * slot + a set of allowed states without the best, and is 0 or 1 in an order.
    """
    cdef bint is_complement = states & layouts[slot].best != 0
    return 2 * (16 * slot + ((~states if is_complement else states) & layouts[slot].allowed)) + (
        is_complement
    )
