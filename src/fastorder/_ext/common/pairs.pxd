"""Types and pair indexing shared by the kernels."""

from libc.stdint cimport int64_t

cdef enum:
    OVER = 0  # the first label of the pair is over the second
    UNDER = 1
    INCOMPARABLE = 2
    TIED = 3


cdef inline int64_t pair_index(int64_t i, int64_t j, int64_t n_labels) noexcept nogil:
    """The position of the pair i < j in numpy.triu_indices order."""
    return ((i * (2 * n_labels - i - 3)) >> 1) + j - 1
