"""The learner "linear"."""

from numbers import Real

import numpy as np
from sklearn.base import BaseEstimator

from ..._utils.aliases import FeatureMatrix, Floats, LabelMatrix
from ..._utils.arrays import require
from ..base import Holdout, Learner, Scored, Weights
from .direct import solve_dual, solve_primal
from .features import Features
from .iterative import solve_iteratively
from .model import LinearModel
from .problem import Problem, Rows, Solution
from .unknown import regress_known

# The coefficients are dense.
MAX_COEFFICIENTS = 2**28
# A larger penalty also leaves no coefficient, and would overflow in single precision.
_MAX_PENALTY = 1e20
# The largest order of a direct solver's matrix.
_MAX_ORDER = 4096
# Costs are in units of that order cubed. This one takes some hundredths of a second.
_SMALL_COST = 3e8
# Conjugate gradients cost so much for a cell of X and a label. Choosing their penalty costs as much
# as so many labels do.
_CELL_COST = 1000
_SETUP_LABELS = 8


class LinearSettings(BaseEstimator):
    """`alpha` is the penalty on the squared coefficients. With None, held-out rows choose it."""

    def __init__(self, alpha: float | None = None) -> None:
        self.alpha = alpha


class LinearLearner(Learner):
    revision = 2

    def fit_held_out(
        self, X: FeatureMatrix, Y: LabelMatrix, weights: Weights, holdout: Holdout
    ) -> list[Scored]:
        alpha = self.prototype.alpha
        require(
            alpha is None or (isinstance(alpha, Real) and 0 < float(alpha) < np.inf),
            f"alpha must be a positive number or None; got {alpha!r}",
        )
        require(
            X.shape[1] * Y.shape[1] <= MAX_COEFFICIENTS,
            f"{X.shape[1]} features times {Y.shape[1]} labels is past the limit of "
            f'{MAX_COEFFICIENTS} coefficients for "linear"; "joint-forest" has no such limit',
        )
        weights = fill_weights(weights, X.shape[0])
        return [fit_linear(Features.of(X, weights), Y, weights, holdout, alpha)]


def fill_weights(weights: Weights, n_rows: int) -> Floats:
    """The solvers divide by the weights, whose mean is 1."""
    return np.ones(n_rows) if weights is None else np.maximum(weights, 1e-12)


def fit_linear(
    features: Features,
    Y: LabelMatrix,
    weights: Floats,
    holdout: Holdout,
    alpha: float | None = None,
) -> Scored:
    X = features.X

    def solve(rows: Rows, problem: Problem) -> Solution:
        return _solve(X if len(rows) == X.shape[0] else X[rows], problem)

    penalty = None if alpha is None else min(float(alpha) / features.typical**2, _MAX_PENALTY)
    solution = regress_known(solve, X, Y, weights, holdout, penalty)
    table = np.zeros((len(features.bounds.origins) + 1, Y.shape[1]))
    table[features.columns] = solution.coefficients / features.scales[:, None]
    table[-1] = solution.intercepts
    return Scored(LinearModel(table, features.bounds), solution.scores)


def _solve(X: FeatureMatrix, problem: Problem) -> Solution:
    """By the solver that is fastest for this shape."""
    order = min(X.shape)
    iterative_cost = _CELL_COST * X.size * (problem.targets.shape[1] + _SETUP_LABELS)
    direct_cost = order**2 * (order + max(X.shape) / 2)
    if order > _MAX_ORDER or direct_cost > max(iterative_cost, _SMALL_COST):
        return solve_iteratively(X, problem)
    if X.shape[1] <= X.shape[0]:
        return solve_primal(X, problem)
    X = X.astype(np.float64, copy=False)
    gram = X @ X.T
    solution = solve_dual(gram if isinstance(gram, np.ndarray) else gram.toarray(), problem)
    return solution._replace(coefficients=X.T @ solution.coefficients)
