"""Ridge regression by one eigendecomposition, which gives exact leave-one-out scores too.

If the fit gives row i the score f, and its own target y weighs h in that, then the fit without the
row gives it (f - h y) / (1 - h). The decomposition gives f and h for every penalty.
"""

from typing import Any

import numpy as np
from scipy import sparse

from ..._utils.threads import cut
from ..base import Holdout
from .problem import Problem, Table

# The penalty is chosen on at most this many rows, and this many random mixtures of the labels.
_SAMPLE_ROWS, _SAMPLE_LABELS = 2048, 16


def solve_directly(problem: Problem, alpha: float | None, holdout: Holdout) -> tuple[Table, Table]:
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
        """The weighted residuals of groups of one size, each by the fit without it."""
        wanted, columns = targets[rows], loads
        if mixture is not None:
            wanted, columns = wanted @ mixture, loads @ mixture
        inverses = 1 / (values + penalty)
        residuals = wanted - (rotated @ (columns * inverses[:, None])).reshape(wanted.shape)
        factors = np.c_[rotated * np.sqrt(inverses), np.sqrt(shares[rows.ravel()])]
        factors = factors.reshape(*rows.shape, -1)
        if rows.shape[1] <= factors.shape[2]:
            rest = np.eye(rows.shape[1]) * (1 + 1e-12) - factors @ factors.swapaxes(1, 2)
            return np.linalg.solve(rest, residuals)
        rest = np.eye(factors.shape[2]) * (1 + 1e-12) - factors.swapaxes(1, 2) @ factors
        return residuals + factors @ np.linalg.solve(rest, factors.swapaxes(1, 2) @ residuals)

    groups = np.arange(n) if holdout.groups is None else holdout.groups
    n_labels, random = targets.shape[1], holdout.random
    if alpha is None:
        is_drawn = random.permutation(groups.max() + 1) < _SAMPLE_ROWS / n * (groups.max() + 1)
        sample = [(read(rows.ravel()), rows) for rows in _batch(groups, is_drawn[groups])]
        mixture = (
            random.normal(size=(n_labels, _SAMPLE_LABELS)) if n_labels > _SAMPLE_LABELS else None
        )
        alpha = problem.choose(
            lambda penalty: sum(
                np.square(leave_out(*batch, penalty, mixture)).sum() for batch in sample
            )
        )

    scores = np.empty(targets.shape)
    for rows in _batch(groups, np.ones(n, bool)):
        held = problem.targets[rows]
        # Leaving rows out also moves the mean away from their labels, which is no evidence of them.
        rest = np.maximum(1 - shares[rows].sum(axis=1), 1e-9)[:, None, None]
        shift = shares[rows][:, None] @ held / rest
        scores[rows] = held + shift - leave_out(read(rows.ravel()), rows, alpha) / roots[rows]
    if is_tall:
        return vectors @ (loads / (values + alpha)[:, None]), scores
    duals = vectors @ (vectors.T @ targets / (values + alpha)[:, None])
    return weighted.T @ duals - np.outer(means, roots[:, 0] @ duals), scores


def _to_dense(table: Any) -> Table:
    return table.toarray() if sparse.issparse(table) else table


def _batch(groups: Table, is_wanted: Table) -> list[Table]:
    """The wanted rows' numbers, in tables of `(groups, rows of a group)`."""
    sizes = np.bincount(groups)[groups]
    order = np.lexsort((groups, sizes))
    order = order[is_wanted[order]]
    batches = []
    for size in np.unique(sizes[order]):
        table = order[sizes[order] == size].reshape(-1, size)
        batches += [table[part] for part in cut(len(table), _SAMPLE_ROWS // size)]
    return batches
