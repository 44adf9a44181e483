"""Validation of what users pass to `fit` and `predict`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, check_consistent_length
from sklearn.utils.validation import validate_data

from .._labels import UNKNOWN
from .._learners import GivenRows
from .._missing import missing_as_nan
from .._utils.alignment import align
from .._utils.warn import warn_caller
from .._variants import check_label_limit

_TAGS_HINT = "for lists of tags, use sklearn.preprocessing.MultiLabelBinarizer"
_UNKNOWN_HINTS = {
    True: "Give unknown labels as NaN",
    False: "Drop or fill in rows with unknown labels",
}


def check_features(model: Any, X: Any, dtype: Any, reset: bool) -> Any:
    """X as a plain array or CSR matrix, or without a `dtype` as `GivenRows`.

    A `model` records or checks its width and names.
    """
    _check_indices(X)
    model = BaseEstimator() if model is None else model
    if dtype is None:
        if len((rows := GivenRows.of(X)).shape) == 2:
            validate_data(model, rows.table, reset=reset, skip_check_array=True)
        return rows
    with np.errstate(over="ignore"):
        X = validate_data(
            model,
            _stack_vectors(X),
            reset=reset,
            accept_sparse="csr",
            dtype=dtype,
            ensure_all_finite="allow-nan",
            ensure_min_samples=int(reset),
        )
    if sparse.issparse(X):
        # LightGBM warns about a sparse array, but not about a sparse matrix.
        X = sparse.csr_matrix(X, copy=not X.has_canonical_format)
        X.sum_duplicates()
    return align(X)


def check_labels(Y: Any, warn: bool = False, unknown: bool = False) -> Any:
    """Y as `_labels.py` describes it, from 0/1, boolean or -1/+1 in any two-dimensional form.

    With `unknown`, NaN, None, pandas.NA and masked cells are allowed. With `warn`, -1/+1 gives a
    warning.
    """
    if Y is None:
        raise ValueError("fit requires y to be passed, but the target y is None")
    _check_indices(Y)
    if not sparse.issparse(Y):
        try:
            Y = check_array(
                _read_words(missing_as_nan(Y)),
                "csc",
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
    if warn and (cells.data < 0).any():
        warn_caller(
            "Y holds -1 and +1, but predictions are 0 and 1, so scikit-learn's scorers would "
            "compare unlike things: pass Y > 0 instead"
        )
    values = np.where(is_unknown, UNKNOWN, cells.data > 0).astype(np.uint8)
    labels = sparse.csc_array((values, (cells.row, cells.col)), cells.shape)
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


def check_groups(groups: Any, n_rows: int) -> NDArray[np.intp] | None:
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


def check_rows(X: Any, Y: Any, sample_weight: Any, groups: Any) -> tuple[Any, Any, Any, Any]:
    """X, Y, the weights and the groups, as `check_weights` and `check_groups` give them."""
    check_consistent_length(X, Y)
    groups = check_groups(groups, X.shape[0])
    rows, Y, weights = check_weights(np.arange(X.shape[0]), Y, sample_weight)
    if len(rows) < X.shape[0]:
        X = X[rows]
        groups = None if groups is None else groups[rows]
    return X, Y, weights, groups


def _stack_vectors(X: Any) -> Any:
    """A pandas column of vectors, as Parquet gives embeddings, is that many features."""
    if not (hasattr(X, "iloc") and len(X)):
        return X
    frame = X.to_frame() if X.ndim == 1 else X
    places = (place for place, dtype in enumerate(frame.dtypes) if dtype.kind == "O")
    if not any(np.ndim(frame.iloc[0, place]) for place in places):
        return X
    blocks = []
    for name, column in frame.items():
        try:
            blocks.append(np.array(column.tolist()))
        except ValueError as error:
            raise ValueError(f"the vectors in X's column {name!r} differ in length") from error
    return np.column_stack(blocks)


def _read_words(cells: NDArray[Any]) -> NDArray[Any]:
    """With 1 and 0 for the words "true" and "false" in any case, as OpenML gives labels."""
    if cells.dtype.kind not in "OU":
        return cells
    words = np.strings.lower(np.strings.strip(np.frompyfunc(str, 1, 1)(cells).astype(str)))
    is_true, is_false = words == "true", words == "false"
    if not (is_true | is_false).any():
        return cells
    return np.select([is_true, is_false], ["1", "0"], words).astype(np.float64)


def _check_indices(matrix: Any) -> None:
    """SciPy builds a compressed matrix without this check, and then follows its indices."""
    if sparse.issparse(matrix) and hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
