# distutils: language = c++
"""Preparing the columns of X as `RankTable` describes them."""

import numpy as np

from libc.math cimport fabsf
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy
from libcpp.algorithm cimport is_sorted, sort
from libcpp.vector cimport vector

from .cuts cimport DENSE, NEAR_ZERO, ONE_VALUE, are_apart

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


def rank_columns(const float[:, :] X):
    """The ranks of some columns, `(columns, rows)`, and each column's highest rank and span."""
    cdef int64_t row, column, n_rows = X.shape[0], n_columns = X.shape[1]
    cdef uint64_t[:, ::1] keys = np.empty((n_columns, n_rows), np.uint64)
    with nogil:
        for column in range(n_columns):
            for row in range(n_rows):
                keys[column, row] = <uint64_t> encode(X[row, column]) << 32 | row
    np.asarray(keys).sort()  # NumPy does this in vectors

    cdef uint32_t[:, ::1] ranks = np.empty((n_columns, n_rows), np.uint32)
    cdef uint32_t[::1] highest = np.empty(n_columns, np.uint32)
    cdef int32_t[::1] spans = np.empty(n_columns, np.int32)
    cdef int64_t rank, span
    cdef uint32_t code, last
    cdef uint64_t key
    with nogil:
        for column in range(n_columns):
            # The different codes take the place of the keys that have been read.
            rank, last = 0, 0  # no value has the code 0
            for row in range(n_rows):
                key = keys[column, row]
                code = key >> 32
                rank += code != last
                ranks[column, <uint32_t> key], keys[column, rank - 1] = rank, code
                last = code
            span = 0
            for row in range(1, rank):
                if not are_apart(decode(keys[column, row - span - 1]), decode(keys[column, row])):
                    span += 1
            spans[column], highest[column] = span, rank
    return np.asarray(ranks), np.asarray(highest), np.asarray(spans)


def put_ranks(
    const uint32_t[:, ::1] ranks, const int32_t[::1] columns, uint8_t[::1] table,
    int64_t row_bytes, int64_t cell_bits,
):
    """Write ranks to columns of a table that are still 0. This rewrites their neighbours too."""
    cdef int64_t row, k, bit
    cdef uint8_t* place
    cdef uint32_t word
    with nogil:
        for k in range(columns.shape[0]):
            bit = columns[k] * cell_bits
            for row in range(ranks.shape[1]):
                place = &table[row * row_bytes + (bit >> 3)]
                memcpy(&word, place, 4)
                word |= ranks[k, row] << (bit & 7)
                memcpy(place, &word, 4)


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
