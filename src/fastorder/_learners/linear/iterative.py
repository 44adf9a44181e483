"""Ridge regression by conjugate gradients, where both the rows and the features are many.

SciPy's solvers take one target at a time. Here a block of labels shares each pass over X.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from ..._utils.aliases import FeatureMatrix, Floats
from ..._utils.threads import cut
from ..._utils.warn import warn_caller
from .problem import Problem, Solution, choose_penalty

Singles = NDArray[np.float32]

_FOLDS = 4
_SAMPLE_LABELS = 8
_BLOCK_LABELS = 32
# The residual of the normal equations, as a share of their right side. What is left of the
# coefficients' error is far below their statistical one.
_TOLERANCE = 0.01
_MAX_STEPS = 500


def solve_iteratively(X: FeatureMatrix, problem: Problem) -> Solution:
    """The held-out scores are by fits without the row's fold."""
    X = X.astype(np.float32, copy=False)
    means = problem.shares.astype(np.float32) @ X
    mean_targets = problem.shares @ problem.targets
    problem = replace(problem, targets=problem.targets - mean_targets)
    folds = problem.holdout.draw_folds(X.shape[0], _FOLDS)
    n_folds = folds.max() + 1

    def make_system(rows: Any) -> _System:
        return _System(X[rows], means, problem.weights[rows])

    def score(coefficients: Singles, rows: Any) -> Singles:
        return X[rows] @ coefficients - means @ coefficients

    penalty = problem.penalty
    if penalty is None:
        mixed = problem.mix(_SAMPLE_LABELS).targets
        held = folds == 0
        system = make_system(~held)

        def loss(penalty: float) -> float:
            errors = score(system.solve(mixed[~held], penalty), held) - mixed[held]
            return problem.find_loss(errors, held)

        unit = system.diagonal.sum() / system.weights.sum() - means @ means
        penalty = choose_penalty(loss, float(unit))

    scores = np.empty(problem.targets.shape)
    start = np.zeros((X.shape[1], len(mean_targets)), np.float32)
    for fold in range(n_folds):
        held = folds == fold
        coefficients = make_system(~held).solve(problem.targets[~held], penalty)
        scores[held] = score(coefficients, held) + mean_targets
        start += coefficients / np.float32(n_folds)
    coefficients = make_system(slice(None)).solve(problem.targets, penalty, start)
    return Solution(coefficients, mean_targets - means @ coefficients, scores)


class _System:
    """The normal equations of the rows X - `means`, in single precision."""

    def __init__(self, X: FeatureMatrix, means: Singles, weights: Floats) -> None:
        self.X = X
        self.means = means
        self.weights = weights[:, None].astype(np.float32)
        self.transposed = X.T if isinstance(X, np.ndarray) else X.T.tocsr()
        self.diagonal = self.transposed**2 @ self.weights

    def solve(self, targets: Floats, penalty: float, start: Singles | None = None) -> Singles:
        solution = np.empty((self.X.shape[1], targets.shape[1]), np.float32)
        for labels in cut(targets.shape[1], _BLOCK_LABELS):
            first = None if start is None else start[:, labels].copy()
            solution[:, labels] = self._solve(targets[:, labels].astype(np.float32), penalty, first)
        return solution

    def _solve(self, targets: Singles, penalty: float, start: Singles | None) -> Singles:
        def apply(direction: Singles) -> Singles:
            image = self._gather(self.X @ direction - self.means @ direction)
            image += penalty * direction
            return image

        def dot(first: Singles, second: Singles) -> Singles:
            return np.einsum("dk,dk->k", first, second) + np.finfo(np.float32).tiny

        inverse = 1 / (self.diagonal + np.float32(penalty))
        residual = self._gather(targets)
        goal = _TOLERANCE**2 * dot(residual, residual * inverse) + 1e-20
        solution = np.zeros_like(residual) if start is None else start
        if start is not None:
            residual -= apply(start)
        direction = residual * inverse
        size = dot(residual, direction)
        for _ in range(_MAX_STEPS):
            if (size <= goal).all():
                return solution
            image = apply(direction)
            step = size / dot(direction, image) * (size > goal)
            solution += step * direction
            image *= step
            residual -= image
            scaled = np.multiply(residual, inverse, out=image)
            before, size = size, dot(residual, scaled)
            direction *= size / before
            direction += scaled
        warn_caller(
            f"the ridge regression did not converge in {_MAX_STEPS} steps: raise alpha",
            ConvergenceWarning,
        )
        return solution

    def _gather(self, by_row: Singles) -> Singles:
        """The centred rows, weighted and transposed, times `(rows, columns)`."""
        by_row = by_row * self.weights
        sums: NDArray[Any] = self.transposed @ by_row
        sums -= np.outer(self.means, by_row.sum(axis=0))
        return sums
