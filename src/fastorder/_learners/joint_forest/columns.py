"""X as the joint forest's trees read it, prepared once for all of them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._utils.threads import cut, run_pieces

# A column is dense if more than this share of it is not 0.
_DENSE_SHARE = 0.3
# A piece of work reads about this many values: a small fraction of a second.
_PIECE_VALUES = 2**20


class Columns(NamedTuple):
    """The features that are not all 0. They depend on X's values alone, not on its format.

    An entry has a value's key in its high half, and an index in its low half. Dense column c is
    the feature `dense_features[c]`: `dense_entries[c]` are its sorted entries by row, among which
    row r stands at `places[c, r]`. In the sparse columns, row r has the entries by column
    `cells[cell_starts[r]:cell_starts[r + 1]]`, and zeros elsewhere.
    """

    n_features: int
    dense_features: NDArray[np.int32]
    dense_entries: NDArray[np.uint64]
    places: NDArray[np.int32]
    sparse_features: NDArray[np.int32]
    cell_starts: NDArray[np.int64]
    cells: NDArray[np.uint64]


def make_columns(X: Any, n_threads: int) -> Columns:
    """Prepare a float32 array, or a CSR matrix with sorted indices and no duplicates."""
    n, n_features = X.shape
    # `size` counts the stored values of a sparse matrix.
    pieces = cut(n, _PIECE_VALUES * n // max(X.size, 1))
    counts = np.zeros(n_features, np.int64)
    for rows in pieces:
        if sparse.issparse(X):
            np.add.at(counts, _find_nonzeros(X, rows)[1], 1)
        else:
            counts += np.count_nonzero(X[rows], axis=0)
    is_dense = counts > _DENSE_SHARE * n
    counts[is_dense] = 0
    dense_features = np.flatnonzero(is_dense).astype(np.int32)
    return Columns(
        n_features,
        dense_features,
        *_sort_dense(X, dense_features, pieces, n_threads),
        np.flatnonzero(counts).astype(np.int32),
        *_list_cells(X, counts, pieces),
    )


def _sort_dense(
    X: Any, features: NDArray[np.int32], pieces: list[slice], n_threads: int
) -> tuple[NDArray[np.uint64], NDArray[np.int32]]:
    n = X.shape[0]
    entries = np.empty((len(features), n), np.uint64)
    places = np.empty((len(features), n), np.int32)

    def fill(rows: slice) -> None:
        values = X[rows][:, features]
        values = values.toarray() if sparse.issparse(values) else values
        entries[:, rows] = _make_entries(values.T, np.arange(rows.start, rows.stop))

    def sort(columns: slice) -> None:
        entries[columns].sort()
        rows = entries[columns].astype(np.uint32)
        np.put_along_axis(places[columns], rows, np.arange(n, dtype=np.int32), axis=1)

    if len(features):
        run_pieces(fill, pieces, n_threads)
        run_pieces(sort, cut(len(features), _PIECE_VALUES // n), n_threads)
    return entries, places


def _list_cells(
    X: Any, counts: NDArray[np.int64], pieces: list[slice]
) -> tuple[NDArray[np.int64], NDArray[np.uint64]]:
    """The rows' entries in the features whose `counts` of them are not 0."""
    starts, cells = np.zeros(X.shape[0] + 1, np.int64), np.empty(counts.sum(), np.uint64)
    column_of = np.cumsum(counts > 0, dtype=np.int32) - 1
    for piece in pieces if len(cells) else []:
        rows, features, values = _find_nonzeros(X, piece)
        kept, first = counts[features] > 0, starts[piece.start]
        sizes = np.bincount(rows[kept], minlength=piece.stop - piece.start)
        starts[1:][piece] = first + np.cumsum(sizes)
        cells[first : starts[piece.stop]] = _make_entries(values[kept], column_of[features[kept]])
    return starts, cells


def _find_nonzeros(X: Any, piece: slice) -> tuple[NDArray[Any], NDArray[Any], NDArray[np.float32]]:
    """Rows within the piece, features and values, row after row."""
    if sparse.issparse(X):
        cells = X[piece].tocoo()
        cells.eliminate_zeros()
        return cells.row, cells.col, cells.data
    rows, features = np.divmod(np.flatnonzero(X[piece] != 0), X.shape[1])
    return rows, features, X[piece][rows, features]


def _make_entries(values: NDArray[np.float32], indices: NDArray[Any]) -> NDArray[np.uint64]:
    # Adding 0 turns -0 into 0. A negative number rises as its bits fall, so those are flipped.
    bits = (values + np.float32(0)).view(np.int32)
    keys = (bits ^ (bits >> 31 | np.int32(-(2**31)))).view(np.uint32)
    keys[np.isnan(values)] = 2**32 - 1
    return keys.astype(np.uint64) << 32 | indices.astype(np.uint64)
