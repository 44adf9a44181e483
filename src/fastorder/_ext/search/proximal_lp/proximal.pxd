cimport cython
from libc.stdint cimport int64_t, uint64_t
from libcpp.vector cimport vector

from ...common.clock cimport Clock
from ...common.hashing cimport KeySet
from ..polytope.rows cimport Term

cdef struct Column:
    double cost
    double value
    int fixed  # 0, 1 or UNFIXED

# The sum of terms[start:start + length] is at most `limit`.
cdef struct PricedRow:
    double price
    double mean_price  # over the last run
    double limit
    double slack  # after the last run
    uint64_t key
    int start
    int length
    int age  # the runs since it last had a price

cdef struct Tableau:
    vector[Column] columns
    vector[PricedRow] rows
    vector[Term] terms

# A run works on the free columns alone, with the rows that they can still break.
cdef struct Entry:
    int column
    float coefficient

cdef struct Working:
    double push  # the price times the reach
    double total  # of the pushes after each sweep
    float limit
    float step
    int row
    int start  # in `loose`
    int length


@cython.final
cdef class ProximalLp:
    cdef Clock* clock
    cdef Tableau now
    cdef double estimate  # of the LP's optimum, after a run
    cdef double reach  # how far a unit of reduced cost moves a column
    cdef uint64_t random
    cdef KeySet keys  # of the rows

    cdef vector[double] aims  # the values that the columns would take without their bounds
    cdef vector[double] centres
    cdef vector[Working] working, unsorted
    cdef vector[Entry] entries, loose  # in the order of `working`, and of the rows

    cdef int reset(self, Clock* clock) except -1 nogil
    cdef int add_column(self, double cost) except -1 nogil
    cdef int add_row(self, const vector[Term]* terms, double limit) except -1 nogil
    cdef int drop_rows(self, int age) except -1 nogil
    cdef void price_last_row(self, double price) noexcept nogil
    cdef void move(self, int column, double value) noexcept nogil
    cdef void fix(self, int column, int value) noexcept nogil
    cdef int restore(self, const Tableau* earlier) except -1 nogil
    cdef int run(self, int least_sweeps, int64_t least_work) except -1 nogil

    cdef int list_keys(self) except -1 nogil
    cdef int gather(self) except -1 nogil
    cdef int reduce_row(self, int index, Working* working) except -1 nogil
    cdef void sweep(self) noexcept nogil
    cdef void recentre(self) noexcept nogil
    cdef void scatter(self, int n_sweeps) noexcept nogil
