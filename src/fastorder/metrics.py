"""Scores of label vectors, of label vectors with abstentions, of orders, and of a data set.

A score of label vectors takes `(y_true, y_pred)`, each `(n, K)`, dense or sparse; sparse ones are
never made dense. `y_true` holds 0 and 1, and an unknown cell (NaN, `pandas.NA` or masked) is left
out of every score. In `y_pred`, -1 is an abstention: only the decided cells are then scored. Rows
or labels with nothing to score are left out, and the score is 0 if there is nothing at all.

>>> f_score([[1, 1, 0], [0, 0, 0]], [[1, 0, -1], [0, 0, 0]])
0.8333333333333333
"""

from collections.abc import Collection
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from ._missing import missing_as_nan
from ._orders import Orders
from ._variants import N_STATES, check_option

__all__ = [
    "abstained_cells",
    "abstained_rows",
    "afrd",
    "cv_ir",
    "f_score",
    "hamming_accuracy",
    "jaccard",
    "mean_ir",
    "mfrd",
    "order_f_score",
    "order_hamming_accuracy",
    "order_jaccard",
    "order_subset_accuracy",
    "precision",
    "recall",
    "safe_cells",
    "safe_rows",
    "subset_accuracy",
]

_Mask = NDArray[np.bool_]
# The axis to sum over for a count in each label, or in each row.
_LABELS, _ROWS = 0, 1
# The state of a pair of labels that are both 0.
_NEITHER = 2


