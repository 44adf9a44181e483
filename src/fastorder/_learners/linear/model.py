"""Fitted ridge regressions. Predicting with them needs no scikit-learn."""

from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..._saving import Groups, Stored, make_group
from ..._utils.aliases import FeatureMatrix, Floats
from ..._utils.arrays import check_layout, require
from ..._utils.threads import cut, run_pieces
from ..base import Scorer

# A block of rows has about this many cells, which stay in the cache.
BLOCK_CELLS = 2**16
# A block of the kernel is larger, since each one reads all training rows.
KERNEL_CELLS = 2**21
# With a larger share of cells that are not 0, a dense product is faster than a sparse one.
_MOST_FILLED = 0.08
_GROUP = "labels"


@dataclass(frozen=True, eq=False, repr=False)
class Bounds:
    """`table` has a column for each feature: its least value, its greatest, and that for NaN."""

    table: Floats

    @cached_property
    def origins(self) -> Floats:
        """What a 0 is clipped to."""
        return np.clip(0, self.table[0], self.table[1])

    def apply(self, X: FeatureMatrix) -> Any:
        """X within the bounds, in float64. The origins are subtracted, so that a 0 stays 0."""
        if isinstance(X, np.ndarray):
            return _clip(X, *self._rows)
        clipped = copy(X)
        clipped.data = _clip(X.data, *(row.take(X.indices) for row in self._rows))
        return clipped

    @classmethod
    def from_arrays(cls, stored: Stored) -> Self:
        table = _read_table(stored, "bounds", (3, stored.n_features))
        require((table[0] <= table[1]).all(), "a lower bound is above its upper bound")
        return cls(table)

    @cached_property
    def _rows(self) -> tuple[Floats, ...]:
        return *self.table, self.origins


def _clip(values: NDArray[Any], low: Floats, high: Floats, fill: Floats, origins: Floats) -> Floats:
    clipped = values.astype(np.float64)
    np.copyto(clipped, fill, where=np.isnan(clipped))
    np.maximum(clipped, low, out=clipped)
    np.minimum(clipped, high, out=clipped)
    clipped -= origins
    return clipped


@dataclass(frozen=True, eq=False, repr=False)
class LinearModel(Scorer):
    """`table` has a column for each label: its coefficients, and then its intercept.

    They apply to what `bounds` makes of X. Models of release 0.3 have none.
    """

    table: Floats
    bounds: Bounds | None

    def scores(self, X: FeatureMatrix, n_threads: int) -> Floats:
        if self.bounds is None:
            scores = X @ self.table[:-1]
        elif isinstance(X, np.ndarray):
            scores = np.empty((len(X), self.table.shape[1]))
            for rows in cut(len(X), max(BLOCK_CELLS // X.shape[1], scores.shape[1])):
                np.dot(self.bounds.apply(X[rows]), self.table[:-1], out=scores[rows])
        else:
            scores = self.bounds.apply(X) @ self.table[:-1]
        scores += self.table[-1]
        return _check_scores(scores)

    def coefficients(self) -> Floats:
        table = self.table.copy()
        if self.bounds is not None:
            table[-1] -= self.bounds.origins @ table[:-1]
        return table.T

    def to_arrays(self) -> Groups:
        arrays = {"coefficients": self.table}
        if self.bounds is None:
            return make_group(_GROUP, "linear", arrays)
        return make_group(_GROUP, "bounded-linear", arrays | {"bounds": self.bounds.table})

    @classmethod
    def from_arrays(cls, stored: Stored) -> Self:
        shape = stored.n_features + 1, stored.n_labels
        table = _read_table(stored, "coefficients", shape)
        has_bounds = stored.kinds[_GROUP] != "linear"
        return cls(table, Bounds.from_arrays(stored) if has_bounds else None)


@dataclass(frozen=True, eq=False, repr=False)
class KernelModel(Scorer):
    """A row's scores are linear in its similarity to each of the training rows, the `points`.

    A row's point is its features within the `bounds`, times the `factors`. The training rows'
    points are columns, so that a sparse row reads only the features that it has. `table` has a
    column for each label: the points' coefficients, and then its intercept.
    """

    table: Floats
    bounds: Bounds
    factors: Floats
    points: Floats

    def scores(self, X: FeatureMatrix, n_threads: int) -> Floats:
        scores = np.empty((X.shape[0], self.table.shape[1]))

        def work(rows: slice) -> None:
            is_all = rows.stop - rows.start == len(scores)  # slicing a sparse table is slow
            points = to_points(X if is_all else X[rows], self.bounds, self.factors)
            similarities = find_similarities(points, self.points, self._lengths)
            scores[rows] = similarities @ self.table[:-1] + self.table[-1]

        run_pieces(work, cut(len(scores), KERNEL_CELLS // max(self.points.shape)), n_threads)
        return _check_scores(scores)

    def to_arrays(self) -> Groups:
        arrays = {
            "coefficients": self.table,
            "bounds": self.bounds.table,
            "factors": self.factors,
            "points": self.points,
        }
        return make_group(_GROUP, "kernel", arrays)

    @classmethod
    def from_arrays(cls, stored: Stored) -> Self:
        (points,) = stored.group(_GROUP, "points")
        check_layout("points", points, np.float64, 2)
        return cls(
            _read_table(stored, "coefficients", (points.shape[1] + 1, stored.n_labels)),
            Bounds.from_arrays(stored),
            _read_table(stored, "factors", (stored.n_features,)),
            _read_table(stored, "points", (stored.n_features, points.shape[1])),
        )

    @cached_property
    def _lengths(self) -> Floats:
        return np.einsum("fp,fp->p", self.points, self.points)


def to_points(X: FeatureMatrix, bounds: Bounds, factors: Floats) -> FeatureMatrix:
    if isinstance(X, np.ndarray):
        return bounds.apply(X) * factors
    if X.nnz > _MOST_FILLED * X.shape[0] * X.shape[1]:
        return to_points(X.toarray(), bounds, factors)
    points = bounds.apply(X)
    points.data *= factors.take(points.indices)
    return points


def find_similarities(points: FeatureMatrix, others: Floats, squared_lengths: Floats) -> Floats:
    """The Cauchy kernel, 1 / (1 + distance²). The `others` are columns of these squared lengths."""
    squares = points**2 if isinstance(points, np.ndarray) else points.power(2)
    table = (-2 * points) @ others
    table += squared_lengths
    table += (squares @ np.ones(len(others)))[:, None] + 1
    return np.reciprocal(table, out=table)


def _check_scores(scores: Floats) -> Floats:
    require(
        np.isfinite(scores).all(),
        "X holds NaN or a huge value, for which this model has no score: fit it again",
    )
    return scores


def _read_table(stored: Stored, name: str, shape: tuple[int, ...]) -> Floats:
    (table,) = stored.group(_GROUP, name)
    check_layout(name, table, np.float64, len(shape))
    require(table.shape == shape, f"{name} must have shape {shape}")
    require(np.isfinite(table).all(), f"{name} must be finite")
    return table
