"""Thresholds that are read from the held-out rows: for macro F1, and for a promised recall."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._utils.threads import cut

# Recall is promised in steps of one over this, rounded up.
RECALL_STEPS = 1000
# Below this chance, a cell adds too little to the expected misses to be worth sorting.
_LEAST_CHANCE = 1e-3
# An estimated loss falls short of the true one by about this many of its standard errors.
_RESERVE = 1
_BLOCK_CELLS = 2**18
_STEPS = 6


class Thresholds(NamedTuple):
    """`recall` is for the scorer's own scores if `on_scores`, and else for `share_of_recall`."""

    macro_f1: NDArray[np.float64]
    recall: NDArray[np.float64]
    on_scores: bool


def find_macro_thresholds(marginals: NDArray[Any], weights: NDArray[Any]) -> NDArray[np.float64]:
    """For each label, half of the best F1 that calibrated marginals expect (Lipton et al., 2014).

    Cutting at half of any F1 reaches at least that F1, so repeating this climbs to the best.
    """
    thresholds, weights = np.zeros(marginals.shape[1]), weights.astype(marginals.dtype)
    totals = weights @ marginals + np.finfo(np.float32).tiny
    for _ in range(_STEPS):
        hits, counts = np.zeros((2, len(thresholds)))
        for rows in cut(len(marginals), _BLOCK_CELLS // max(len(thresholds), 1)):
            chosen = (marginals[rows] >= thresholds.astype(marginals.dtype)).astype(marginals.dtype)
            hits += weights[rows] @ (marginals[rows] * chosen)
            counts += weights[rows] @ chosen
        thresholds = hits / (counts + totals)
    return thresholds.clip(max=0.5)


def share_of_recall(marginals: NDArray[Any]) -> NDArray[Any]:
    """About what giving a cell as 0 takes from its row's recall. The cheapest go first."""
    return marginals / (1 + marginals.sum(axis=1, keepdims=True) - marginals)


def find_recall_thresholds(
    scores: NDArray[Any], truth: NDArray[Any], weights: NDArray[Any], is_estimate: bool
) -> NDArray[np.float64]:
    """For each step of recall, the score below which a cell may be 0.

    This is conformal risk control (Angelopoulos et al., 2024): a row's loss is the share of its
    true labels below the threshold, and one more row counts as wholly lost. Rows without a true
    label have no loss, and are left out. `truth` may hold chances.

    If the scores depend on these rows' labels, the loss is an estimate and a little too low, so
    some of the allowed loss is kept in reserve.
    """
    rows, labels = np.nonzero(truth >= _LEAST_CHANCE)
    chances, values = truth[rows, labels], scores[rows, labels].astype(np.float64)
    counts = np.bincount(rows, chances, len(truth))
    losses = weights[rows] * chances / np.maximum(counts[rows], 1)
    order = values.argsort()
    one_more = weights @ weights / (weights.sum() or 1)
    risks = np.linspace(1, 0, RECALL_STEPS + 1)
    allowed = risks * (losses.sum() + one_more) - one_more
    if is_estimate:
        # A row's loss is about a mean over its labels.
        variance = (weights[rows] * losses / np.maximum(counts[rows], 1)).sum()
        allowed -= _RESERVE * np.sqrt(risks * (1 - risks) * variance)
    n_lost = np.searchsorted(np.append(0, losses[order].cumsum()), allowed + 1e-9, "right")
    lowest = np.finfo(np.float64).min
    return np.append(lowest, values[order]).take(n_lost, mode="clip")


def find_recall_step(recall: float) -> int:
    return math.ceil(round(recall * RECALL_STEPS, 6))
