from libc.stdint cimport int32_t, int64_t, uint64_t
from libcpp.vector cimport vector

from .node cimport Column, Node, entry_t

# A sparse column's entries in a table.
cdef struct Run:
    int64_t start
    int32_t count
    int32_t column

# Where a table starts in `runs` and in `entries`.
cdef struct Table:
    int64_t first_run
    int64_t first_entry


cdef class Candidates:
    cdef const int32_t[::1] sparse_features
    cdef const int64_t[::1] cell_starts
    cdef const entry_t[::1] cells
    cdef int64_t n_features, max_features
    cdef const int32_t* rows
    cdef const int32_t* slots
    cdef uint64_t state

    cdef vector[int32_t] dense_order

    cdef vector[Table] tables
    cdef vector[Run] runs
    cdef vector[entry_t] entries
    cdef int64_t n_entries
    cdef vector[int64_t] counts
    cdef vector[int32_t] touched

    cdef int64_t n_wanted, n_dense_drawn, next_run

    cdef void start_tree(self, const int32_t* rows, const int32_t* slots, uint64_t seed) noexcept
    cdef int push_table(self, const Node* node) except -1 nogil
    cdef void pop_table(self) noexcept nogil
    cdef void start_node(self, const Node* node) noexcept nogil
    cdef bint next(self, const Node* node, Column* column) noexcept nogil
    cdef bint want_another(self) noexcept nogil
    cdef void refresh(self, const Node* node, Run* run) noexcept nogil
