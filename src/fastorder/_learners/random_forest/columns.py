"""X as the growers of random forests read it. It is prepared once, for all trees and targets."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._ext.trees.random_forest.columns import DENSE_TRAIT, rank_columns, sort_columns
from ..._ext.trees.random_forest.grow_bits import BitGrower
from ..._ext.trees.random_forest.grow_rows import RowGrower
from ..._utils.threads import cut, run_pieces

# X is read in blocks of about this many cells, between which Ctrl-C takes effect.
_BLOCK_CELLS = 2**18
# The share of nonzero cells from which sparse X is held as bits, and a column of it as ranks.
# Either then takes at most eight times the memory of the entries that it stands for.
_BITS_DENSITY = 1 / 512
_RANKS_DENSITY = 1 / 8
_SLACK_RANKS = 32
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

    Dense column c has the value `levels[level_starts[c] + ranks[row * width + c]]`. Its levels are
    NaN and then its different values, sorted with NaN last. If it has NaN, the column `twin_of[c]`
    is the same with NaN ranked 0. Levels that count as equal are at most `spans[c]` ranks apart.

    The sparse features are in `by_column`, sorted by value, and in `by_row`.
    `_ext/trees/random_forest/cuts.pxd` lists the `traits` of a feature.
    """

    n_rows: int
    width: int
    rank_bits: int
    column_of: NDArray[np.int32]
    twin_of: NDArray[np.int32]
    traits: NDArray[np.uint8]
    spans: NDArray[np.int32]
    ranks: NDArray[Any]
    level_starts: NDArray[np.int64]
    levels: NDArray[np.float32]
    by_column: Compressed
    by_row: Compressed

    def make_grower(self, path: str, stop: NDArray[np.uint8]) -> RowGrower:
        return RowGrower(self, path, stop)

    def __sizeof__(self) -> int:
        return sum(part.nbytes for part in (self.ranks, self.levels, *self.by_column, *self.by_row))


Table = BitTable | RankTable


