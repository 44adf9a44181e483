"""X as texts, alone or beside other features."""

from typing import Any

import numpy as np
from scipy import sparse

from .._texts import TextRows, Vocabulary
from .._utils.aliases import FeatureTypes
from .tables import check_features


def read_features(model: Any, X: Any, dtype: FeatureTypes) -> tuple[Any, Vocabulary | None]:
    """X for a fit, as `check_features` gives it, and the vocabulary if it has texts."""
    rows = None if dtype is None else find_texts(X)
    if rows is None:
        return check_features(model, X, dtype, reset=True), None
    vocabulary, weights = Vocabulary.fit(rows)
    return _join(model, rows, weights, dtype, reset=True), vocabulary


def read_new_features(
    model: Any, X: Any, dtype: FeatureTypes, vocabulary: Vocabulary | None
) -> Any:
    """X for a model that `read_features` has prepared."""
    if vocabulary is None:
        return check_features(model, X, dtype, reset=False)
    rows = find_texts(X, is_expected=True, column=vocabulary.column)
    if rows is None:
        raise ValueError(
            "the model was fitted on texts, so X must be a list or a column of strings, or a "
            "DataFrame like that of fit"
        )
    return _join(model, rows, vocabulary.transform(rows.texts), dtype, reset=False)


def find_texts(X: Any, is_expected: bool = False, column: str | None = None) -> TextRows | None:
    """The texts of a list or a column of strings, or of a DataFrame's one column of them.

    Where texts are expected, any cells may be missing or numbers, and `column` names theirs.
    """
    if isinstance(X, TextRows):
        return X
    if isinstance(X, str):
        raise ValueError("X is a single string: for one text, pass a list that holds it")
    if hasattr(X, "iloc") and X.ndim == 2:
        return _split_frame(X, column)
    if hasattr(X, "to_pylist") and not hasattr(X, "columns"):
        X = X.to_pylist()
    if not (isinstance(X, list | tuple) or len(getattr(X, "shape", ())) == 1):
        return None
    if not (is_expected or _has_words(X)):
        return None
    name = getattr(X, "name", None)
    return TextRows(_read_cells(X), None, name if isinstance(name, str) and name else None)


def _split_frame(frame: Any, column: str | None) -> TextRows | None:
    names = list(frame.columns)
    if column in names:
        places = [names.index(column)]
    else:
        candidates = [place for place, dtype in enumerate(frame.dtypes) if dtype.kind == "O"]
        places = [place for place in candidates if _has_words(frame.iloc[:, place])]
    if not places:
        return None
    if len(places) > 1:
        raise ValueError(
            f"X has {len(places)} columns of strings, {[names[place] for place in places]}, but "
            "only one can be the text: join them, drop some, or encode categories as numbers"
        )
    (place,) = places
    name = names[place] if isinstance(names[place], str) else None
    if column is not None and name is not None and name != column:
        raise ValueError(f"X has its texts in column {name!r}, but fit had them in {column!r}")
    others = frame.iloc[:, np.arange(len(names)) != place] if len(names) > 1 else None
    return TextRows(_read_cells(frame.iloc[:, place]), others, name)


def _has_words(cells: Any) -> bool:
    """Whether these are strings, and not all of them numbers."""
    for cell in cells:
        if isinstance(cell, str):
            try:
                float(cell)
            except ValueError:
                return True
        elif not _is_missing(cell):
            return False
    return False


def _is_missing(cell: Any) -> bool:
    return cell is None or (np.ndim(cell) == 0 and str(cell) in ("nan", "<NA>"))


def _read_cells(cells: Any) -> list[str]:
    texts = list(cells)
    for row, cell in enumerate(texts):
        if not isinstance(cell, str):
            if not _is_missing(cell):
                raise ValueError(f"X must hold texts, but row {row} is a {type(cell).__name__}")
            texts[row] = ""
    return texts


def _join(
    model: Any, rows: TextRows, weights: sparse.csr_matrix, dtype: FeatureTypes, reset: bool
) -> Any:
    """The other features, and then the terms' weights."""
    has_others = rows.features is not None and rows.features.shape[1] > 0
    n_fitted = 0 if reset else getattr(model, "n_features_in_", 0)
    if n_fitted and not has_others:
        raise ValueError(f"X has only texts, but fit had {n_fitted} other features beside them")
    if has_others:
        if not (reset or n_fitted):
            raise ValueError("X has other columns beside the texts, but fit had only texts")
        others = check_features(model, rows.features, dtype, reset)
        weights = sparse.hstack([sparse.csr_matrix(others), weights], "csr")
    if dtype == np.float32:
        weights.data = weights.data.astype(np.float32)
    return weights
