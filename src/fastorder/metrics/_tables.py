"""Reading tables of labels, and the counts that their scores are made from."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from .._missing import read_label_table
from .._utils.tables import get_names, order_like
from .._utils.tags import collect_names, read_tags, tabulate_tags

# The axis to sum over for a count in each label, or in each row.
LABELS, ROWS = 0, 1


def _check(name: str, Y: Any, allowed: tuple[int, ...], may_be_unknown: bool = False) -> Any:
    """`Y` as an array, sparse if it was, once its shape and values are known to be right."""
    if read_tags(Y) is not None:
        raise ValueError(f"{name} lists tags, so both sides must: predict them by predict_tags")
    array = read_label_table(Y, name)
    if sparse.issparse(array):
        array = sparse.csr_array(array, copy=True)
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
        hint = ". For labels of -1 and +1, pass y_true > 0 and y_pred > 0" * (wrong.item(0) == -1)
        raise ValueError(
            f"{name} must hold only {', '.join(map(str, allowed))}; got {wrong.item(0)!r}{hint}"
        )
    return array


def split_truth(name: str, Y: Any) -> tuple[Any, Any]:
    """The cells that are 1, and those that are unknown."""
    table = _check(name, Y, (0, 1), may_be_unknown=True)
    return table == 1, table != table


class Counts(NamedTuple):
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


def count_cells(y_true: ArrayLike, y_pred: ArrayLike, axis: int) -> Counts:
    true_tags = read_tags(y_true, may_be_empty=True)
    predicted_tags = read_tags(y_pred, may_be_empty=True)
    if true_tags is not None and predicted_tags is not None:
        names = sorted(collect_names(true_tags) | collect_names(predicted_tags))
        y_true, y_pred = tabulate_tags(true_tags, names), tabulate_tags(predicted_tags, names)
    true, unknown = split_truth("y_true", y_true)
    table = _check("y_pred", y_pred, (0, 1, -1))
    if true.shape != table.shape:
        raise ValueError(f"y_true has shape {true.shape} but y_pred has shape {table.shape}")
    table = order_like(table, get_names(y_pred), get_names(y_true))

    def count(cells: Any) -> NDArray[np.int64]:
        return cells.sum(axis=axis, dtype=np.int64)

    predicted, left_open = table == 1, table == -1
    hits = count(true * predicted)
    return Counts(
        hits,
        extras=count(predicted) - count(unknown * predicted) - hits,
        misses=count(true) - count(true * left_open) - hits,
        abstained=count(left_open) - count(unknown * left_open),
        known=true.shape[axis] - count(unknown),
    )


def mean(values: Any) -> float:
    return float(values.mean()) if values.size else 0.0


def ratio(part: Any, whole: Any) -> Any:
    return part / np.where(whole > 0, whole, 1)
