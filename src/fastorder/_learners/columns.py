"""X as the growers of random forests read it. It is prepared once, for all trees and targets."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._ext.trees.grow_bits import BitGrower
from .._ext.trees.grow_rows import RowGrower, sort_columns
from .._utils.threads import cut, run_pieces

# X is read in blocks of about this many cells, between which Ctrl-C takes effect.
_BLOCK_CELLS = 2**18
# The share of nonzero cells from which sparse X is held as bits, and a column of it as ranks.
# Either then takes at most eight times the memory of the entries that it stands for.
_BITS_DENSITY = 1 / 512
_RANKS_DENSITY = 1 / 8
_EQUAL_WITHIN = np.float32(1e-7)


class Compressed(NamedTuple):
    """The arrays of a CSR or CSC matrix."""

    starts: NDArray[np.int64]
    indices: NDArray[np.int32]
    values: NDArray[np.float32]

    @classmethod
    def of(cls, matrix: Any) -> "Compressed":
        return cls(
            np.ascontiguousarray(matrix.indptr, np.int64),
            np.ascontiguousarray(matrix.indices, np.int32),
            np.ascontiguousarray(matrix.data),
        )


@dataclass(frozen=True, eq=False, repr=False)
class BitTable:
    """Features of one or two values: each row's set of those that have the higher of two."""

    bits: NDArray[np.uint64]
    lows: NDArray[np.float32]
    highs: NDArray[np.float32]

    def make_grower(self, path: str, stop: NDArray[np.uint8]) -> BitGrower:
        return BitGrower(self.bits, self.lows, self.highs, path, stop)

    def __sizeof__(self) -> int:
        # Dask sends an argument only once if it looks large.
        return self.bits.nbytes


@dataclass(frozen=True, eq=False, repr=False)
class RankTable:
    """Any features. Those with a `column_of` are dense, and the others, with -1, are sparse.

    Dense column c has the value `ranked[c, ranks[c, row]]`, where `ranked[c]` is NaN and then the
    sorted column, and equal values share a rank. If it has NaN, `ranks[twin_of[c]]` is the same
    with NaN ranked first. The sparse features are in `by_column`, sorted by value, and in `by_row`.
    """

    column_of: NDArray[np.int32]
    twin_of: NDArray[np.int32]
    ranks: NDArray[np.int32]
    ranked: NDArray[np.float32]
    by_column: Compressed
    by_row: Compressed

    def make_grower(self, path: str, stop: NDArray[np.uint8]) -> RowGrower:
        return RowGrower(self, path, stop)

    def __sizeof__(self) -> int:
        return sum(part.nbytes for part in (self.ranks, self.ranked, *self.by_column, *self.by_row))


Table = BitTable | RankTable


def make_bit_table(X: Any) -> BitTable | None:
    """None if a feature has three values or NaN, or if X is too sparse to be held as bits."""
    n_rows, n_features = X.shape
    if sparse.issparse(X) and X.nnz < _BITS_DENSITY * n_rows * n_features:
        return None
    lows = np.full(n_features, np.inf, np.float32)
    highs = -lows
    for _, block in _row_blocks(X):
        np.minimum(lows, block.min(axis=0), out=lows)
        np.maximum(highs, block.max(axis=0), out=highs)
        if not ((block == lows) | (block == highs)).all():
            return None

    varies = highs > lows + _EQUAL_WITHIN
    bits = np.zeros((n_rows, -(-n_features // 512) * 64), np.uint8)
    for rows, block in _row_blocks(X):
        # A value that was the highest or lowest yet may have turned out to be a third.
        is_high = block == highs
        if not (is_high | (block == lows)).all():
            return None
        bits[rows, : -(-n_features // 8)] = np.packbits(is_high & varies, 1, bitorder="little")
    return BitTable(bits.view("<u8").astype(np.uint64, copy=False), lows, highs)


def make_rank_table(X: Any, n_threads: int) -> RankTable:
    """X is a float32 array, or a CSR matrix in canonical format."""
    n_rows, n_features = X.shape
    if not sparse.issparse(X):
        n_nonzero = sum(np.count_nonzero(block != 0) for _, block in _row_blocks(X))
        if n_nonzero < _RANKS_DENSITY * X.size:
            X = sparse.vstack([sparse.csr_array(block) for _, block in _row_blocks(X)], "csr")
    if sparse.issparse(X):
        columns = X.tocsc()
        dense = np.flatnonzero(np.diff(columns.indptr) >= _RANKS_DENSITY * n_rows)
        by_column, by_row = Compressed.of(columns), Compressed.of(X)
    else:
        columns, dense = X, np.arange(n_features)
        by_column = by_row = Compressed.of(sparse.csr_array((1, 1), dtype=np.float32))

    ranks = np.empty((len(dense), n_rows), np.int32)
    ranked = np.full((len(dense), n_rows + 1), np.nan, np.float32)
    run_pieces(
        lambda part: _rank(_to_dense(columns[:, dense[part]]).T, ranks[part], ranked[part, 1:]),
        cut(len(dense), _BLOCK_CELLS // n_rows),
        n_threads,
    )
    starts, rows, values = by_column
    run_pieces(
        lambda part: sort_columns(starts[part.start : part.stop + 1], rows, values),
        cut(len(starts) - 1, _BLOCK_CELLS * len(starts) // (len(rows) + 1)),
        n_threads,
    )

    column_of = np.full(n_features, -1, np.int32)
    column_of[dense] = np.arange(len(dense))
    with_nan = np.flatnonzero(np.isnan(ranked[:, -1]))
    twin_of = np.full(len(dense), -1, np.int32)
    if len(with_nan):
        twin_of[with_nan] = len(dense) + np.arange(len(with_nan))
        twins = ranks[with_nan]
        twins[twins == twins.max(axis=1, keepdims=True)] = 0
        ranks = np.concatenate([ranks, twins])
    return RankTable(column_of, twin_of, ranks, ranked, by_column, by_row)


def _rank(columns: NDArray[np.float32], ranks: NDArray[np.int32], ranked: NDArray[Any]) -> None:
    """Sort each of `columns` into `ranked`. A value's rank is its first position there, from 1."""
    order = columns.argsort(axis=1)
    ranked[:] = np.take_along_axis(columns, order, axis=1)
    firsts = np.ones(order.shape, np.int32)
    is_new = (ranked[:, 1:] != ranked[:, :-1]) & ~np.isnan(ranked[:, :-1])
    firsts[:, 1:] = is_new * np.arange(2, order.shape[1] + 1, dtype=np.int32)
    np.put_along_axis(ranks, order, np.maximum.accumulate(firsts, axis=1), axis=1)


def _row_blocks(X: Any) -> Iterator[tuple[slice, NDArray[np.float32]]]:
    for rows in cut(X.shape[0], _BLOCK_CELLS // X.shape[1]):
        yield rows, _to_dense(X[rows])


def _to_dense(block: Any) -> NDArray[np.float32]:
    return block.toarray() if sparse.issparse(block) else block
