"""Scores of orders."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._missing import missing_as_nan
from .._orders import Orders
from .._variants import N_STATES
from ._labels import f_score, jaccard
from ._tables import mean, split_truth

_Mask = NDArray[np.bool_]
# The state of a pair of labels that are both 0.
_NEITHER = 2


def order_hamming_accuracy(y_true: Orders | ArrayLike, y_pred: Orders) -> float:
    """The share of pairs in the same state. Label vectors as `y_true` stand for their orders.

    >>> order_hamming_accuracy([[1, 0, 0]], Orders.from_labels([[1, 0, 1]]))
    0.3333333333333333
    """
    true, predicted, known = _states(y_true, y_pred)
    return mean((true == predicted)[known])


def order_subset_accuracy(y_true: Orders | ArrayLike, y_pred: Orders) -> float:
    """The share of instances with every pair in the same state."""
    true, predicted, known = _states(y_true, y_pred)
    return mean((true == predicted).all(axis=1, where=known))


def order_f_score(
    y_true: Orders | ArrayLike,
    y_pred: Orders,
    *,
    beta: float = 1.0,
    relevant: Collection[int] | ArrayLike = (0, 1),
) -> float:
    """F-beta over the relevant (pair, state) indicators, averaged over instances.

    `relevant` lists the states that count for every pair, or is a boolean `(pairs, states)` mask.
    """
    return f_score(*_indicators(y_true, y_pred, relevant), beta=beta)


def order_jaccard(
    y_true: Orders | ArrayLike, y_pred: Orders, *, relevant: Collection[int] | ArrayLike = (0, 1)
) -> float:
    """Intersection over union of the relevant indicators, as in `order_f_score`."""
    return jaccard(*_indicators(y_true, y_pred, relevant))


def _states(y_true: Orders | ArrayLike, y_pred: Orders) -> tuple[NDArray[Any], NDArray[Any], _Mask]:
    """The states of both, and the pairs whose true state is known, in the rows that have any."""
    if not isinstance(y_pred, Orders):
        raise TypeError(f"y_pred must be Orders; got {type(y_pred).__name__}")
    if isinstance(y_true, Orders):
        true, known = y_true, np.ones(y_true.states.shape, bool)
    else:
        table = missing_as_nan(y_true)[None] if np.ndim(y_true) == 1 else y_true
        ones, unknown = split_truth("y_true", table)
        true = Orders.from_labels(ones, y_pred.order)
        known = Orders.from_labels(unknown).states == _NEITHER
    if true.order != y_pred.order or true.states.shape != y_pred.states.shape:
        raise ValueError(f"y_true is {true!r} but y_pred is {y_pred!r}")
    if not known.any():
        raise ValueError("scores of orders need an instance with two labels that are known")
    rows = known.any(axis=1)
    return true.states[rows], y_pred.states[rows], known[rows]


def _indicators(y_true: Orders | ArrayLike, y_pred: Orders, relevant: Any) -> list[_Mask]:
    """The one-hot states of both, with the indicators that are not relevant cleared."""
    *both, known = _states(y_true, y_pred)
    states = np.arange(N_STATES[y_pred.order])
    shape = (y_pred.states.shape[1], len(states))
    mask = np.asarray(list(relevant))
    if mask.ndim == 1 and mask.dtype.kind in "iu" and np.isin(mask, states).all():
        mask = np.isin(states, mask)
    elif mask.dtype != bool or mask.shape != shape:
        raise ValueError(
            f"relevant must list states from 0 to {states[-1]}, "
            f"or be a boolean mask of shape {shape}"
        )
    counted = mask & known[..., None]
    return [((one[..., None] == states) & counted).reshape(len(one), -1) for one in both]
