"""Cutting X into blocks of rows, and preparing each for the quicker way through the trees.

Rows go down one by one, or together as bit sets, which pays if many of them meet the same splits.
Both ways reach the same leaves.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..._ext.trees.predict.walk import BLOCK_ROWS, HAS_AVX2, Walker
from ..._ext.trees.predict.walk_rows import DenseRows, SparseRows
from ..._ext.trees.predict.walk_sets import RowSets
from ..._utils.aliases import FeatureMatrix
from ..._utils.threads import cut

# A block of several rows has at most this many cells that are not 0. Each takes up to 350 bytes.
_BLOCK_CELLS = 2**19
# Rows that go down one by one are kept few enough to stay in the cache.
SINGLE_ROWS = 512

# Nanoseconds, of which only the ratios matter: a row's step, by the kind of X; a set's step; and
# what sets cost besides for each tree and for each cell.
_DENSE_STEP, _SPARSE_STEP = 5, 11
_SET_STEP, _SET_TREE, _SET_CELL = 12, 300, 50


@dataclass(frozen=True)
class Workload:
    """The number of trees, and on average a tree's splits and a row's steps through it."""

    n_trees: int
    n_splits: float
    depth: float
    n_features: int

    def favours_sets(self, n_rows: int, n_cells: int, is_sparse: bool) -> bool:
        steps = n_rows * self.depth
        # Sets take fewer steps than rows do, and fewer than there are splits.
        set_steps = steps * self.n_splits / max(steps + self.n_splits, 1)
        per_tree = _SET_STEP * set_steps + _SET_TREE + _SET_CELL * n_cells / self.n_trees
        # Full columns tend to have many values, which must be sorted and searched.
        per_tree *= 1 + n_cells / (n_rows * self.n_features)
        return per_tree < steps * (_SPARSE_STEP if is_sparse else _DENSE_STEP)


def plan_blocks(
    X: FeatureMatrix, max_rows: int, workload: Workload
) -> Iterator[tuple[slice, bool]]:
    """Slices of an array's or CSR matrix's rows, and whether each is quicker to walk as sets."""
    for rows, n_cells in _cut_blocks(X, max_rows):
        n_rows = rows.stop - rows.start
        as_sets = workload.favours_sets(n_rows, n_cells, sparse.issparse(X))
        for run in cut(n_rows, n_rows if as_sets else SINGLE_ROWS):
            yield slice(rows.start + run.start, rows.start + run.stop), as_sets


def _cut_blocks(X: FeatureMatrix, max_rows: int) -> Iterator[tuple[slice, int]]:
    """Slices of rows, each with its number of cells that are not 0."""

    def halve(start: int, stop: int) -> Iterator[tuple[slice, int]]:
        if isinstance(X, np.ndarray):
            n_cells = int(np.count_nonzero(X[start:stop] != 0))
        else:
            n_cells = int(X.indptr[stop] - X.indptr[start])
        if n_cells <= _BLOCK_CELLS or stop - start == 1:
            yield slice(start, stop), n_cells
        else:
            yield from halve(start, (start + stop) // 2)
            yield from halve((start + stop) // 2, stop)

    n = X.shape[0]
    n_blocks = -(-n // min(max_rows, BLOCK_ROWS))
    for block in range(n_blocks):
        yield from halve(n * block // n_blocks, n * (block + 1) // n_blocks)


def make_walker(X: FeatureMatrix, rows: slice, precision: np.dtype, as_sets: bool) -> Walker:
    """Prepare rows of an array, or of a CSR matrix that has no cell twice."""
    n_rows = rows.stop - rows.start
    if isinstance(X, np.ndarray):
        block = np.ascontiguousarray(X[rows], precision)
        if not as_sets:
            return DenseRows(block, HAS_AVX2)
        places = np.flatnonzero(block != 0)
        owners, features = np.divmod(places, X.shape[1])
        values = block.take(places)
    else:
        starts = X.indptr[rows.start : rows.stop + 1]
        owners = np.arange(n_rows, dtype=np.int32).repeat(starts[1:] - starts[:-1])
        cells = slice(starts[0], starts[-1])
        features = X.indices[cells]
        values = X.data[cells].astype(precision, copy=False)
    return (RowSets if as_sets else SparseRows)(
        (n_rows, X.shape[1]),
        np.ascontiguousarray(owners, np.int32),
        np.ascontiguousarray(features, np.int32),
        values.astype(np.float64),
        precision.itemsize == 8,
        HAS_AVX2,
    )
