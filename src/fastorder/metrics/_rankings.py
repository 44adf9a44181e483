"""Scores of rankings."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._orders import Orders
from .._ranks import LAST, Levels, check_same_names, read_ranks
from .._utils.arrays import read_weights, require

_Counts = NDArray[np.int64]


def tau_x(
    y_true: ArrayLike | Orders,
    y_pred: ArrayLike | Orders,
    *,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Emond and Mason's correlation of rankings with ties, from -1 to 1, averaged over rows.

    A pair of labels scores 1 if both rankings order it alike or both tie it, -1 if they order it
    oppositely, and 0 if only one ties it. A row scores the mean over its pairs.

    Ranks are `(n, K)` or `(K,)`: smaller is better and equal values are tied. A label that is NaN
    in `y_true` is left out, and so is a pair of labels that are both infinite there, as in a
    top-ten list. A row without any pair left does not count. K = 1 scores 1.

    >>> tau_x([1, 2, 3], [1, 1, 2])
    0.6666666666666666
    """
    return _correlate(y_true, y_pred, sample_weight, _find_tau_x)


def kendall_tau(
    y_true: ArrayLike | Orders,
    y_pred: ArrayLike | Orders,
    *,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Kendall's tau-b, as in SciPy, averaged over rows. Without ties it equals `tau_x`.

    The arguments are those of `tau_x`. Tau-b is not defined where a ranking ties all labels: such
    a row scores 1 if both rankings do, and otherwise 0.

    >>> kendall_tau([[1, 2, 3], [1, 2, 3]], [[1, 2, 3], [3, 2, 1]])
    0.0
    """
    return _correlate(y_true, y_pred, sample_weight, _find_tau_b)


def _find_tau_x(counts: _Counts) -> NDArray[np.float64]:
    pairs, lead, _, _, both_tied = counts
    return (lead + both_tied) / pairs


def _find_tau_b(counts: _Counts) -> NDArray[np.float64]:
    pairs, lead, true_tied, predicted_tied, both_tied = counts
    untied = (pairs - true_tied) * (pairs - predicted_tied)
    return np.where(both_tied == pairs, 1, lead / np.sqrt(np.maximum(untied, 1)))


def _correlate(
    y_true: Any, y_pred: Any, sample_weight: Any, find: Callable[[_Counts], NDArray[np.float64]]
) -> float:
    check_same_names(getattr(y_true, "columns", None), y_pred, "y_pred")
    true, predicted = _read(y_true, "y_true"), _read(y_pred, "y_pred")
    require(
        true.shape == predicted.shape,
        f"y_true has shape {true.shape} but y_pred has shape {predicted.shape}",
    )
    require(len(true), "y_true has no rows")
    is_lacking = (true > 0) & (predicted == 0)
    if is_lacking.any():
        row, label = np.argwhere(is_lacking)[0]
        raise ValueError(f"y_pred[{row}, {label}] is NaN, but must rank all that y_true ranks")
    weights = np.ones(len(true))
    if sample_weight is not None:
        weights = read_weights(sample_weight, "sample_weight", (len(true),))
    if true.shape[1] == 1:
        return 1.0
    counts = _count_pairs(true, predicted)
    rows = (counts[0] > 0) & (weights > 0)
    require(rows.any(), "no row of y_true ranks two labels, so there is nothing to score")
    return float(np.average(find(counts[:, rows]), weights=weights[rows] / weights[rows].max()))


def _read(ranks: Any, name: str) -> Levels:
    return np.atleast_2d(read_ranks(ranks, name, {2: "(n, K)", 1: "(K,)"}))


def _count_pairs(true: Levels, predicted: Levels) -> _Counts:
    """Each row's known pairs: all, concordant less discordant, tied in each, and tied in both."""
    counts = np.zeros((5, len(true)), np.int64)
    for label in range(true.shape[1] - 1):
        better = np.minimum(true[:, label, None], true[:, label + 1 :])
        known = (better > 0) & (better != LAST)
        one = np.sign(true[:, label, None] - true[:, label + 1 :])
        two = np.sign(predicted[:, label, None] - predicted[:, label + 1 :])
        for total, cells in zip(
            counts, (known, one * two, one == 0, two == 0, (one | two) == 0), strict=True
        ):
            total += (cells * known).sum(axis=1)
    return counts
