cimport cython
from libc.stdint cimport int64_t
from libcpp.vector cimport vector

from ..common.bits cimport word_t


@cython.final
cdef class Components:
    cdef int n_labels
    cdef int64_t width
    cdef vector[word_t] arcs  # of the graph
    cdef vector[int] labels  # by component; no arc leads to an earlier one
    cdef vector[int] starts  # of each component in `labels`, and then the end
    cdef int largest  # number of labels in a component

    cdef vector[word_t] unseen
    cdef vector[int] path

    cdef int clear(self) except -1 nogil
    cdef int find(self) except -1 nogil
    cdef int write_chain(self, word_t* arcs, bint ties) except -1 nogil

    cdef int explore(self, const word_t* arcs, int root, vector[int]* finished) except -1 nogil