def make_bit_table(X: Any) -> BitTable | None:
    """None if a feature has three values or NaN, or if X is too sparse to be held as bits."""
    n_rows, n_features = X.shape
    if sparse.issparse(X) and X.nnz < _BITS_DENSITY * n_rows * n_features:
        return None
    # At first a bit says that a value is its feature's `other`, and not its `base`.
    base = _to_dense(X[:1])[0].copy()
    if sparse.issparse(X):
        base[np.bincount(X.indices, minlength=n_features) < n_rows] = 0
    other = base.copy()
    bits = np.zeros((n_rows, -(-n_features // 512) * 64), np.uint8)
    used = bits[:, : -(-n_features // 8)]
    mark = _mark_entries if sparse.issparse(X) else _mark_cells
    for rows in cut(n_rows, _BLOCK_CELLS * n_rows // max(X.size, 1)):
        if not mark(X[rows], base, other, used[rows]):
            return None

    lows, highs = np.minimum(base, other), np.maximum(base, other)
    used ^= np.packbits(other < base, bitorder="little")
    used &= np.packbits(highs > lows + _EQUAL_WITHIN, bitorder="little")
    return BitTable(bits.view("<u8").astype(np.uint64, copy=False), lows, highs)


def _mark_cells(block: Any, base: NDArray[Any], other: NDArray[Any], bits: NDArray[Any]) -> bool:
    """Set the bits of some rows, and note the `other` values. False on a third value or NaN."""
    differs = block != base
    new = np.flatnonzero(differs.any(axis=0) & (other == base))
    other[new] = block[differs[:, new].argmax(axis=0), new]
    bits[:] = np.packbits(differs, 1, bitorder="little")
    return not (differs & (block != other)).any()


def _mark_entries(block: Any, base: NDArray[Any], other: NDArray[Any], bits: NDArray[Any]) -> bool:
    """As `_mark_cells`, for a CSR matrix."""
    entries = block.tocoo()
    differs = entries.data != base[entries.col]
    rows, features, values = entries.row[differs], entries.col[differs], entries.data[differs]
    is_new = other[features] == base[features]
    other[features[is_new]] = values[is_new]
    np.add.at(bits, (rows, features >> 3), (1 << (features & 7)).astype(np.uint8))
    return bool((other[features] == values).all())


def make_rank_table(X: Any, n_threads: int) -> RankTable:
    """X is a float32 array, or a CSR matrix in canonical format."""
    n_rows, n_features = X.shape
    if not sparse.issparse(X):
        n_nonzero = sum(np.count_nonzero(block != 0) for block in _row_blocks(X))
        if n_nonzero < _RANKS_DENSITY * X.size:
            X = sparse.vstack([sparse.csr_array(block) for block in _row_blocks(X)], "csr")
    if sparse.issparse(X):
        columns = X.tocsc()
        is_dense = np.diff(columns.indptr) >= _RANKS_DENSITY * n_rows
        dense = np.flatnonzero(is_dense)
        rest = X
        if len(dense):
            columns, rest = columns[:, dense], X.copy()
            rest.data[is_dense[rest.indices]] = 0
            rest.eliminate_zeros()
        by_column = Compressed.of(rest.tocsc() if len(dense) else columns)
        by_row = Compressed.of(rest)
    else:
        columns, dense = X, np.arange(n_features)
        by_column = by_row = Compressed.of(sparse.csr_array((1, 1), dtype=np.float32))

    traits = np.zeros(n_features, np.uint8)
    starts, rows, values = by_column

    def sort(part: slice) -> None:
        traits[part] = sort_columns(starts[part.start : part.stop + 1], rows, values)

    step = _BLOCK_CELLS * len(starts) // (len(rows) + 1)
    run_pieces(sort, cut(len(starts) - 1, step), n_threads)

    flat, ranks = _allocate_ranks(n_rows, len(dense), np.uint16 if n_rows < 2**16 else np.uint32)
    traits[dense] = DENSE_TRAIT
    spans = np.empty(len(dense), np.int32)
    level_starts = np.zeros(len(dense) + 1, np.int64)
    levels = {}

    def rank(part: slice) -> None:
        block = _to_dense(columns[:, part])
        found = rank_columns(block, ranks[:, part])
        levels[part.start], level_starts[1:][part], spans[part] = found

    run_pieces(rank, cut(len(dense), _BLOCK_CELLS // n_rows), n_threads)
    highest = level_starts[1:] - 1
    level_starts = level_starts.cumsum()
    all_levels = np.empty(level_starts[-1], np.float32)
    for first in sorted(levels, reverse=True):
        own = levels.pop(first)
        all_levels[level_starts[first] :][: len(own)] = own

    column_of = np.full(n_features, -1, np.int32)
    column_of[dense] = np.arange(len(dense))
    with_nan = np.flatnonzero(np.isnan(all_levels[level_starts[1:] - 1]))
    twin_of = np.full(len(dense), -1, np.int32)
    twin_of[with_nan] = len(dense) + np.arange(len(with_nan))
    if len(with_nan):
        flat, wider = _allocate_ranks(n_rows, len(dense) + len(with_nan), ranks.dtype)
        for part in cut(n_rows, _BLOCK_CELLS // len(dense)):
            twins = ranks[part, with_nan]
            wider[part] = np.hstack([ranks[part], twins * (twins != highest[with_nan])])
    return RankTable(
        n_rows=n_rows,
        width=len(dense) + len(with_nan),
        rank_bits=int(highest.max(initial=1)).bit_length(),
        column_of=column_of,
        twin_of=twin_of,
        traits=traits,
        spans=spans,
        ranks=flat,
        level_starts=level_starts,
        levels=all_levels,
        by_column=by_column,
        by_row=by_row,
    )


def _allocate_ranks(n_rows: int, width: int, dtype: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    """An array with the slack that vectors read past its end, and the table at its start."""
    flat = np.empty(n_rows * width + _SLACK_RANKS, dtype)
    # Otherwise the first column would wait for every page of memory, deaf to Ctrl-C.
    for part in cut(len(flat), _BLOCK_CELLS):
        flat[part] = 0
    return flat, flat[:-_SLACK_RANKS].reshape(n_rows, width)


def _row_blocks(X: NDArray[np.float32]) -> Iterator[NDArray[np.float32]]:
    return (X[rows] for rows in cut(len(X), _BLOCK_CELLS // X.shape[1]))


def _to_dense(block: Any) -> NDArray[np.float32]:
    return block.toarray() if sparse.issparse(block) else block
