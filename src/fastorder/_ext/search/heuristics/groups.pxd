cimport cython
from libcpp.vector cimport vector

from .moves cimport Moves


@cython.final
cdef class Groups(Moves):
    cdef vector[float] joining  # by label and other label: what their tie adds to the loss
    cdef vector[double] sums  # by group and label: `joining`, summed over the group
    cdef vector[int] groups  # by label
    cdef vector[int] sizes  # by group
    cdef int n_open  # the first groups, which alone may grow above temperature 0

    cdef int read_table(self) except -1 nogil
    cdef int find_empty(self) except -1 nogil
    cdef void put(self, int label, int group, int sign) noexcept nogil
