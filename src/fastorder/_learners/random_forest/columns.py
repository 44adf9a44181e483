"""X as the growers of random forests read it. It is prepared once, for all trees and targets."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._ext.trees.random_forest.columns import DENSE_TRAIT, put_ranks, rank_columns, sort_columns
from ..._ext.trees.random_forest.grow_bits import BitGrower
from ..._ext.trees.random_forest.grow_rows import RowGrower
from ..._utils.aliases import FeatureMatrix
from ..._utils.threads import cut, run_pieces

# X is read in blocks of about this many cells, between which Ctrl-C takes effect.
_BLOCK_CELLS = 2**18
_FIRST_ROWS = 16
# A cell takes this many bytes while it is ranked.
_RANKING_BYTES = 12
# The share of nonzero cells from which sparse X is held as bits, and a column of it as ranks.
# Either then takes at most eight times the memory of the entries that it stands for.
_BITS_DENSITY = 1 / 512
_RANKS_DENSITY = 1 / 8
# Vectors read this far past the end of the ranks.
_SLACK_BYTES = 64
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

    A dense cell has the rank of its value among its column's different values, from 1 to the
    column's `highest`, with NaN last. Column c's rank starts at bit `c * cell_bits` of its row of
    `ranks`, lowest bit first. If the column has NaN, the column `twin_of[c]` is the same with NaN
    ranked 0. Values that count as equal are at most `spans[c]` ranks apart. The values themselves
    are read in X, which is `values`.

    The sparse features are in `by_column`, sorted by value, and in `by_row`.
    `_ext/trees/random_forest/cuts.pxd` lists the `traits` of a feature.
    """

    n_rows: int
    row_bytes: int
    cell_bits: int
    column_of: NDArray[np.int32]
    twin_of: NDArray[np.int32]
    traits: NDArray[np.uint8]
    spans: NDArray[np.int32]
    highest: NDArray[np.uint32]
    ranks: NDArray[np.uint8]
    values: NDArray[np.float32] | Compressed
    by_column: Compressed
    by_row: Compressed

    def make_grower(self, path: str, stop: NDArray[np.uint8]) -> RowGrower:
        return RowGrower(self, path, stop)

    def __sizeof__(self) -> int:
        values = self.values if isinstance(self.values, Compressed) else [self.values]
        return sum(part.nbytes for part in (self.ranks, *values, *self.by_column, *self.by_row))


ColumnTable = BitTable | RankTable


def make_bit_table(X: FeatureMatrix) -> BitTable | None:
    """None if a feature has three values or NaN, or if X is too sparse to be held as bits."""
    n_rows, n_features = X.shape
    if not isinstance(X, np.ndarray) and X.nnz < _BITS_DENSITY * n_rows * n_features:
        return None
    # Most other X give themselves away in a few rows, before any memory is spent.
    if (
        n_rows > _FIRST_ROWS
        and isinstance(X, np.ndarray)
        and make_bit_table(X[:_FIRST_ROWS]) is None
    ):
        return None
    # At first a bit says that a value is its feature's `other`, and not its `base`.
    base = _to_dense(X[:1])[0].copy()
    if not isinstance(X, np.ndarray):
        base[np.bincount(X.indices, minlength=n_features) < n_rows] = 0
    other = base.copy()
    bits = np.zeros((n_rows, -(-n_features // 512) * 64), np.uint8)
    used = bits[:, : -(-n_features // 8)]
    mark = _mark_cells if isinstance(X, np.ndarray) else _mark_entries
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


def make_rank_table(X: FeatureMatrix, n_threads: int) -> RankTable:
    """X is a float32 array, or a CSR matrix in canonical format."""
    n_rows, n_features = X.shape
    if isinstance(X, np.ndarray):
        n_nonzero = sum(np.count_nonzero(block != 0) for block in _row_blocks(X))
        if n_nonzero < _RANKS_DENSITY * X.size:
            X = sparse.vstack([sparse.csr_array(block) for block in _row_blocks(X)], "csr")
    if not isinstance(X, np.ndarray):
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
        with_nan = np.unique(X.indices[np.isnan(X.data) & is_dense[X.indices]])
    else:
        columns, dense = X, np.arange(n_features)
        by_column = by_row = Compressed.of(sparse.csr_array((1, 1), dtype=np.float32))
        with_nan = np.flatnonzero(
            np.any([np.isnan(rows.max(axis=0)) for rows in _row_blocks(X)], 0)
        )

    traits = np.zeros(n_features, np.uint8)
    starts, rows, values = by_column

    def sort(part: slice) -> None:
        traits[part] = sort_columns(starts[part.start : part.stop + 1], rows, values)

    step = _BLOCK_CELLS * len(starts) // (len(rows) + 1)
    run_pieces(sort, cut(len(starts) - 1, step), n_threads)

    traits[dense] = DENSE_TRAIT
    column_of = np.full(n_features, -1, np.int32)
    column_of[dense] = np.arange(len(dense))
    twin_of = np.full(len(dense), -1, np.int32)
    twin_of[column_of[with_nan]] = len(dense) + np.arange(len(with_nan))
    return RankTable(
        n_rows=n_rows,
        column_of=column_of,
        twin_of=twin_of,
        traits=traits,
        values=X if isinstance(X, np.ndarray) else Compressed.of(X),
        by_column=by_column,
        by_row=by_row,
        **_rank(columns, twin_of, n_threads),
    )


def _rank(columns: Any, twin_of: NDArray[np.int32], n_threads: int) -> dict[str, Any]:
    """The fields of a `RankTable` that hold the ranks of the dense `columns`."""
    n_rows, n_columns = columns.shape[0], len(twin_of)
    # A rank is read with the four bytes from its first, of which it may leave 7 bits to another.
    cell_bits = max(n_rows.bit_length(), 16) if n_rows < 2**25 else 32
    row_bytes = -(-(n_columns + int((twin_of >= 0).sum())) * cell_bits // 8)
    table = np.empty(n_rows * row_bytes + _SLACK_BYTES, np.uint8)
    # Otherwise the first column would wait for every page of memory, deaf to Ctrl-C.
    for part in cut(len(table), _BLOCK_CELLS):
        table[part] = 0
    highest, spans = np.empty(n_columns, np.uint32), np.empty(n_columns, np.int32)
    writing = threading.Lock()

    def rank(part: slice) -> None:
        ranks, highest[part], spans[part] = rank_columns(_to_dense(columns[:, part]))
        has_twin = twin_of[part] >= 0
        twins = ranks[has_twin]
        twins[twins == highest[part][has_twin, None]] = 0
        with writing:
            numbers = np.arange(part.start, part.stop, dtype=np.int32)
            put_ranks(ranks, numbers, table, row_bytes, cell_bits)
            put_ranks(twins, twin_of[part][has_twin], table, row_bytes, cell_bits)

    run_pieces(rank, cut(n_columns, _BLOCK_CELLS // _RANKING_BYTES // n_rows), n_threads)
    sizes = {"row_bytes": row_bytes, "cell_bits": cell_bits}
    return {"ranks": table, "highest": highest, "spans": spans, **sizes}


def _row_blocks(X: NDArray[np.float32]) -> Iterator[NDArray[np.float32]]:
    return (X[rows] for rows in cut(len(X), _BLOCK_CELLS // X.shape[1]))


def _to_dense(block: Any) -> NDArray[np.float32]:
    return block.toarray() if sparse.issparse(block) else block
