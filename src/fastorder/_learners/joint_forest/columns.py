"""X as the joint forest's trees read it, prepared once for all of them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._ext.trees.joint_forest.levels import MOST_LEVELS, number_levels
from ..._utils.aliases import FeatureMatrix
from ..._utils.threads import cut, run_pieces

# A column is dense if more than this share of it is not 0.
_DENSE_SHARE = 0.3
# A piece of work reads about this many values: a small fraction of a second.
_PIECE_VALUES = 2**20


class Columns(NamedTuple):
    """The features that are not all 0. They depend on X's values alone, not on its format.

    Dense column c is the feature `dense_features[c]`. Row r has the level `levels[r, c]` in it, and
    level v stands for the keys from `bounds[c, v, 0]` to `bounds[c, v, 1]`. A key is an integer
    that rises with its value.

    In the sparse columns, row r has the entries `cells[cell_starts[r]:cell_starts[r + 1]]`, and
    zeros elsewhere. An entry has a key in its high half, and its column in its low half.
    """

    n_features: int
    dense_features: NDArray[np.int32]
    levels: NDArray[np.int16]
    bounds: NDArray[np.uint32]
    sparse_features: NDArray[np.int32]
    cell_starts: NDArray[np.int64]
    cells: NDArray[np.uint64]


def make_columns(X: FeatureMatrix, n_threads: int) -> Columns:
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
        *_find_levels(X, dense_features, n_threads),
        np.flatnonzero(counts).astype(np.int32),
        *_list_cells(X, counts, pieces),
    )


def _find_levels(
    X: FeatureMatrix, features: NDArray[np.int32], n_threads: int
) -> tuple[NDArray[np.int16], NDArray[np.uint32]]:
    n = X.shape[0]
    levels = np.empty((n, len(features)), np.int16)
    bounds = np.zeros((len(features), min(n, MOST_LEVELS), 2), np.uint32)
    if not isinstance(X, np.ndarray):
        X = X[:, features].tocsc()
        features = np.arange(len(features), dtype=np.int32)

    def number(columns: slice) -> None:
        values = X[:, features[columns]]
        if not isinstance(values, np.ndarray):
            values = values.toarray()
        entries = _make_entries(np.ascontiguousarray(values.T), np.arange(n))
        entries.sort()
        by_column = np.empty(entries.shape, np.int16)
        number_levels(entries, by_column, bounds[columns])
        levels[:, columns] = by_column.T

    run_pieces(number, cut(len(features), _PIECE_VALUES // n), n_threads)
    return levels, bounds


def _list_cells(
    X: FeatureMatrix, counts: NDArray[np.int64], pieces: list[slice]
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


def _find_nonzeros(
    X: FeatureMatrix, piece: slice
) -> tuple[NDArray[Any], NDArray[Any], NDArray[np.float32]]:
    """Rows within the piece, features and values, row after row."""
    if not isinstance(X, np.ndarray):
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
