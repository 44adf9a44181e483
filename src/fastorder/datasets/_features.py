"""From columns to the matrix X."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from scipy import sparse

from ._limits import check_limit
from ._table import Matrix, Table
from ._words import MISSING, Finder, fold, parse_number, quote

# With fewer rows, a true nominal feature may well differ in all of them.
_MIN_ROWS_FOR_IDENTIFIER = 20


def recode(values: Matrix, meanings: Mapping[int, Sequence[float]]) -> Matrix:
    """Replace each code in the columns of `meanings` by its meaning. Dense input is changed."""
    changed = [c for c, meaning in meanings.items() if list(meaning) != list(range(len(meaning)))]
    if not changed:
        return values
    if not isinstance(values, np.ndarray):
        # An omitted cell is code 0, whose meaning need not be 0.
        check_limit("cells", values.shape[0] * len(changed))
        block = recode(values[:, changed].toarray(), dict(enumerate(meanings[c] for c in changed)))
        rest = np.setdiff1d(np.arange(values.shape[1]), changed)
        joined = sparse.hstack([values[:, rest], sparse.csr_array(block)], format="csr")
        return joined[:, np.argsort(np.concatenate([rest, changed]))]
    for column in changed:
        codes = np.nan_to_num(values[:, column], nan=-1).astype(np.intp)
        values[:, column] = np.array([*meanings[column], math.nan])[codes]
    return values


def take_column(values: Matrix, column: int) -> np.ndarray:
    cells = values[:, [column]]
    return (cells if isinstance(cells, np.ndarray) else cells.toarray()).ravel()


def find_first(values: Matrix, column: int, codes: list[int]) -> tuple[int, int] | None:
    """The first row whose cell in `column` is one of `codes`, and that code."""
    if not codes:
        return None
    cells = take_column(values, column)
    rows = np.flatnonzero(np.isin(cells, codes))
    return (int(rows[0]), int(cells[rows[0]])) if len(rows) else None


def _finish(table: Table, columns: list[int], X: Matrix) -> Matrix:
    if isinstance(X, np.ndarray):
        rows, positions = np.nonzero(np.isinf(X))
    else:
        X.eliminate_zeros()
        X.sort_indices()
        # scikit-learn's trees take only 32-bit indices; the limits keep ours in that range.
        X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
        infinite = np.flatnonzero(np.isinf(X.data))
        rows, positions = np.searchsorted(X.indptr, infinite, "right") - 1, X.indices[infinite]
    if len(rows):
        raise table.fault(rows[0], columns[positions[0]], "the value is infinite or too large")
    return X


def _read_as_numbers(words: list[str]) -> list[float] | None:
    """The values of words such as {0, 1}, {1, 2, 3} or {yes, no}, if no two are equal."""
    numbers = [n for n in map(parse_number, words) if n is not None and math.isfinite(n)]
    return numbers if len(set(numbers)) == len(words) else None


def read_features(table: Table, columns: list[int]) -> tuple[Matrix, dict[str, list[str]]]:
    """X, and the values of each nominal feature in the order of their codes."""
    values, words = table.select(columns)
    meanings, categories = {}, {}
    for position, choices in words.items():
        name = table.names[columns[position]]
        if numbers := _read_as_numbers(choices):
            meanings[position] = numbers
            continue
        try:
            check_limit("values of a nominal feature", len(choices))
        except ValueError as error:
            raise ValueError(
                f"column {quote(name)} is {error}; remove identifiers and free text, or turn them "
                "into numbers"
            ) from None
        if len(choices) >= values.shape[0] >= _MIN_ROWS_FOR_IDENTIFIER:
            table.warnings.append(
                f"column {quote(name)} has as many values as there are rows; it is used as a "
                "feature, so remove it if it only names the rows"
            )
        categories[name] = choices
    return _finish(table, columns, recode(values, meanings)), categories


def match_features(
    table: Table, columns: list[int], categories: Mapping[int, Sequence[str]]
) -> Matrix:
    """X with the encoding of another file; `categories` is keyed by position in `columns`."""
    values, words = table.select(columns, as_text={columns[position] for position in categories})
    if numeric := categories.keys() - words.keys():
        name = quote(table.names[columns[min(numeric)]])
        raise ValueError(f"column {name} holds numbers, but the feature is nominal")
    meanings = {}
    for position, choices in words.items():
        is_nominal = position in categories
        parse = Finder(categories[position]).find if is_nominal else parse_number
        parsed = [parse(word) for word in choices]
        unknown = [
            code
            for code, word in enumerate(choices)
            if parsed[code] is None and fold(word) not in MISSING
        ]
        if found := find_first(values, position, unknown):
            place, word = table.locate(found[0], columns[position]), quote(choices[found[1]])
            if not is_nominal:
                raise ValueError(f"{place}: {word} is not a number, but the feature is numeric")
            table.warnings.append(f"{place}: new values, such as {word}, are read as missing")
        meanings[position] = [math.nan if value is None else value for value in parsed]
    return _finish(table, columns, recode(values, meanings))
