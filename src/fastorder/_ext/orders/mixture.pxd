from libc.stdint cimport int32_t, int64_t
from libcpp.utility cimport pair
from libcpp.vector cimport vector

from ..common.bits cimport word_t
from ..common.tally cimport Tally
from .frequencies cimport Frequencies, Neighbour

# For a heavy label and 64 positions: the light labels whose best state is under it. The other sets
# leave out, and take in, those for which that and "incomparable" differ by rounding alone.
cdef struct Wishes:
    word_t wanted
    word_t needed
    word_t borne


cdef inline bint is_heavy(double marginal) noexcept nogil:
    # Short of 1/3 by more than any rounding.
    return marginal > 0.333


cdef class Mixture:
    cdef Frequencies frequencies
    cdef Tally tally  # the labels that occur, and their marginals
    cdef int64_t n_zeros  # the number of other labels
    cdef int64_t width  # the words of a set of positions in the tally
    cdef vector[Neighbour] neighbours
    cdef bint by_table, is_indexed
    cdef vector[int64_t] starts  # of each neighbour's labels in `seen`
    cdef vector[int32_t] seen  # the neighbours' labels, by position in the tally
    cdef vector[int32_t] places, found, indices, undecided
    cdef vector[vector[pair[int32_t, int32_t]]] holders
    cdef vector[pair[double, int32_t]] ranked
    cdef vector[double] table, both
    cdef vector[word_t] light
    cdef vector[Wishes] wishes

    cdef int load(self, int64_t row) except -1 nogil
    cdef int index_neighbours(self) except -1 nogil
    cdef int add_likeliest(
        self, vector[int32_t]* core, const word_t* positions, int64_t most
    ) except -1 nogil
    cdef int sort_by_label(self, vector[int32_t]* core) except -1 nogil
    cdef int count_pairs(self, const vector[int32_t]* core) except -1 nogil
    cdef int find_wishes(self, const vector[int32_t]* heavy, int64_t n_states) except -1 nogil
    cdef int count_with(self, int64_t place) except -1 nogil
    cdef void compare(self, int64_t heavy, int64_t n_states, Wishes* wishes) noexcept nogil
    cdef int place(self, const vector[int32_t]* core) except -1 nogil
    cdef int64_t find_core(self, int64_t neighbour) noexcept nogil