def hamming_accuracy(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """The share of decided cells that are right."""
    rows = _count(y_true, y_pred, _ROWS)
    return float(_ratio((rows.decided - rows.errors).sum(), rows.decided.sum()))


def subset_accuracy(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """The share of rows whose decided cells are all right (subset 0/1 accuracy)."""
    rows = _count(y_true, y_pred, _ROWS)
    return _mean(rows.errors[rows.decided > 0] == 0)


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
    return _mean(_false_rate_differences(y_true, y_pred))


def mfrd(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """The maximum over labels of `abs(false positive rate - false negative rate)`; 0 is best."""
    return float(_false_rate_differences(y_true, y_pred).max(initial=0.0))


def abstained_cells(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """The share of cells abstained on: the paper's AABS."""
    rows = _count(y_true, y_pred, _ROWS)
    return float(_ratio(rows.abstained.sum(), rows.known.sum()))


def abstained_rows(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """The share of rows with any abstention: the paper's ABS."""
    rows = _count(y_true, y_pred, _ROWS)
    return _mean(rows.abstained[rows.known > 0] > 0)


def safe_cells(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """The share of cells that are right or abstained on: the paper's AREC."""
    rows = _count(y_true, y_pred, _ROWS)
    return float(_ratio((rows.known - rows.errors).sum(), rows.known.sum()))


def safe_rows(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """The share of rows with no wrong decided cell: the paper's REC."""
    rows = _count(y_true, y_pred, _ROWS)
    return _mean(rows.errors[rows.known > 0] == 0)


def order_hamming_accuracy(y_true: Orders | ArrayLike, y_pred: Orders) -> float:
    """The share of pairs in the same state. Label vectors as `y_true` stand for their orders.

    >>> order_hamming_accuracy([[1, 0, 0]], Orders.from_labels([[1, 0, 1]]))
    0.3333333333333333
    """
    true, predicted, known = _states(y_true, y_pred)
    return _mean((true == predicted)[known])


def order_subset_accuracy(y_true: Orders | ArrayLike, y_pred: Orders) -> float:
    """The share of instances with every pair in the same state."""
    true, predicted, known = _states(y_true, y_pred)
    return _mean((true == predicted).all(axis=1, where=known))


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


def mean_ir(Y: ArrayLike) -> float:
    """MeanIR: the mean over labels of (count of the commonest label / count of the label).

    It is infinite if some label never occurs. With unknown cells, a label's count is its share of
    its known cells.
    """
    return float(_imbalance_ratios(Y).mean())


def cv_ir(Y: ArrayLike) -> float:
    """CVIR: the sample standard deviation of those ratios over their mean.

    It is NaN if some label never occurs, and otherwise 0 for a single label.
    """
    ratios = _imbalance_ratios(Y)
    if np.isinf(ratios).any():
        return float("nan")
    return float(ratios.std(ddof=1) / ratios.mean()) if len(ratios) > 1 else 0.0


def _check(name: str, Y: Any, allowed: tuple[int, ...], may_be_unknown: bool = False) -> Any:
    """`Y` as an array, sparse if it was, once its shape and values are known to be right."""
    array: Any = sparse.csr_array(Y, copy=True) if sparse.issparse(Y) else missing_as_nan(Y)
    if array.ndim != 2 or 0 in array.shape:
        raise ValueError(f"{name} must have shape (n, K) with n, K >= 1; got {array.shape}")
    values = array
    if sparse.issparse(array):
        array.check_format(full_check=True)
        array.sum_duplicates()
        values = array.data
    wrong = values[~np.isin(values, allowed)]
    if may_be_unknown:
        wrong = wrong[wrong == wrong]
    if wrong.size:
        raise ValueError(
            f"{name} must hold only {', '.join(map(str, allowed))}; got {wrong.item(0)!r}"
        )
    return array


def _split_truth(name: str, Y: Any) -> tuple[Any, Any]:
    """The cells that are 1, and those that are unknown."""
    table = _check(name, Y, (0, 1), may_be_unknown=True)
    return table == 1, table != table


class _Counts(NamedTuple):
    """The known cells of each row, or of each label. The first three count decided cells only."""

    hits: NDArray[np.int64]
    extras: NDArray[np.int64]
    misses: NDArray[np.int64]
    abstained: NDArray[np.int64]
    known: NDArray[np.int64]

    @property
    def decided(self) -> NDArray[np.int64]:
        return self.known - self.abstained

    @property
    def errors(self) -> NDArray[np.int64]:
        return self.extras + self.misses


def _count(y_true: ArrayLike, y_pred: ArrayLike, axis: int) -> _Counts:
    (true, unknown), table = _split_truth("y_true", y_true), _check("y_pred", y_pred, (0, 1, -1))
    if true.shape != table.shape:
        raise ValueError(f"y_true has shape {true.shape} but y_pred has shape {table.shape}")

    def count(cells: Any) -> NDArray[np.int64]:
        return cells.sum(axis=axis, dtype=np.int64)

    predicted, left_open = table == 1, table == -1
    hits = count(true * predicted)
    return _Counts(
        hits,
        extras=count(predicted) - count(unknown * predicted) - hits,
        misses=count(true) - count(true * left_open) - hits,
        abstained=count(left_open) - count(unknown * left_open),
        known=true.shape[axis] - count(unknown),
    )


def _mean(values: Any) -> float:
    return float(values.mean()) if values.size else 0.0


def _ratio(part: Any, whole: Any) -> Any:
    return part / np.where(whole > 0, whole, 1)


def _average(
    y_true: ArrayLike, y_pred: ArrayLike, average: str, on_extras: float, on_misses: float
) -> float:
    """Hits over hits plus weighted errors: the form of F-beta, Jaccard, precision and recall."""
    check_option("average", average, ("samples", "macro", "micro"))
    counts = _count(y_true, y_pred, _ROWS if average == "samples" else _LABELS)
    whole = counts.hits + on_extras * counts.extras + on_misses * counts.misses
    if average == "micro":
        return float(_ratio(counts.hits.sum(), whole.sum()))
    scores = _ratio(counts.hits, whole)
    if average == "samples":
        scores[counts.hits + counts.errors == 0] = 1
    return _mean(scores[counts.decided > 0])


def _false_rate_differences(y_true: ArrayLike, y_pred: ArrayLike) -> NDArray[np.float64]:
    labels = _count(y_true, y_pred, _LABELS)
    relevant = labels.hits + labels.misses
    false_positive = _ratio(labels.extras, labels.decided - relevant)
    return np.abs(false_positive - _ratio(labels.misses, relevant))[labels.decided > 0]


def _states(y_true: Orders | ArrayLike, y_pred: Orders) -> tuple[NDArray[Any], NDArray[Any], _Mask]:
    """The states of both, and the pairs whose true state is known, in the rows that have any."""
    if not isinstance(y_pred, Orders):
        raise TypeError(f"y_pred must be Orders; got {type(y_pred).__name__}")
    if isinstance(y_true, Orders):
        true, known = y_true, np.ones(y_true.states.shape, bool)
    else:
        table = missing_as_nan(y_true)[None] if np.ndim(y_true) == 1 else y_true
        ones, unknown = _split_truth("y_true", table)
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


def _imbalance_ratios(Y: ArrayLike) -> NDArray[np.float64]:
    ones, unknown = _split_truth("Y", Y)
    n = ones.shape[0]
    counts = ones.sum(axis=0) * _ratio(n, n - unknown.sum(axis=0))
    return np.divide(counts.max(), counts, out=np.full(len(counts), np.inf), where=counts > 0)
