"""Scores of label vectors, with or without abstentions."""

from numbers import Real

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._variants import check_option
from ._tables import LABELS, ROWS, count_cells, mean, ratio


def hamming_accuracy(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """The share of decided cells that are right."""
    rows = count_cells(y_true, y_pred, ROWS)
    return float(ratio((rows.decided - rows.errors).sum(), rows.decided.sum()))


def subset_accuracy(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """The share of rows whose decided cells are all right (subset 0/1 accuracy)."""
    rows = count_cells(y_true, y_pred, ROWS)
    return mean(rows.errors[rows.decided > 0] == 0)


def f_score(
    y_true: ArrayLike, y_pred: ArrayLike, *, beta: float = 1.0, average: str = "samples"
) -> float:
    """F-beta, averaged over rows ("samples"), over labels ("macro") or pooled ("micro").

    A row where truth and prediction are both empty scores 1. Any other empty denominator scores 0.
    """
    if not isinstance(beta, Real) or not float(beta) >= 0:
        raise ValueError(f"beta must be a number that is not negative; got {beta!r}")
    on_extras = 1 / (1 + float(beta) * float(beta))
    return _average(y_true, y_pred, average, on_extras, 1 - on_extras)


def jaccard(y_true: ArrayLike, y_pred: ArrayLike, *, average: str = "samples") -> float:
    """Intersection over union, averaged as in `f_score`."""
    return _average(y_true, y_pred, average, on_extras=1, on_misses=1)


def precision(y_true: ArrayLike, y_pred: ArrayLike, *, average: str = "samples") -> float:
    """The share of predicted labels that are relevant, averaged as in `f_score`."""
    return _average(y_true, y_pred, average, on_extras=1, on_misses=0)


def recall(y_true: ArrayLike, y_pred: ArrayLike, *, average: str = "samples") -> float:
    """The share of relevant labels that are predicted, averaged as in `f_score`."""
    return _average(y_true, y_pred, average, on_extras=0, on_misses=1)


def afrd(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """The mean over labels of `abs(false positive rate - false negative rate)`; 0 is best."""
    return mean(_false_rate_differences(y_true, y_pred))


def mfrd(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """The maximum over labels of `abs(false positive rate - false negative rate)`; 0 is best."""
    return float(_false_rate_differences(y_true, y_pred).max(initial=0.0))


def abstained_cells(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """The share of cells abstained on: the paper's AABS."""
    rows = count_cells(y_true, y_pred, ROWS)
    return float(ratio(rows.abstained.sum(), rows.known.sum()))


def abstained_rows(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """The share of rows with any abstention: the paper's ABS."""
    rows = count_cells(y_true, y_pred, ROWS)
    return mean(rows.abstained[rows.known > 0] > 0)


def safe_cells(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """The share of cells that are right or abstained on: the paper's AREC."""
    rows = count_cells(y_true, y_pred, ROWS)
    return float(ratio((rows.known - rows.errors).sum(), rows.known.sum()))


def safe_rows(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """The share of rows with no wrong decided cell: the paper's REC."""
    rows = count_cells(y_true, y_pred, ROWS)
    return mean(rows.errors[rows.known > 0] == 0)


def _average(
    y_true: ArrayLike, y_pred: ArrayLike, average: str, on_extras: float, on_misses: float
) -> float:
    """Hits over hits plus weighted errors: the form of F-beta, Jaccard, precision and recall."""
    check_option("average", average, ("samples", "macro", "micro"))
    counts = count_cells(y_true, y_pred, ROWS if average == "samples" else LABELS)
    whole = counts.hits + on_extras * counts.extras + on_misses * counts.misses
    if average == "micro":
        return float(ratio(counts.hits.sum(), whole.sum()))
    scores = ratio(counts.hits, whole)
    if average == "samples":
        scores[counts.hits + counts.errors == 0] = 1
    return mean(scores[counts.decided > 0])


def _false_rate_differences(y_true: ArrayLike, y_pred: ArrayLike) -> NDArray[np.float64]:
    labels = count_cells(y_true, y_pred, LABELS)
    relevant = labels.hits + labels.misses
    false_positive = ratio(labels.extras, labels.decided - relevant)
    return np.abs(false_positive - ratio(labels.misses, relevant))[labels.decided > 0]
