cimport cython
from libcpp.vector cimport vector

from ...common.bits cimport word_t
from ..problem cimport Problem


@cython.final
cdef class Suspects:
    cdef Problem problem
    cdef vector[word_t] arcs, arcs_in

    cdef const word_t* find(
        self, const word_t* some, const word_t* some_in, const word_t* full, const word_t* full_in
    ) except NULL nogil
