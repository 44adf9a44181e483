from ..problem cimport Problem


cdef int offer_allowed(Problem problem) except -1 nogil
