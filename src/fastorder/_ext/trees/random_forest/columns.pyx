# distutils: language = c++
"""Preparing the columns of X for `RowGrower`. `_learners/random_forest/columns.py` describes the results."""

import numpy as np

from libc.math cimport NAN, fabsf
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy
from libcpp.algorithm cimport is_sorted, sort
from libcpp.vector cimport vector

from .cuts cimport DENSE, NEAR_ZERO, ONE_VALUE, are_apart
from .ranks cimport Rank

DENSE_TRAIT = DENSE
cdef uint32_t SIGN = 0x80000000u


cdef inline uint32_t encode(float value) noexcept nogil:
    """A number that sorts as `value` does, with NaN last. Both zeros have the same."""
    cdef uint32_t bits
    value += 0
    memcpy(&bits, &value, 4)
    return (bits ^ (SIGN | -(bits >> 31))) | -<uint32_t> (value != value)


cdef inline float decode(uint32_t code) noexcept nogil:
    cdef float value
    code ^= SIGN | ((code >> 31) - 1)
    memcpy(&value, &code, 4)
    return value


def rank_columns(const float[:, :] X, Rank[:, :] ranks):
    """Fill in the `ranks` of some columns. Returns their levels, counts of levels and spans."""
    cdef int64_t row, column, n_rows = X.shape[0], n_columns = X.shape[1]
    if ranks.shape[0] != n_rows or ranks.shape[1] != n_columns or n_rows == 0:
        raise ValueError("there must be rows, and a rank for each value")
    cdef uint64_t[:, ::1] keys = np.empty((n_columns, n_rows), np.uint64)
    with nogil:
        for column in range(n_columns):
            for row in range(n_rows):
                keys[column, row] = <uint64_t> encode(X[row, column]) << 32 | row
    np.asarray(keys).sort()  # NumPy does this in vectors

    cdef float[::1] levels = np.empty(n_columns * (n_rows + 1), np.float32)
    cdef int64_t[::1] counts = np.empty(n_columns, np.int64)
    cdef int32_t[::1] spans = np.zeros(n_columns, np.int32)
    cdef int64_t rank, span, first = 0
    cdef uint32_t code, last
    cdef uint64_t key
    with nogil:
        for column in range(n_columns):
            levels[first], rank, last = NAN, 0, 0  # no value has the code 0
            for row in range(n_rows):
                key = keys[column, row]
                code = key >> 32
                rank += code != last
                ranks[<uint32_t> key, column], levels[first + rank] = rank, decode(code)
                last = code
            span = 0
            for row in range(first + 2, first + rank + 1):
                if not are_apart(levels[row - span - 1], levels[row]):
                    span += 1
            spans[column], counts[column] = span, rank + 1
            first += rank + 1
    return np.array(levels[:first]), np.asarray(counts), np.asarray(spans)


def sort_columns(const int64_t[::1] starts, int32_t[::1] rows, float[::1] values):
    """Sort each column of a CSC matrix by value, with NaN last, and return their traits.

    `starts` may be a part of the matrix's.
    """
    cdef uint8_t[::1] traits = np.zeros(starts.shape[0] - 1, np.uint8)
    cdef vector[uint64_t] keys
    cdef int64_t column, k, first, n
    cdef bint is_near_zero
    with nogil:
        for column in range(starts.shape[0] - 1):
            first, n = starts[column], starts[column + 1] - starts[column]
            keys.resize(n)
            is_near_zero = False
            for k in range(n):
                keys[k] = <uint64_t> encode(values[first + k]) << 32 | rows[first + k]
                is_near_zero |= not are_apart(0, fabsf(values[first + k]))
                is_near_zero |= not are_apart(-fabsf(values[first + k]), 0)
            if not is_sorted(keys.begin(), keys.end()):
                sort(keys.begin(), keys.end())
                for k in range(n):
                    values[first + k], rows[first + k] = decode(keys[k] >> 32), <int32_t> keys[k]
            traits[column] = NEAR_ZERO * is_near_zero
            if n and values[first] == values[first + n - 1]:
                traits[column] |= ONE_VALUE
    return np.asarray(traits)
