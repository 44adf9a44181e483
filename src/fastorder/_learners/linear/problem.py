"""Ridge regression on features that are centred and scaled, without making sparse ones dense."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Table = NDArray[Any]

# One penalty serves all features, so their spreads are brought within this factor of the median.
# Smaller differences are kept: in embeddings, the directions that vary most also matter most.
_MAX_SPREAD = 3
# The penalties to choose from, in units of the rows' mean squared length.
_PENALTIES = np.geomspace(1e-3, 1e3, 19)


@dataclass(frozen=True, eq=False, repr=False)
class Problem:
    """X has the `features` that vary, each divided by its scale. X - `means` is centred.

    Dense X is centred already. `centres` are the means that the scaled features had before that.
    """

    X: Any
    targets: Table
    weights: Table
    features: NDArray[np.intp]
    scales: Table
    centres: Table
    means: Table
    penalties: Table

    @classmethod
    def of(cls, X: Any, targets: Table, weights: Table) -> Self:
        shares = weights / weights.sum()
        with np.errstate(over="ignore", invalid="ignore"):
            centres = shares @ X
            if sparse.issparse(X):
                X = sparse.csr_array(X, dtype=np.float64)
                variances, filled = shares @ X.power(2) - centres**2, shares @ (X != 0)
            else:
                filled, X = np.einsum("n,nd->d", shares, X != 0), X - centres
                variances = np.einsum("n,nd,nd->d", shares, X, X)
        if not np.isfinite(variances).all():
            raise ValueError('X has values too large for "linear": scale the features down')
        features = np.flatnonzero(variances > 1e-13 * centres**2 + 1e-200)
        if len(features) < X.shape[1]:
            X, variances, filled = X[:, features], variances[features], filled[features]
        # A rare word is as large as a common one where it occurs.
        spreads = np.sqrt(variances / filled)
        typical = np.median(spreads) if len(spreads) else 1
        scales = spreads / spreads.clip(typical / _MAX_SPREAD, typical * _MAX_SPREAD)
        centres = centres[features] / scales
        if sparse.issparse(X):
            X, means = X @ sparse.diags_array(1 / scales), centres
        else:
            X /= scales
            means = np.zeros(len(scales))
        penalties = _PENALTIES * (variances @ scales**-2 or 1)
        return cls(X, targets, weights, features, scales, centres, means, penalties)

    def choose(self, loss: Callable[[float], float]) -> float:
        """The penalty of least held-out loss, by walking downhill from the middle of the range."""
        find = cache(lambda place: loss(float(self.penalties[place])))
        place = len(self.penalties) // 2
        step = 1 if find(place + 1) < find(place) else -1
        while 0 <= place + step < len(self.penalties) and find(place + step) < find(place):
            place += step
        return float(self.penalties[place])

    def times(self, coefficients: Table, rows: Any = slice(None)) -> Table:
        """The centred rows times `(features, columns)`."""
        return self.X[rows] @ coefficients - self.means @ coefficients
