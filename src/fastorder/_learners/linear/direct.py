"""Ridge regression by one eigendecomposition, which gives exact leave-one-out scores too.

If the fit gives row i the score f, and its own target y weighs h in that, then the fit without the
row gives it (f - h y) / (1 - h). The decomposition gives f and h for every penalty.
"""

from typing import Any

import numpy as np
from scipy import sparse

from ..._utils.threads import cut
from .problem import Problem, Table

# The penalty is chosen on at most this many rows, and this many random mixtures of the labels.
_SAMPLE_ROWS, _SAMPLE_LABELS = 2048, 16


def solve_directly(
    problem: Problem, alpha: float | None, random: np.random.RandomState
) -> tuple[Table, Table]:
    """The coefficients, `(features, K)`, and each row's scores by the fit without it."""
    X, weights, means = problem.X, problem.weights, problem.means
    (n, n_features), roots = X.shape, np.sqrt(weights)[:, None]
    weighted = X if (weights == 1).all() else sparse.diags_array(roots[:, 0]) @ X
    targets, shares = problem.targets * roots, weights / weights.sum()
    # The weighted, centred rows are `read(rows) @ V.T` for orthonormal columns V.
    if is_tall := n_features <= n:
        gram = _to_dense(weighted.T @ weighted) - weights.sum() * np.outer(means, means)
        values, vectors = np.linalg.eigh(gram)
        loads = vectors.T @ (weighted.T @ targets)

        def read(rows: Any) -> Table:
            return problem.times(vectors, rows) * roots[rows]
    else:
        offsets = (X @ means - means @ means / 2)[:, None] * roots
        gram = _to_dense(weighted @ weighted.T) - offsets * roots.T - roots * offsets.T
        values, vectors = np.linalg.eigh(gram)
        lengths = np.sqrt(values.clip(0))
        loads = lengths[:, None] * (vectors.T @ targets)

        def read(rows: Any) -> Table:
            return vectors[rows] * lengths

    values = values.clip(0)

    def leave_out(rotated: Table, rows: Any, penalty: float, mixture: Any = None) -> Table:
        """The weighted residuals of these rows, each by the fit without it."""
        own, columns = targets[rows], loads
        if mixture is not None:
            own, columns = own @ mixture, loads @ mixture
        inverses = 1 / (values + penalty)
        leverages = np.einsum("nd,nd,d->n", rotated, rotated, inverses) + shares[rows]
        residuals = own - rotated @ (columns * inverses[:, None])
        return residuals / np.maximum(1 - leverages, 1e-9)[:, None]

    sample = slice(None) if n <= _SAMPLE_ROWS else random.choice(n, _SAMPLE_ROWS, replace=False)
    rotated, n_labels = read(sample), targets.shape[1]
    if alpha is None:
        mixture = (
            random.normal(size=(n_labels, _SAMPLE_LABELS)) if n_labels > _SAMPLE_LABELS else None
        )
        alpha = problem.choose(
            lambda own: np.square(leave_out(rotated, sample, own, mixture)).sum()
        )

    scores = np.empty(targets.shape)
    for rows in cut(n, _SAMPLE_ROWS):
        own = rotated if n <= _SAMPLE_ROWS else read(rows)
        scores[rows] = problem.targets[rows] - leave_out(own, rows, alpha) / roots[rows]
    # Leaving a row out also moves the mean away from its own labels, which is no evidence of them.
    scores += problem.targets * (shares / np.maximum(1 - shares, 1e-9))[:, None]
    if is_tall:
        return vectors @ (loads / (values + alpha)[:, None]), scores
    duals = vectors @ (vectors.T @ targets / (values + alpha)[:, None])
    return weighted.T @ duals - np.outer(means, roots[:, 0] @ duals), scores


def _to_dense(table: Any) -> Table:
    return table.toarray() if sparse.issparse(table) else table
