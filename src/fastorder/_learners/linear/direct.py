"""Ridge regression by one Cholesky factor, which also gives exact held-out scores.

Let H map the targets to the fitted scores, and let r be the residuals. The fit without a group G of
rows has the residuals (I - H)[G, G]⁻¹ r[G] on them.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg import get_blas_funcs, get_lapack_funcs

from ..._utils.aliases import FeatureMatrix, Floats
from ..._utils.threads import cut
from .problem import Problem, Rows, Solution, choose_penalty, draw_rows

# The penalty is chosen on about this many rows, and this many mixtures of the labels.
_SAMPLE_ROWS = 2048
_SAMPLE_LABELS = 16
_BLOCK_ROWS = 1024


def solve_primal(X: FeatureMatrix, problem: Problem) -> Solution:
    """By the features' products with each other, for X with no more columns than rows."""
    roots = np.sqrt(problem.weights)[:, None]
    means = problem.shares.astype(X.dtype) @ X
    mean_targets = problem.shares @ problem.targets
    targets = ((problem.targets - mean_targets) * roots).astype(X.dtype)

    def read(rows: Any) -> NDArray[Any]:
        """The centred and weighted rows. Their last column is the intercept's."""
        block = np.empty((len(roots[rows]), len(means) + 1), X.dtype)
        np.subtract(X[rows].toarray() if sparse.issparse(X) else X[rows], means, out=block[:, :-1])
        block[:, -1] = 1
        block *= roots[rows].astype(X.dtype)
        return block

    gram = np.zeros((len(means) + 1, len(means) + 1))
    loads = np.zeros((len(gram), targets.shape[1]))
    for piece in cut(len(roots), _BLOCK_ROWS):
        block = read(piece)
        gram += block.T @ block
        loads += block.T @ targets[piece]
    gram = gram.astype(X.dtype, copy=False)

    def regress(penalty: float, batches: list[Rows]) -> tuple[Floats, Floats]:
        """The coefficients with the intercepts, and the held-out errors of these rows."""
        inverse = _invert_factor(gram, np.append(np.full(len(means), penalty), 0))
        table = inverse @ (inverse.T @ loads.astype(X.dtype))
        multiply = get_blas_funcs("trmm", [inverse])
        errors = []
        for rows in batches:
            flat = rows.ravel()
            block = read(flat)
            residuals = targets[flat] - block @ table
            # With F = block @ inverse, H is F Fᵀ.
            factors = multiply(1, inverse.T, block.T, lower=True, overwrite_b=True).T
            errors.append(_leave_out(factors, residuals, len(rows)) / roots[flat])
        return table.astype(np.float64), np.concatenate(errors)

    penalty = problem.penalty
    if penalty is None:
        sample = draw_rows(problem.holdout, X.shape[0], _SAMPLE_ROWS)
        batches = _batch(problem.groups, sample)
        rows = np.concatenate(batches, axis=None)
        unit = float(np.trace(gram[:-1, :-1]) / problem.weights.sum())
        penalty = choose_penalty(
            lambda penalty: problem.find_loss(regress(penalty, batches)[1], rows), unit
        )
    batches = _batch(problem.groups, np.arange(X.shape[0]))
    table, errors = regress(penalty, batches)
    errors[np.concatenate(batches, axis=None)] = errors.copy()
    intercepts = mean_targets + table[-1] - means @ table[:-1]
    return Solution(table[:-1], intercepts, _to_scores(errors, problem))


def solve_dual(gram: NDArray[Any], problem: Problem) -> Solution:
    """By the rows' products with each other, or a kernel. The coefficients are the rows'."""
    penalty = problem.penalty
    if penalty is None:
        rows = draw_rows(problem.holdout, len(gram), _SAMPLE_ROWS)
        sample = problem.take(rows).mix(_SAMPLE_LABELS)
        small = gram if len(rows) == len(gram) else gram[np.ix_(rows, rows)]
        unit = sample.shares @ (small.diagonal() - small @ sample.shares)
        penalty = choose_penalty(
            lambda penalty: sample.find_loss(_regress_dual(small, sample, penalty)[2]), unit
        )
    duals, intercepts, errors = _regress_dual(gram, problem, penalty)
    return Solution(duals, intercepts, _to_scores(errors, problem))


