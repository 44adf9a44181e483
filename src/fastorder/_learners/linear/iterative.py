"""Ridge regression by conjugate gradients, where both the rows and the features are many.

SciPy's solvers take one target at a time. Here a block of labels shares each pass over X.
"""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from ..._utils.threads import cut
from ..._utils.warn import warn_caller
from ..base import Holdout
from .problem import Problem, Table

_FOLDS = 4
_SAMPLE_LABELS = 8
_BLOCK_LABELS = 32
# The residual of the normal equations, as a share of their right side. What is left of the
# coefficients' error is far below their statistical one.
_TOLERANCE = 0.01
_MAX_STEPS = 500


def solve_iteratively(
    problem: Problem, alpha: float | None, holdout: Holdout
) -> tuple[Table, Table]:
    """The coefficients, `(features, K)`, and each row's scores by a fit without its fold."""
    n, n_labels = problem.targets.shape
    folds = holdout.draw_folds(n, _FOLDS)
    n_folds = folds.max() + 1
    if alpha is None:
        mixed = problem.targets @ holdout.random.normal(size=(n_labels, _SAMPLE_LABELS))
        system, held = _System(problem, folds != 0), folds == 0

        def loss(penalty: float) -> float:
            errors = problem.times(system.solve(mixed, penalty), held) - mixed[held]
            return problem.weights[held] @ np.square(errors).sum(axis=1)

        alpha = problem.choose(loss)

    scores, start = np.empty((n, n_labels)), np.zeros((problem.X.shape[1], n_labels), np.float32)
    for fold in range(n_folds):
        coefficients = _System(problem, folds != fold).solve(problem.targets, alpha)
        scores[folds == fold] = problem.times(coefficients, folds == fold)
        start += coefficients / n_folds
    return _System(problem, slice(None)).solve(problem.targets, alpha, start), scores


class _System:
    """The normal equations of some of the rows, in single precision and in units near 1."""

    def __init__(self, problem: Problem, rows: Any) -> None:
        self.rows, self.unit = rows, float(np.sqrt(np.median(problem.penalties)))
        self.X = (problem.X[rows] / self.unit).astype(np.float32)
        self.means = (problem.means / self.unit).astype(np.float32)
        self.weights = problem.weights[rows, None].astype(np.float32)
        is_sparse = sparse.issparse(self.X)
        self.transposed = self.X.T.tocsr() if is_sparse else self.X.T
        self.diagonal = (self.transposed**2 @ self.weights).astype(np.float32)

    def solve(self, targets: Table, penalty: float, start: Table | None = None) -> Table:
        solution = np.empty((self.X.shape[1], targets.shape[1]), np.float32)
        for labels in cut(targets.shape[1], _BLOCK_LABELS):
            own = targets[:, labels][self.rows].astype(np.float32)
            first = None if start is None else start[:, labels] * self.unit
            solution[:, labels] = self._solve(own, penalty / self.unit**2, first) / self.unit
        return solution

    def _solve(self, targets: Table, penalty: float, start: Table | None) -> Table:
        def apply(direction: Table) -> Table:
            image = self._gather(self.X @ direction - self.means @ direction)
            image += penalty * direction
            return image

        def dot(first: Table, second: Table) -> Table:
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
            f'"linear" did not converge in {_MAX_STEPS} steps: scale the features, or raise alpha',
            ConvergenceWarning,
        )
        return solution

    def _gather(self, by_row: Table) -> Table:
        """The centred rows, weighted and transposed, times `(rows, columns)`."""
        by_row = by_row * self.weights
        sums = self.transposed @ by_row
        sums -= np.outer(self.means, by_row.sum(axis=0))
        return sums
