"""Regression on labels with unknown cells: each label is fitted on the rows that know it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._labels import find_frequencies, split_unknown
from ..._utils.aliases import Floats, LabelMatrix
from ..base import Holdout
from .problem import Problem, Rows, Solution

# Labels with the same unknown rows share a fit. These fits have at most so many times all rows.
_MAX_FITS = 16
# A label with a smaller share of unknown cells loses next to nothing if they count as its mean.
_LEAST_UNKNOWN = 0.2


def regress_known(
    solve: Callable[[Rows, Problem], Solution],
    inputs: Any,
    Y: LabelMatrix,
    weights: Floats,
    holdout: Holdout,
    penalty: float | None,
) -> Solution:
    """`solve` fits some of the rows, and gives a coefficient for each column of the `inputs`."""
    ones, unknown = split_unknown(Y)
    frequencies = find_frequencies(Y, weights)
    unknown_shares = weights @ unknown / weights.sum()
    whole = Solution(
        np.zeros((inputs.shape[1], Y.shape[1])),
        frequencies,
        np.tile(frequencies, (len(weights), 1)),
    )
    for rows, labels in _split_labels(unknown, unknown_shares):
        groups = rows if holdout.groups is None else holdout.groups[rows]
        if not inputs.shape[1] or not len(rows) or groups.min() == groups.max():
            continue
        targets = ones[:, labels].toarray(order="C").astype(np.float64)
        if len(rows) == len(weights) and unknown_shares[labels].any():
            # An unknown cell counts as its label's mean, and the known ones make up for it.
            targets -= frequencies[labels]
            targets[unknown[:, labels].nonzero()] = 0
            targets /= np.maximum(1 - unknown_shares[labels], 1e-3)
            targets += frequencies[labels]
        part = solve(rows, Problem(targets, weights, holdout, penalty).take(rows))
        if part.scores.shape == Y.shape:
            return part
        whole.coefficients[:, labels] = part.coefficients
        whole.intercepts[labels] = part.intercepts
        if len(rows) < len(weights):
            coefficients = part.coefficients.astype(inputs.dtype)
            whole.scores[:, labels] = inputs @ coefficients + part.intercepts
        whole.scores[np.ix_(rows, labels)] = part.scores
    return whole


def _split_labels(unknown: Any, unknown_shares: Floats) -> list[tuple[Rows, NDArray[np.intp]]]:
    """The rows and the labels of each fit. The last has all rows, and the labels that are left."""
    n_rows, n_labels = unknown.shape
    missing = np.split(unknown.indices, unknown.indptr[1:-1])
    by_rows: dict[bytes, list[int]] = {}
    for label in np.flatnonzero(unknown_shares >= _LEAST_UNKNOWN):
        by_rows.setdefault(missing[label].tobytes(), []).append(int(label))

    def gain_per_row(labels: list[int]) -> float:
        n_missing = len(missing[labels[0]])
        return len(labels) * n_missing / (n_rows - n_missing + 1)

    fits = []
    budget = _MAX_FITS * n_rows
    is_left = np.ones(n_labels, bool)
    for labels in sorted(by_rows.values(), key=gain_per_row, reverse=True):
        rows = np.delete(np.arange(n_rows), missing[labels[0]])
        budget -= len(rows)
        if budget < 0:
            break
        fits.append((rows, np.array(labels)))
        is_left[labels] = False
    if is_left.any():
        fits.append((np.arange(n_rows), np.flatnonzero(is_left)))
    return fits