def _regress_dual(
    gram: NDArray[Any], problem: Problem, penalty: float
) -> tuple[NDArray[Any], Floats, Floats]:
    """The coefficients, the intercepts and the held-out errors."""
    factor = _invert_factor(gram, penalty / problem.weights)
    # The intercept is free, which takes one direction out of the factor F. The coefficients are
    # then F Fᵀ times the targets, and that matrix is I - H but for a scale of each row.
    direction = factor.sum(axis=0)
    loads = factor.T @ problem.targets.astype(gram.dtype)
    weighted = direction / (direction @ direction)
    intercepts = weighted @ loads
    duals = factor @ (loads - np.outer(direction, intercepts))
    errors = np.empty(duals.shape)
    for rows in _batch(problem.groups, np.arange(len(gram))):
        factors = factor[rows]
        factors -= (factors @ weighted)[..., None] * direction
        blocks = factors @ factors.mT + 1e-30 * np.eye(rows.shape[1])
        errors[rows] = _solve_each(blocks, duals[rows])
    return duals, intercepts.astype(np.float64), errors


def _invert_factor(gram: NDArray[Any], penalties: Any) -> NDArray[Any]:
    """A triangular F for which F Fᵀ is the inverse of `gram` with these added to its diagonal."""
    factorise, invert = get_lapack_funcs(("potrf", "trtri"), [gram])
    matrix = np.empty(gram.shape, gram.dtype)
    # Rounding moves the eigenvalues by about this much, so a smaller penalty may not keep them
    # positive. The whole trace always does.
    rounding = np.finfo(gram.dtype).eps
    for share in np.geomspace(rounding, 1, 8):
        matrix[:] = gram
        matrix[np.diag_indices_from(matrix)] += np.maximum(penalties, share * np.trace(gram))
        lower, has_failed = factorise(matrix.T, lower=True, overwrite_a=True)
        if not has_failed:
            break
    return invert(lower, lower=True, overwrite_c=True)[0].T


def _leave_out(factors: Floats, residuals: Floats, n_groups: int) -> Floats:
    """(I - F Fᵀ)⁻¹ times the residuals, for each of these groups of equally many rows."""
    factors = factors.reshape(n_groups, -1, factors.shape[1])
    by_group = residuals.reshape(n_groups, -1, residuals.shape[1])
    _, size, width = factors.shape
    identity = np.eye(min(size, width)) * (1 + 1e-12)
    if size <= width:
        errors = _solve_each(identity - factors @ factors.mT, by_group)
    else:
        # Woodbury's identity.
        inner = _solve_each(identity - factors.mT @ factors, factors.mT @ by_group)
        errors = by_group + factors @ inner
    return errors.reshape(residuals.shape)


def _solve_each(matrices: Floats, sides: NDArray[Any]) -> Floats:
    return sides / matrices if matrices.shape[1] == 1 else np.linalg.solve(matrices, sides)


def _batch(groups: Rows, rows: Rows) -> list[Rows]:
    """These rows in tables that have a line for each group."""
    sizes = np.bincount(groups)[groups[rows]]
    order = np.lexsort((groups[rows], sizes))
    batches = []
    for size in np.unique(sizes):
        table = rows[order[sizes[order] == size]].reshape(-1, size)
        batches += [table[part] for part in cut(len(table), _BLOCK_ROWS // size)]
    return batches


def _to_scores(errors: Floats, problem: Problem) -> Floats:
    """Leaving rows out also moves the mean away from their labels, which is no evidence of them."""
    n_rows = len(errors)
    members = sparse.csr_array((problem.shares, (problem.groups, np.arange(n_rows))))
    rest = np.maximum(1 - members.sum(axis=1), 1e-9)[:, None]
    shifts = members @ (problem.targets - problem.shares @ problem.targets)
    shifts /= rest
    scores = shifts.take(problem.groups, axis=0)
    scores += problem.targets
    scores -= errors
    return scores
