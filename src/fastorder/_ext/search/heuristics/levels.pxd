cimport cython
from libc.stdint cimport int16_t, uint8_t
from libcpp.vector cimport vector

from ...common.bits cimport word_t
from .moves cimport Moves

cdef struct Place:
    double change  # of the loss, with the noise
    int position  # in the sequence without the label
    bint joins  # whether it joins the level that starts there, or gets a new one before it


@cython.final
cdef class Levels(Moves):
    # By label and other label: what it adds to the loss to be after the other rather than before
    # it, and to be tied with it rather than halfway between those two.
    cdef vector[float] passing, joining
    cdef bint has_ties  # whether a tie can pay

    cdef vector[int16_t] sequence  # the labels, level by level
    cdef vector[uint8_t] is_first  # by position: whether a level starts there

    cdef int read_tables(self) except -1 nogil
    cdef double count_losses(self, const word_t* arcs, int label) noexcept nogil
    cdef Place take_out(self, int label) noexcept nogil
    cdef void put_in(self, int label, Place place) noexcept nogil
