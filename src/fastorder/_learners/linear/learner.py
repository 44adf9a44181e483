"""The linear model, and the regression problem that it solves."""

from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator

from ..._labels import find_frequencies, split_unknown
from ..._saving import Groups, Stored, make_group
from ..._utils.arrays import check_layout, require
from ..base import Holdout, Learner, Scored, Scorer, Weights
from ..scores.base import check_finite
from .direct import solve_directly
from .iterative import solve_iteratively
from .problem import Problem

# An eigendecomposition of this order takes a few seconds.
_MAX_ORDER = 2048
# The coefficients are dense.
_MAX_COEFFICIENTS = 2**28


class LinearSettings(BaseEstimator):
    """`alpha` is the penalty on the squared coefficients. With None, held-out rows choose it."""

    def __init__(self, alpha: float | None = None) -> None:
        self.alpha = alpha


@dataclass(frozen=True, eq=False, repr=False)
class LinearModel(Scorer):
    """`table` has a column for each label: its coefficients, and then its intercept."""

    table: NDArray[np.float64]

    def scores(self, X: Any, n_threads: int) -> NDArray[np.float64]:
        _refuse_nan(X)
        with np.errstate(over="ignore", invalid="ignore"):
            scores = X @ self.table[:-1] + self.table[-1]
        check_finite(scores, "the linear scores of X")
        return scores

    def coefficients(self) -> NDArray[np.float64]:
        return self.table.T

    def to_arrays(self) -> Groups:
        return make_group("labels", "linear", {"coefficients": self.table})

    @classmethod
    def from_arrays(cls, stored: Stored) -> Self:
        (table,) = stored.group("labels", "coefficients")
        check_layout("coefficients", table, np.float64, 2)
        shape = stored.n_features + 1, stored.n_labels
        require(table.shape == shape, f"coefficients must have shape {shape}")
        check_finite(table, "the coefficients")
        return cls(table)


class LinearLearner(Learner):
    readers: ClassVar[dict[str, type[Scorer]]] = {"linear": LinearModel}

    def fit_held_out(self, X: Any, Y: Any, weights: Weights, holdout: Holdout) -> list[Scored]:
        alpha = self.prototype.alpha
        require(
            alpha is None or (isinstance(alpha, Real) and 0 < float(alpha) < np.inf),
            f"alpha must be a positive number or None; got {alpha!r}",
        )
        require(
            X.shape[1] * Y.shape[1] <= _MAX_COEFFICIENTS,
            f"{X.shape[1]} features times {Y.shape[1]} labels is past the limit of "
            f'{_MAX_COEFFICIENTS} coefficients for "linear"; "joint-forest" has no such limit',
        )
        _refuse_nan(X)
        weights = np.ones(X.shape[0]) if weights is None else weights
        frequencies = find_frequencies(Y, weights)
        ones, unknown = split_unknown(Y)
        targets = ones.toarray(order="C") - frequencies
        if unknown.nnz:
            # An unknown cell counts as its label's mean, and the known ones make up for it.
            targets[unknown.nonzero()] = 0
            targets /= np.maximum(1 - weights @ unknown / weights.sum(), 1e-3)

        problem = Problem.of(X, targets, weights)
        solve = solve_directly if min(problem.X.shape) <= _MAX_ORDER else solve_iteratively
        coefficients, scores = solve(problem, alpha, holdout)
        table = np.zeros((X.shape[1] + 1, Y.shape[1]))
        table[problem.features] = coefficients / problem.scales[:, None]
        table[-1] = frequencies - problem.centres @ coefficients
        return [Scored(LinearModel(table), scores + frequencies)]


def _refuse_nan(X: Any) -> None:
    require(
        not np.isnan(X.data if sparse.issparse(X) else X).any(),
        'X holds NaN, which "linear" does not take: fill it in with SimpleImputer, or use a forest',
    )
