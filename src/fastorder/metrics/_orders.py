"""Scores of orders. All are made from five counts a row."""

from collections.abc import Collection, Iterable
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._missing import missing_as_nan
from .._orders import Orders
from .._ranks import INCOMPARABLE, OVER, UNDER
from .._utils.threads import cut
from .._variants import N_STATES
from ._tables import mean, ratio, split_truth

Relevant = Collection[int] | ArrayLike
Tally = NDArray[np.int32]

# About this many pairs are compared at a time, so that they stay in the cache.
_BLOCK_PAIRS = 2**17


def order_hamming_accuracy(y_true: Orders | ArrayLike, y_pred: Orders) -> float:
    """The share of pairs in the same state. Label vectors as `y_true` stand for their orders.

    >>> order_hamming_accuracy([[1, 0, 0]], Orders.from_labels([[1, 0, 1]]))
    0.3333333333333333
    """
    return score_tally(tally_pairs(y_true, y_pred))["order_hamming_accuracy"]


def order_subset_accuracy(y_true: Orders | ArrayLike, y_pred: Orders) -> float:
    """The share of instances with every pair in the same state."""
    return score_tally(tally_pairs(y_true, y_pred))["order_subset_accuracy"]


def order_f_score(
    y_true: Orders | ArrayLike,
    y_pred: Orders,
    *,
    beta: float = 1.0,
    relevant: Relevant = (0, 1),
) -> float:
    """F-beta over the relevant (pair, state) indicators, averaged over instances.

    `relevant` lists the states that count for every pair, or is a boolean `(pairs, states)` mask.
    """
    if not isinstance(beta, Real) or not float(beta) >= 0:
        raise ValueError(f"beta must be a number that is not negative; got {beta!r}")
    on_extras = 1 / (1 + float(beta) * float(beta))
    return _score_hits(tally_pairs(y_true, y_pred, relevant), on_extras, 1 - on_extras)


def order_jaccard(
    y_true: Orders | ArrayLike, y_pred: Orders, *, relevant: Relevant = (0, 1)
) -> float:
    """Intersection over union of the relevant indicators, as in `order_f_score`."""
    return score_tally(tally_pairs(y_true, y_pred, relevant))["order_jaccard"]


def tally_pairs(
    y_true: Orders | ArrayLike, y_pred: Orders, relevant: Relevant = (OVER, UNDER)
) -> Tally:
    """Each row's pairs that are known, right, relevant in truth, predicted relevant, and hits."""
    if not isinstance(y_pred, Orders):
        raise TypeError(f"y_pred must be Orders; got {type(y_pred).__name__}")
    true, unknown = _read_truth(y_true, y_pred.order)
    if true.order != y_pred.order or true.states.shape != y_pred.states.shape:
        raise ValueError(f"y_true is {true!r} but y_pred is {y_pred!r}")
    n, n_pairs = y_pred.states.shape
    state_bits = _read_relevant(relevant, n_pairs, N_STATES[y_pred.order])
    tally = np.empty((n, 5), np.int32)
    for rows in cut(n, _BLOCK_PAIRS // max(n_pairs, 1)):
        known = np.ones(true.states[rows].shape, bool)
        if unknown[rows].any():
            # Two labels that are both 0 are incomparable.
            known = Orders.from_labels(unknown[rows]).states == INCOMPARABLE
        right = known & (true.states[rows] == y_pred.states[rows])
        wanted = known & (state_bits >> true.states[rows])
        chosen = known & (state_bits >> y_pred.states[rows])
        for column, pairs in enumerate([known, right, wanted, chosen, right & wanted]):
            tally[rows, column] = pairs.view(np.uint8).sum(axis=1, dtype=np.int32)
    return tally


def score_tally(tally: Tally) -> dict[str, float]:
    """The four scores of orders, by their names in an experiment's tables."""
    known, right = _keep_known(tally).T[:2]
    return {
        "order_hamming_accuracy": float(right.sum() / known.sum()),
        "order_subset_accuracy": mean(right == known),
        "order_f1": _score_hits(tally, on_extras=0.5, on_misses=0.5),
        "order_jaccard": _score_hits(tally, on_extras=1, on_misses=1),
    }


def _score_hits(tally: Tally, on_extras: float, on_misses: float) -> float:
    """Hits over hits plus weighted errors. A row with nothing wanted and nothing chosen has 1."""
    wanted, chosen, hits = _keep_known(tally).T[2:]
    scores = ratio(hits, hits + on_extras * (chosen - hits) + on_misses * (wanted - hits))
    return mean(np.where(wanted + chosen == 0, 1, scores))


def _keep_known(tally: Tally) -> NDArray[np.int64]:
    has_pairs = tally[:, 0] > 0
    if not has_pairs.any():
        raise ValueError("scores of orders need an instance with two labels that are known")
    return tally[has_pairs].astype(np.int64)


def _read_truth(y_true: Orders | ArrayLike, order: str) -> tuple[Orders, NDArray[np.bool_]]:
    """The true orders, and the labels that are unknown."""
    if isinstance(y_true, Orders):
        return y_true, np.zeros((len(y_true), y_true.n_labels), bool)
    table = missing_as_nan(y_true)[None] if np.ndim(y_true) == 1 else y_true
    ones, unknown = split_truth("y_true", table)
    true = Orders.from_labels(ones, order)
    return true, unknown.toarray() if hasattr(unknown, "toarray") else unknown


def _read_relevant(relevant: Relevant, n_pairs: int, n_states: int) -> NDArray[np.uint8]:
    """For each pair, a byte whose bit s says whether state s is relevant."""
    states = np.arange(n_states)
    mask = np.asarray(list(relevant) if isinstance(relevant, Iterable) else relevant)
    if mask.ndim == 1 and mask.dtype.kind in "iu" and np.isin(mask, states).all():
        mask = np.broadcast_to(np.isin(states, mask), (n_pairs, n_states))
    elif mask.dtype != bool or mask.shape != (n_pairs, n_states):
        raise ValueError(
            f"relevant must list states from 0 to {n_states - 1}, "
            f"or be a boolean mask of shape {(n_pairs, n_states)}"
        )
    return np.packbits(mask, axis=1, bitorder="little")[:, 0]
