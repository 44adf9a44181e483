# distutils: language = c++
"""The random numbers that scikit-learn takes from a tree's seed, by way of NumPy's RandomState."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint32_t
from libcpp.algorithm cimport upper_bound
from libcpp.random cimport mt19937


cdef inline uint32_t mask_for(uint32_t largest) noexcept nogil:
    cdef uint32_t mask = 0
    while mask < largest:
        mask = 2 * mask + 1
    return mask


cdef uint32_t draw_state(uint32_t seed) noexcept nogil:
    """`RandomState(seed).randint(2**31 - 1)`, which seeds the draws of features."""
    cdef mt19937 generator = mt19937(seed)
    cdef uint32_t state = 0x7fffffff
    while state == 0x7fffffff:
        state = generator() & 0x7fffffff
    return state


cdef void draw_counts(
    uint32_t seed, int64_t n_rows, int64_t n_draws, const double* cdf, int32_t* counts
) noexcept nogil:
    """How often each row is among the draws: uniform ones, or by `cdf`, which ends with 1."""
    cdef mt19937 generator = mt19937(seed)
    cdef uint32_t mask = mask_for(n_rows - 1)
    cdef int64_t row, n_drawn = 0
    cdef double point
    cdef bint is_row
    for row in range(n_rows):
        counts[row] = 0
    if cdf == NULL:
        while n_drawn < n_draws:
            row = generator() & mask
            is_row = row < n_rows
            counts[row if is_row else row - n_rows] += is_row
            n_drawn += is_row
    else:
        for _ in range(n_draws):
            point = (generator() >> 5) * 2.0 ** -27
            point += (generator() >> 6) * 2.0 ** -53
            counts[upper_bound(cdf, cdf + n_rows - 1, point) - cdf] += 1


def bootstrap_counts(uint32_t seed, int64_t n_rows, int64_t n_draws, const double[::1] cdf):
    """How often the tree of this seed draws each row. `cdf` is the cumulated share of weight."""
    if not 0 < n_rows < 2**31 or (cdf is not None and cdf.shape[0] != n_rows):
        raise ValueError("there must be 1 to 2**31 - 1 rows, and a share for each")
    counts = np.empty(n_rows, np.int32)
    cdef int32_t[::1] view = counts
    cdef const double* shares = <const double*> NULL if cdf is None else &cdf[0]
    with nogil:
        draw_counts(seed, n_rows, n_draws, shares, &view[0])
    return counts
