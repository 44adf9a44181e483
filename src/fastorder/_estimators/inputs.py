"""Validation of the labels, weights and groups that users pass to `fit`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.utils import check_array, check_consistent_length

from .._features import check_indices
from .._hierarchy import Hierarchy
from .._labels import UNKNOWN
from .._missing import read_label_table
from .._utils.aliases import LabelMatrix
from .._utils.alignment import align
from .._variants import check_label_limit

_TAGS_HINT = (
    "OrderClassifier also takes lists of tag names, as strings; for any other lists of tags, use "
    "sklearn.preprocessing.MultiLabelBinarizer"
)
_UNKNOWN_HINTS = {
    True: "Give unknown labels as NaN",
    False: "Drop or fill in rows with unknown labels",
}


def check_labels(
    Y: Any, *, unknown: bool = False, signs: bool = True, to_learn: bool = True
) -> LabelMatrix:
    """Y as `_labels.py` describes it, from 0/1 or booleans in any two-dimensional form.

    With `unknown`, NaN, None, pandas.NA and masked cells are allowed, and with `signs`, -1 for 0.
    Labels `to_learn` from must have a 0 beside any unknown cell.
    """
    if Y is None:
        raise ValueError("fit requires y to be passed, but the target y is None")
    try:
        Y = read_label_table(Y, "Y")
        if not sparse.issparse(Y):
            Y = check_array(
                _read_words(Y),
                ensure_2d=False,
                allow_nd=True,
                ensure_all_finite=False,
                input_name="Y",
            )
            Y = Y.astype(Y.dtype.type if Y.dtype.kind in "biu" else np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"Y must be a table of 0 and 1 with one column per label; {_TAGS_HINT} ({error})"
        ) from error
    if sparse.issparse(Y):
        check_indices(Y)
    if Y.ndim != 2 or 0 in Y.shape:
        raise ValueError(
            f"Y must have shape (n, K), one 0/1 column per label; got {Y.shape}. For a single "
            f"label, reshape it to (n, 1); for classes, use LabelBinarizer; {_TAGS_HINT}"
        )
    check_label_limit(Y.shape[1])
    cells = sparse.coo_array(Y, copy=True)
    cells.sum_duplicates()
    cells.eliminate_zeros()
    signed = cells.nnz == Y.shape[0] * Y.shape[1]
    is_unknown = np.isnan(cells.data) & unknown
    wrong = np.flatnonzero(((abs(cells.data) if signed else cells.data) != 1) & ~is_unknown)
    if len(wrong):
        row, label, value = (part[wrong[0]] for part in (cells.row, cells.col, cells.data))
        raise ValueError(
            f"Y[{row}, {label}] is {value}, but Y must hold only 0 and 1, or only -1 and +1. "
            f"{_UNKNOWN_HINTS[unknown]}; {_TAGS_HINT}"
        )
    if is_unknown.sum() == Y.shape[0] * Y.shape[1]:
        raise ValueError("every cell of Y is unknown")
    if to_learn and signed and is_unknown.any() and not (cells.data < 0).any():
        raise ValueError(
            "every cell of Y is 1 or unknown, so no row shows what lacks a label. If an empty cell "
            'means 0, fill it in. If it may be either, give 0 too, and noise=(0, "auto") '
            "(--noise 0:auto)"
        )
    if not signs and (cells.data < 0).any():
        raise ValueError(
            "Y holds -1 and +1, but predictions are 0 and 1, and -1 is an abstention, so any score "
            "would compare unlike things: pass Y > 0 instead"
        )
    values = np.where(is_unknown, UNKNOWN, cells.data > 0).astype(np.uint8)
    labels = sparse.csc_array((values, (cells.row, cells.col)), cells.shape)
    labels.eliminate_zeros()
    labels.sort_indices()
    return labels


def imply_ancestors(Y: LabelMatrix, hierarchy: Hierarchy) -> LabelMatrix:
    """Checked labels with 1 for every ancestor of a 1, even where it was 0 or unknown."""
    implied = hierarchy.add_ancestors(Y == 1, UNKNOWN).astype(np.uint8)
    labels = (implied + (Y - Y.multiply(implied))).tocsc()
    labels.eliminate_zeros()
    labels.sort_indices()
    return labels


def check_weights(X: Any, Y: Any, sample_weight: Any) -> tuple[Any, Any, NDArray[Any] | None]:
    """X, Y and the weights, less the rows of weight 0: those must not make a state occur."""
    check_consistent_length(X, Y)
    if sample_weight is None:
        return X, Y, None
    if np.isscalar(sample_weight):
        sample_weight = np.full(X.shape[0], sample_weight)
    weights = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    weights = align(weights)
    if weights.shape != X.shape[:1]:
        raise ValueError(f"sample_weight must have shape {X.shape[:1]}; got {weights.shape}")
    if (weights < 0).any():
        row = weights.argmin()
        raise ValueError(f"sample_weight[{row}] is {weights[row]}, but must not be negative")
    with np.errstate(over="ignore"):
        if np.isinf(weights.sum()):
            raise ValueError("the sum of sample_weight overflows: scale the weights down")
    kept = np.flatnonzero(weights)
    if len(kept) == 0:
        raise ValueError("sample_weight is zero for every row: at least one must be positive")
    return (X, Y, weights) if len(kept) == len(weights) else (X[kept], Y[kept], weights[kept])


def check_groups(groups: ArrayLike | None, n_rows: int) -> NDArray[np.intp] | None:
    """Each row's group, as a number from 0."""
    if groups is None:
        return None
    import pandas as pd  # slow to import

    names = np.asarray(groups, object)
    if names.shape != (n_rows,):
        raise ValueError(f"groups must name a group for each of {n_rows} rows; got {names.shape}")
    numbers, _ = pd.factorize(names)
    if numbers.min() < 0:
        raise ValueError(f"groups[{numbers.argmin()}] is missing, but every row needs a group")
    return numbers


def _read_words(cells: NDArray[Any]) -> NDArray[Any]:
    """With 1 and 0 for the words "true" and "false" in any case, as OpenML gives labels."""
    if cells.dtype.kind not in "OU":
        return cells
    words = np.strings.lower(np.strings.strip(np.frompyfunc(str, 1, 1)(cells).astype(str)))
    is_true, is_false = words == "true", words == "false"
    if not (is_true | is_false).any():
        return cells
    return np.select([is_true, is_false], ["1", "0"], words).astype(np.float64)
