"""From any X to features that one penalty suits: bounded, filled in and on like scales."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._utils.aliases import FeatureMatrix, Floats
from ..._utils.arrays import require
from ..._utils.threads import cut
from .model import BLOCK_CELLS, Bounds

# One penalty serves all features, so their spreads are brought within this factor of the median.
# Smaller differences are kept: in embeddings, the directions that vary most also matter most.
_MAX_SPREAD = 3
# The bounds lie this many interquartile ranges beyond the quartiles: 9 deviations, if normal.
_FENCE = 6
# A feature's quartiles are those of so many of its values, from rows with about so many cells.
_SAMPLE_VALUES = 128
_SAMPLE_CELLS = 2**21
# Fewer values cannot show which of them are outliers.
_LEAST_VALUES = 8


@dataclass(frozen=True, eq=False, repr=False)
class Features:
    """X has the `columns` that vary, within their bounds and divided by their `scales`.

    The `variances` and `spreads` are those before that division. A spread is a deviation that takes
    no account of how rare a feature is: a rare word is as large as a common one where it occurs.
    A feature of the `typical` spread is divided by that.
    """

    X: FeatureMatrix
    bounds: Bounds
    columns: NDArray[np.intp]
    scales: Floats
    typical: float
    variances: Floats
    spreads: Floats

    @classmethod
    def of(cls, X: FeatureMatrix, weights: Floats) -> Self:
        with np.errstate(over="ignore", invalid="ignore"):
            bounds = find_bounds(X)
            X, (means, squares, filled) = _clip_and_measure(X, bounds, weights / weights.sum())
        require(np.isfinite(squares).all(), "X has values too large: scale the features down")
        variances = squares - means**2
        columns = np.flatnonzero(variances > 1e-12 * squares + 1e-200)
        if len(columns) < X.shape[1]:
            X = X[:, columns] if sparse.issparse(X) else X.take(columns, axis=1)
        spreads = np.sqrt(variances[columns] / filled[columns])
        typical = float(np.median(spreads)) if len(spreads) else 1.0
        scales = spreads / (spreads / typical).clip(1 / _MAX_SPREAD, _MAX_SPREAD)
        if sparse.issparse(X):
            X.data /= scales[X.indices]
        else:
            X /= scales
        return cls(X, bounds, columns, scales, typical, variances[columns], spreads)


def _clip_and_measure(X: FeatureMatrix, bounds: Bounds, shares: Floats) -> tuple[Any, Floats]:
    """A copy within the bounds, and each column's mean, mean square and share of values not 0."""
    if sparse.issparse(X):
        clipped = bounds.apply(sparse.csr_array(X))
        return clipped, _measure(clipped, shares)
    clipped = np.empty(X.shape, X.dtype)
    moments = np.zeros((3, X.shape[1]))
    for rows in cut(len(X), BLOCK_CELLS // X.shape[1]):
        block = bounds.apply(X[rows])
        moments += _measure(block, shares[rows])
        clipped[rows] = block
    return clipped, moments


def _measure(X: FeatureMatrix, shares: Floats) -> Floats:
    return np.array([shares @ X, shares @ X**2, shares @ (X != 0)])


def find_bounds(X: FeatureMatrix) -> Bounds:
    """Tukey's fences around each feature's values that are not 0, and its median for NaN."""
    sample = sparse.csc_array(X[:: max(X.size // max(_SAMPLE_CELLS, 32 * X.shape[1]), 1)])
    n_zeros = sample.shape[0] - np.diff(sample.indptr)
    sample.data[np.isnan(sample.data)] = 0
    sample.eliminate_zeros()
    counts = np.diff(sample.indptr)
    is_common = counts >= np.minimum(_LEAST_VALUES, n_zeros + 1)

    largest = np.finfo(np.float64).max
    low, high, fill = table = np.zeros((3, X.shape[1]))
    common = np.flatnonzero(is_common)
    for block in cut(len(common), BLOCK_CELLS // _SAMPLE_VALUES):
        columns = common[block]
        steps = np.outer(counts[columns], np.arange(_SAMPLE_VALUES)) // _SAMPLE_VALUES
        values = np.sort(sample.data[sample.indptr[columns, None] + steps]).astype(np.float64)
        low[columns], high[columns], fill[columns] = _find_fences(values)
    table.clip(-largest, largest, out=table)

    # A rare feature is taken to reach as far as the common ones do.
    reach = np.median(np.maximum(-low, high)[common] / 2) * 2 if len(common) else largest
    low[~is_common] = -reach
    high[~is_common] = reach
    has_zeros = 3 * n_zeros >= counts
    np.minimum(low, 0, out=low, where=has_zeros)
    np.maximum(high, 0, out=high, where=has_zeros)
    fill[n_zeros >= counts] = 0
    return Bounds(table)


def _find_fences(values: Floats) -> tuple[Floats, Floats, Floats]:
    """The fences and the median of each row of sorted values."""
    first, median, third = values[:, _SAMPLE_VALUES // 4 :: _SAMPLE_VALUES // 4].T
    # Most counts are 1, and all flags are. Their quartiles say nothing of their range.
    whole = values[:, -1] - values[:, 0]
    guess = np.where(whole > 0, np.minimum(whole, abs(median)), abs(median))
    widths = np.where(third > first, third - first, guess)
    return first - _FENCE * widths, third + _FENCE * widths, median
