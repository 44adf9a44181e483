"""Replacements for two methods of preorder4mlc's `PredictBOPOs`."""

from enum import Enum
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._variants import N_STATES
from ._layout import NUDGE
from ._search import SEARCHES, Result, SearchArguments, run_search


def predict_preference_orders(
    self: Any,
    pairwise_probabilistic_predictions: ArrayLike,
    n_labels: int,
    n_instances: int,
    target_metric: Enum | str,
    height: int | None = None,
) -> Result:
    search = SearchArguments(
        pairwise_probabilistic_predictions, n_labels, n_instances, target_metric, height
    )
    return run_search(_read_order(self), search)


def predict_proba(self: Any, X: Any, n_labels: int) -> NDArray[np.float64]:
    square = np.zeros((n_labels, n_labels, X.shape[0], N_STATES[_read_order(self)]))
    outputs = self._parallel_pairwise_predict_proba(X, n_labels)
    for i, j in combinations(range(n_labels), 2):
        key = f"{i}_{j}"
        states = np.asarray(self.pairwise_classifier[key].classes_(), np.intp)
        # LightGBM returns two columns after seeing one class; the original reads the first.
        square[i, j][:, states] = outputs[key][:, : len(states)]
    for i in range(n_labels):
        _nudge(square[i, i + 1 :])
    return square


def _nudge(rows: NDArray[np.float64]) -> None:
    """Move distributions (the last axis) off 0 and 1, in the original's arithmetic to the bit."""
    n_states = rows.shape[-1]
    certain = rows.max(axis=-1) == 1
    rows[certain] = np.where(rows[certain] == 1, 1 - NUDGE, NUDGE / (n_states - 1))

    with_zero = rows.min(axis=-1) == 0
    touched = rows[with_zero]
    zero = touched == 0
    n_zeros = zero.sum(axis=-1, keepdims=True)
    n_others = np.maximum(n_states - n_zeros, 1)
    rows[with_zero] = np.where(zero, NUDGE / n_zeros, touched - NUDGE / n_others)


def _read_order(model: Any) -> str:
    """The members of the original's `PreferenceOrder` have the names of the search methods."""
    for order, (_, method_name) in SEARCHES.items():
        if getattr(model.preference_order, "name", None) == method_name:
            return order
    raise ValueError(f"preference_order must be a PreferenceOrder; got {model.preference_order!r}")
