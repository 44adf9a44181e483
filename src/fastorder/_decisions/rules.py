"""The ways in which an estimator turns what it knows of a row into labels."""

from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._utils.aliases import DenseOrSparse
from .chunk import Chunk
from .f1 import maximise_f1

# Forests give multiples of 0.01, and 1 - 0.7 exceeds 0.3 by rounding alone.
_ROUNDING = 1e-12
_ABSTAINED = -1


class Decision(NamedTuple):
    """`decide` gives a chunk's `(rows, K)` table, dense or sparse."""

    decide: Callable[[Chunk], DenseOrSparse]
    reads_order: bool
    needs_calibration: bool = False


def _make_rule(
    choose: Callable[[Chunk], DenseOrSparse], reads_order: bool, needs_calibration: bool = False
) -> Decision:
    """A decision on labels, which obeys `allow_empty` and the hierarchy."""

    def decide(chunk: Chunk) -> DenseOrSparse:
        labels = choose(chunk)
        if not chunk.fitted.allow_empty:
            labels = _fill_empty_rows(labels, chunk)
        if chunk.fitted.hierarchy is not None:
            labels = chunk.fitted.hierarchy.add_ancestors(labels, _ABSTAINED)
        return labels

    return Decision(decide, reads_order, needs_calibration)


def _fill_empty_rows(labels: DenseOrSparse, chunk: Chunk) -> DenseOrSparse:
    """Give its likeliest label to each row that has only 0s."""
    rows = np.flatnonzero((labels != 0).sum(axis=1) == 0)
    if not len(rows):
        return labels
    marginals, _ = chunk.marginals_and_empty
    likeliest = marginals[rows].argmax(axis=1)
    added = sparse.csr_array((np.ones(len(rows), np.int8), (rows, likeliest)), labels.shape)
    return added + labels


def _decide_consistently(chunk: Chunk) -> DenseOrSparse:
    # Some label vectors have no order of their own, such as all ones for partial orders.
    labels, constants = chunk.read_order("consistent"), chunk.fitted.constants
    if isinstance(labels, np.ndarray):
        return np.where(constants >= 0, constants, labels)
    labels.data[constants[labels.indices] >= 0] = 0
    always = sparse.csr_array(constants[None] == 1, dtype=labels.dtype)
    return labels + always[np.zeros(labels.shape[0], np.intp)]


def _decide_for_f1(chunk: Chunk) -> DenseOrSparse:
    marginals, empty = chunk.marginals_and_empty
    return maximise_f1(marginals, empty, chunk.n_threads, chunk.fitted.allow_empty)


def _decide_for_macro_f1(chunk: Chunk) -> DenseOrSparse:
    thresholds = chunk.fitted.with_thresholds('rule="macro-f1"').thresholds
    assert thresholds is not None
    return chunk.marginals_and_empty[0] > thresholds.macro_f1


def _abstain_for_recall(recall: float, cost: float, chunk: Chunk) -> DenseOrSparse:
    model = chunk.fitted.with_thresholds("recall")
    marginals, is_kept = model.keep_for_recall(chunk.X, recall, chunk.n_threads)
    labels = _read_at_cost(cost, marginals)
    labels[is_kept & (labels == 0)] = _ABSTAINED
    return labels


def _read_at_cost(cost: float, marginals: DenseOrSparse) -> DenseOrSparse:
    is_uncertain = np.minimum(marginals, 1 - marginals) > cost + _ROUNDING
    return np.where(is_uncertain, _ABSTAINED, marginals > 0.5)


def _abstain_at_cost(cost: float, chunk: Chunk) -> sparse.csr_array:
    labels = chunk.sparse_marginals.copy()
    labels.data = _read_at_cost(cost, labels.data)
    return labels


RULES = {
    "consistent": _make_rule(_decide_consistently, reads_order=True),
    "paper": _make_rule(lambda chunk: chunk.read_order("paper"), reads_order=True),
    "f1": _make_rule(_decide_for_f1, reads_order=False),
    "macro-f1": _make_rule(_decide_for_macro_f1, reads_order=False, needs_calibration=True),
}


def abstention(cost: float | None = None, recall: float | None = None) -> Decision:
    """Labels with -1 where an error is likelier than `cost`, or where a 0 would risk the `recall`.

    Without either, the order says where.
    """
    for name, value, most in (("cost", cost, 0.5), ("recall", recall, 1)):
        is_number = isinstance(value, Real) and not isinstance(value, bool)
        if value is not None and not (is_number and 0 < float(value) <= most):
            raise ValueError(f"{name} must be above 0 and at most {most}, or None; got {value!r}")
    if recall is not None:
        decide = partial(_abstain_for_recall, float(recall), float(cost or 0.5))
        return _make_rule(decide, reads_order=False, needs_calibration=True)
    if cost is not None:
        return _make_rule(partial(_abstain_at_cost, float(cost)), reads_order=False)
    return _make_rule(lambda chunk: chunk.read_order("abstain"), reads_order=True)
