"""X as a table of numbers.

An array or a CSR matrix takes a few microseconds, and needs no scikit-learn. That is imported to
convert other tables, and to word the errors and warnings about columns.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from .._utils.aliases import FeatureTypes
from .._utils.alignment import align
from .._utils.tables import GivenRows, NamedTable, list_columns, stack_vectors

_CSR = (sparse.csr_matrix, sparse.csr_array)
# pandas gives so few cells sooner than it gives their types.
_FEW_CELLS = 2**14


def check_features(model: Any, X: Any, dtype: FeatureTypes, reset: bool) -> Any:
    """X as a plain array or CSR matrix, or without a `dtype` as `GivenRows`.

    `dtype` is a type or a tuple of types, of which the first is the default. With `reset`, X is for
    a fit, and a `model` records its width and names. Otherwise it checks them.
    """
    if dtype is None:
        return _check_given_rows(model, X, reset)
    names, table = _split_names(X, reset)
    dtypes = tuple(dtype) if isinstance(dtype, tuple | list) else (dtype,)
    if not _is_plain(table):
        table = _convert(table, dtypes, reset)
    if model is not None:
        _check_columns(model, names, table.shape[1], reset)

    is_dense = isinstance(table, np.ndarray)
    if not is_dense:
        table = _make_canonical(table)
    if table.dtype not in dtypes:
        with np.errstate(over="ignore"):
            table = table.astype(dtypes[0])
    if np.count_nonzero(np.isinf(table if is_dense else table.data)):
        raise ValueError(f"Input X contains infinity or a value too large for {table.dtype!r}.")
    # LightGBM warns about a sparse array, but not about a sparse matrix.
    return align(sparse.csr_matrix(table) if reset and not is_dense else table)


def check_indices(matrix: Any) -> None:
    """SciPy builds a compressed matrix without this check, and then follows its indices."""
    if hasattr(matrix, "check_format") and not _is_sound_csr(matrix):
        matrix.check_format(full_check=True)


def _is_sound_csr(matrix: Any) -> bool:
    """Whether `check_format`, which takes several times as long, would find nothing to do."""
    if not (isinstance(matrix, _CSR) and matrix.ndim == 2):
        return False
    n_rows, n_columns = matrix.shape
    starts, columns = matrix.indptr, matrix.indices
    if starts.dtype != columns.dtype or starts.dtype not in (np.int32, np.int64):
        return False
    if starts.shape != (n_rows + 1,) or starts[0] != 0:
        return False
    if not columns.shape == matrix.data.shape == (starts[-1],):
        return False
    # Without its sign, a negative index is larger than any other.
    unsigned = columns.view(f"u{columns.itemsize}")
    is_outside = unsigned >= min(n_columns, 2 ** (8 * columns.itemsize - 1))
    return not (np.count_nonzero(starts[1:] < starts[:-1]) or np.count_nonzero(is_outside))


def _make_canonical(matrix: Any) -> Any:
    check_indices(matrix)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def _check_given_rows(model: Any, X: Any, reset: bool) -> GivenRows:
    if sparse.issparse(X):
        check_indices(X)
    rows = GivenRows.of(X.values if isinstance(X, NamedTable) else X)
    if model is not None and len(rows.shape) == 2:
        _check_columns(model, list_columns(X), rows.shape[1], reset)
    return rows


def _split_names(X: Any, reset: bool) -> tuple[list[Any] | None, Any]:
    """The names of the columns, if X has any, and X without them if that needs no conversion."""
    if (type(X) is np.ndarray and X.ndim == 2) or isinstance(X, _CSR):
        return None, X
    names = list_columns(X)
    is_pandas = hasattr(X, "iloc") and hasattr(X, "to_numpy")
    if is_pandas and names is not None and not reset and len(X) * len(names) <= _FEW_CELLS:
        array = X.to_numpy()
        # Only the types tell whether NaN is missing, or the 0 of a sparse column.
        if array.dtype.kind in "biuf" and not np.count_nonzero(np.isnan(array)):
            return names, array
    stacked = stack_vectors(X, "X")
    if stacked is not X:
        names = list_columns(stacked)
    return names, stacked.values if isinstance(stacked, NamedTable) else stacked


def _is_plain(table: Any) -> bool:
    if type(table) is not np.ndarray and type(table) not in _CSR:
        return False
    return table.ndim == 2 and 0 not in table.shape and table.dtype.kind in "biuf"


def _convert(X: Any, dtypes: tuple[Any, ...], reset: bool) -> Any:
    from sklearn.utils import check_array

    if sparse.issparse(X):
        check_indices(X)
    try:
        with np.errstate(over="ignore"):
            return check_array(
                X,
                accept_sparse="csr",
                dtype=list(dtypes),
                ensure_all_finite=False,
                ensure_min_samples=int(reset),
                input_name="X",
            )
    except (TypeError, ValueError, RuntimeError) as error:
        advice = _advise(X, error)
        if advice is None:
            raise
        raise ValueError(f"X must be a table of numbers with shape (n, d). {advice}") from error


def _advise(X: Any, error: Exception) -> str | None:
    """How to make a table of words, or of what other libraries' models return."""
    if "could not convert string" in str(error):
        return (
            "Encode categories as numbers. Only OrderClassifier and audit take texts: as a list or "
            f"a column of strings, or in a pandas DataFrame ({error})"
        )
    if hasattr(X, "detach") or "bfloat16" in str(getattr(X, "dtype", "")):
        return "For a PyTorch tensor, pass X.detach().float().cpu().numpy()"
    is_sequence = isinstance(X, list | tuple) or getattr(X, "ndim", 0) > 0
    first: Any = next(iter(X), None) if is_sequence and not sparse.issparse(X) else None
    if getattr(first, "ndim", 0) == 2 and first.shape[1] <= 2:
        return (
            "If predict_proba gave an array for each label, pass "
            "np.column_stack([1 - array[:, 0] for array in X])"
        )
    if isinstance(first, list | np.ndarray) and np.size(first[:1]):
        first = first[0]
    if isinstance(first, Mapping) and {"label", "score"} <= first.keys():
        return (
            "For all labels' names and scores in each row, with `names` in the order of Y, pass "
            'pd.DataFrame([{cell["label"]: cell["score"] for cell in row} for row in X])[names]'
        )
    return None


def _check_columns(model: Any, names: list[Any] | None, width: int, reset: bool) -> None:
    if names is not None and not any(isinstance(name, str) for name in names):
        names = None  # such as the numbers that pandas gives by default
    if reset and names is not None and all(isinstance(name, str) for name in names):
        model.n_features_in_ = width
        model.feature_names_in_ = np.array(names, object)
        return
    if not reset and width == getattr(model, "n_features_in_", width):
        known = getattr(model, "feature_names_in_", None)
        if names == (known.tolist() if isinstance(known, np.ndarray) else known):
            return
    from sklearn.utils.validation import validate_data

    columns: Any = np.empty((1, width), np.int8)
    if names is not None:
        import pandas as pd

        columns = pd.DataFrame(columns, columns=names)
    validate_data(model, columns, reset=reset, skip_check_array=True)
