"""Decision trees packed into flat arrays."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy import sparse

from ..._ext.trees.predict import walk as kernel
from ..._ext.trees.split import SPLIT32, SPLIT64
from ..._saving import Arrays, Stored
from ..._utils.aliases import FeatureMatrix
from ..._utils.arrays import check_layout, check_starts, require
from ..._utils.threads import cut, run_pieces
from .walkers import Workload, make_walker, plan_blocks

_ARRAYS = ("splits", "roots", "values", "starts")
# A split keeps its feature in 30 bits.
_MAX_FEATURES = 2**30

# Dense rows are converted this many bytes at a time.
_DENSE_BYTES = 2**25
# A piece of work is about this many walks of a row through a tree, in at most this many trees.
_PIECE_WALKS = 2**17
_PIECE_TREES = 2**14
# The depth of the walks is estimated from this many rows in this many trees.
_SAMPLE_ROWS = 8
_SAMPLE_TREES = 16


def split_dtype(precision: DTypeLike) -> np.dtype:
    return SPLIT64 if np.dtype(precision) == np.float64 else SPLIT32


@dataclass(frozen=True)
class Forest:
    """The trees of one model, as `_ext/trees/split.pxd` describes. A leaf is a row of `values`."""

    splits: NDArray[np.void]
    roots: NDArray[np.int32]
    values: NDArray[np.float64]

    @classmethod
    def constant(cls, values: Any, precision: DTypeLike) -> Self:
        splits = np.empty(0, split_dtype(precision))
        return cls(splits, np.array([~0], np.int32), np.array([values], np.float64))

    @classmethod
    def merge(cls, forests: Sequence["Forest"]) -> "Forest":
        """One forest with the trees of all."""
        splits, roots = [], []
        n_splits = n_leaves = 0
        for forest in forests:
            splits.append(forest.splits.copy())
            roots.append(forest.roots.copy())
            for nodes in (splits[-1]["left"], splits[-1]["right"], roots[-1]):
                nodes += np.where(nodes < 0, -n_leaves, n_splits)
            n_splits += len(forest.splits)
            n_leaves += len(forest.values)
        values = np.concatenate([forest.values for forest in forests])
        return cls(np.concatenate(splits), np.concatenate(roots), values)


def make_splits(
    feature: NDArray[Any], nan_left: NDArray[Any], left: Any, right: Any, threshold: NDArray[Any]
) -> NDArray[np.void]:
    splits = np.empty(len(feature), split_dtype(threshold.dtype))
    splits["test"] = 2 * feature + (nan_left == 0)
    splits["left"], splits["right"], splits["threshold"] = left, right, threshold
    return splits


def pack_trees(trees: Sequence[Any], leaves: NDArray[Any], values: NDArray[np.float64]) -> Forest:
    """Pack scikit-learn `Tree`s; `leaves` gives each of their leaves in turn a row of `values`."""

    def gather(field: str) -> NDArray[Any]:
        return np.concatenate([getattr(tree, field) for tree in trees])

    sizes = [tree.node_count for tree in trees]
    roots = np.cumsum(sizes) - sizes
    left = gather("children_left")
    inner = left >= 0
    nodes = np.cumsum(inner, dtype=np.int32) - 1
    nodes[~inner] = ~leaves
    offsets = np.repeat(roots, sizes)[inner]

    # A float32 is at most a float64 exactly when it is at most that float64 rounded down.
    exact = gather("threshold")[inner]
    threshold = exact.astype(np.float32)
    np.nextafter(threshold, np.float32(-np.inf), out=threshold, where=threshold > exact)

    splits = make_splits(
        gather("feature")[inner],
        gather("missing_go_to_left")[inner],
        nodes[left[inner] + offsets],
        nodes[gather("children_right")[inner] + offsets],
        threshold,
    )
    return Forest(splits, nodes[roots], values)


@dataclass(frozen=True, eq=False, repr=False)
class Forests:
    """Forests laid end to end; row f of `starts` is forest f's first split, root and value.

    Every index is checked on construction, which is what makes the kernels safe.
    """

    splits: NDArray[np.void]
    roots: NDArray[np.int32]
    values: NDArray[np.float64]
    starts: NDArray[np.int64]
    n_features: int

    def __post_init__(self) -> None:
        require(0 < self.n_features <= _MAX_FEATURES, "there must be 1 to 2**30 features")
        wide = self.splits.dtype == split_dtype(np.float64)
        check_layout("splits", self.splits, split_dtype(np.float64 if wide else np.float32), 1)
        check_layout("roots", self.roots, np.int32, 1)
        check_layout("values", self.values, np.float64, 2)
        check_layout("starts", self.starts, np.int64, 2)
        require(self.starts.shape[1] == 3, "starts must have three columns")
        parts: tuple[NDArray[Any], ...] = self.splits, self.roots, self.values
        for starts, part in zip(self.starts.T, parts, strict=True):
            check_starts("starts", starts, len(part))
        require(len(self) and self.n_trees.all(), "every forest must have a tree")
        broken = kernel.find_broken_forest(*self._arrays, self.n_features)
        require(broken < 0, f"forest {broken} refers to a feature or node that it cannot have")

    @classmethod
    def join(cls, forests: Iterable[Forest], n_features: int) -> "Forests":
        """Append forests as they arrive, so that they are never in memory twice."""
        buffers = bytearray(), bytearray(), bytearray()
        sizes = [[0, 0, 0]]
        for forest in forests:
            parts: tuple[NDArray[Any], ...] = forest.splits, forest.roots, forest.values
            sizes.append([len(part) for part in parts])
            for buffer, part in zip(buffers, parts, strict=True):
                buffer.extend(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data)
        starts = np.cumsum(sizes, axis=0, dtype=np.int64)
        splits, roots, values = (
            np.frombuffer(buffer, part.dtype).reshape(length, *part.shape[1:])
            for buffer, part, length in zip(buffers, parts, starts[-1], strict=True)
        )
        return cls(splits, roots, values, starts, n_features)

    def to_arrays(self) -> Arrays:
        return {name: getattr(self, name) for name in _ARRAYS}

    @classmethod
    def from_arrays(cls, stored: Stored, group: str) -> Self:
        splits, roots, values, starts = stored.group(group, *_ARRAYS)
        return cls(splits, roots, values, starts, stored.n_features)

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def n_trees(self) -> NDArray[np.int64]:
        return self.starts[1:, 1] - self.starts[:-1, 1]

    def select(self, index: int) -> "Forests":
        """One of the forests alone, without a copy."""
        starts = self.starts[index : index + 2]
        splits, roots, values = (slice(*bounds) for bounds in starts.T)
        parts = self.splits[splits], self.roots[roots], self.values[values]
        return Forests(*parts, starts - starts[0], self.n_features)

    def sum_values(self, X: FeatureMatrix, n_threads: int) -> NDArray[np.float64]:
        """The sum of the leaves' values over each forest's trees, `(n, forests, width)`."""
        sums = np.empty((X.shape[0], len(self), self.values.shape[1]))

        def work(walker: kernel.Walker, rows: slice, part: slice) -> None:
            kernel.sum_values(walker, *self._arrays, self.values, sums[rows], part.start, part.stop)

        self._walk(X, work, len(self), n_threads)
        return sums

    def find_leaves(self, X: FeatureMatrix, n_threads: int) -> NDArray[np.int32]:
        """The leaf that each row reaches in each tree of the only forest, `(n, trees)`."""
        require(len(self) == 1, "there must be a single forest")
        leaves = np.empty((X.shape[0], len(self.roots)), np.int32)

        def work(walker: kernel.Walker, rows: slice, part: slice) -> None:
            kernel.find_leaves(walker, *self._arrays, leaves[rows], part.start, part.stop)

        self._walk(X, work, len(self.roots), n_threads)
        return leaves

    @property
    def _arrays(self) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.int64]]:
        words = self.splits.view(np.int32).reshape(-1, self.splits.itemsize // 4)
        return words, self.roots, self.starts

    def _walk(
        self,
        X: FeatureMatrix,
        work: Callable[[kernel.Walker, slice, slice], None],
        n_units: int,
        n_threads: int,
    ) -> None:
        """Call `work` for every block of rows with every part of the units: forests or trees."""
        n_rows, n_features = X.shape
        if n_features != self.n_features:
            raise ValueError(f"X must have {self.n_features} features")
        precision = self.splits.dtype["threshold"]
        if isinstance(X, np.ndarray):
            max_rows = _DENSE_BYTES // (n_features * precision.itemsize)
        else:
            X, max_rows = _to_canonical(X), n_rows
        # Sets of so few rows are of no use.
        if min(n_rows, max_rows) <= _SAMPLE_ROWS:
            blocks = [(rows, False) for rows in cut(n_rows, max_rows)]
        else:
            blocks = list(plan_blocks(X, max_rows, self._measure(X)))

        def prepare(block: tuple[slice, bool]) -> list[tuple[kernel.Walker, slice, slice]]:
            rows, as_sets = block
            walker = make_walker(X, rows, precision, as_sets)
            n_trees = min(_PIECE_WALKS // walker.n_rows, _PIECE_TREES)
            parts = cut(n_units, n_trees * n_units // len(self.roots))
            return [(walker, rows, part) for part in parts]

        for first in range(0, len(blocks), n_threads):
            pieces = []
            for some in run_pieces(prepare, blocks[first : first + n_threads], n_threads):
                pieces += some
            run_pieces(lambda piece: work(*piece), pieces, n_threads)

    def _measure(self, X: FeatureMatrix) -> Workload:
        """Walk a sample."""
        n_rows = _SAMPLE_ROWS
        n_trees = len(self.roots)
        trees = range(0, n_trees, n_trees // _SAMPLE_TREES + 1)
        walker = make_walker(X, slice(0, n_rows), self.splits.dtype["threshold"], as_sets=False)
        depth = kernel.count_steps(walker, *self._arrays, trees) / (len(trees) * n_rows)
        return Workload(n_trees, len(self.splits) / n_trees, depth, self.n_features)


def _to_canonical(X: sparse.csr_matrix) -> sparse.csr_matrix:
    """A CSR matrix that has no cell twice."""
    X = X.tocsr()
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X
