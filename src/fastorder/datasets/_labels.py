"""From the columns of labels, or of ranks, to the matrix Y."""

import math
import re
from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa
from scipy import sparse

from .._utils.names import quote
from .._variants import check_label_limit
from ._cells import cast_numbers, holds_numbers, to_numpy
from ._matrix import read_matrix
from ._numbers import NumberReader
from ._table import Columns, Matrix, Table, to_dense
from ._text import check_limit
from ._words import BOOLEANS, LETTERS, fold, is_missing, parse_decimal, parse_number

UNKNOWN_HINT = 'to read it as unknown, give missing="unknown" (--missing unknown)'
_RULE = "a label is 0 or 1, -1 or 1, true or false, or yes or no"


def _describe_wrong_label(cell: str, number: float | None) -> str:
    hint = "; for ranks, give --ranks" if number is not None and number > 1 else ""
    return f"{cell} is not a label value: {_RULE}{hint}"


def parse_label(word: str) -> float:
    """The number that a label's cell stands for. `binarize` refuses the wrong ones."""
    if is_missing(word):
        return math.nan
    value = LETTERS.get(fold(word), parse_number(re.sub(r",(?=0+$)", ".", word)))
    if value is None:
        raise ValueError(_describe_wrong_label(quote(word), parse_decimal(word)))
    return value


def parse_rank(word: str) -> float:
    if is_missing(word):
        return math.nan
    value = parse_decimal(word)
    if value is not None and fold(word) not in BOOLEANS:
        return value
    if re.match("[0-9#]", word):
        raise ValueError(f"{quote(word)} is not a rank: write a number alone, such as 1")
    if not any(map(str.isalnum, word)):
        advice = "if the item is not ranked, leave the cell empty"
        raise ValueError(f"{quote(word)} is not a rank: {advice}")
    raise ValueError(
        f"{quote(word)} is not a rank, which is a number or an empty cell; if the column holds no "
        "ranks, drop it (--drop)"
    )


def binarize(table: Table, names: Sequence[str], values: Matrix, unknown: bool) -> Matrix:
    """Where `values`, dense or sparse, is 1, if the rest is all 0 or all -1.

    With `unknown`, NaN is allowed too, and stays.
    """
    Y = values == 1
    is_stated = values != 0
    is_signed = is_stated.sum() == math.prod(values.shape)
    is_label = abs(values) == 1 if is_signed else Y
    rows, positions = (is_stated != is_label).nonzero()
    if not len(rows):
        return Y
    found = values[rows, positions]
    if unknown and np.isnan(found).all():
        return Y + sparse.csr_array((found.astype(float), (rows, positions)), Y.shape)
    first = np.isnan(found).argmin() if unknown else 0
    if np.isnan(found[first]):
        cause = f"the label is missing; {UNKNOWN_HINT}"
    elif found[first] == -1:
        cause = f"-1 beside 0 may mean absent or unknown: {_RULE}"
    else:
        cause = _describe_wrong_label(f"{found[first]:g}", found[first])
    raise table.fault(names[positions[first]], rows[first], cause)


def _convert_labels(table: Table, column: int, cells: pa.Array) -> np.ndarray:
    if holds_numbers(cells.type):
        return to_numpy(cells)
    values = cast_numbers(cells) if cells.type == pa.string() else None
    if values is None:
        return table.encode(column, cells).convert(parse_label, table.fault_in(column))
    return values


def read_labels(table: Table, columns: Columns, unknown: bool) -> Table:
    """The labels of columns that hold one each, with NaN for an unknown cell."""
    check_label_limit(len(columns))
    for column in table.lists:
        if column in columns:
            advice = "name it alone as `labels` (--labels), or drop it (--drop)"
            raise ValueError(f"column {quote(table.names[column])} holds lists; {advice}")
    values, names = read_matrix(table, columns, partial(_convert_labels, table), table.categories)
    return Table(names, table.n_rows, binarize(table, names, values, unknown))


def finish_labels(Y: Matrix, unknown_rows: np.ndarray, unknown: bool, as_sparse: bool) -> Matrix:
    """Y in the form that `Dataset` promises."""
    n_rows, n_labels = Y.shape
    if len(unknown_rows):
        check_limit("cells", len(unknown_rows) * n_labels, " that are unknown")
        rows = np.repeat(unknown_rows, n_labels)
        positions = np.tile(np.arange(n_labels), len(unknown_rows))
        Y = Y + sparse.csr_array((np.full(len(rows), np.nan), (rows, positions)), Y.shape)
    dtype = np.float64 if unknown else np.int32
    if as_sparse:
        return sparse.csr_array(Y, dtype=dtype)
    check_limit("cells", n_rows * n_labels, " in Y; give sparse_labels=True")
    return np.ascontiguousarray(to_dense(Y), dtype)


def read_ranks(table: Table, columns: Columns, put_last: bool) -> tuple[np.ndarray, list[str]]:
    """The ranks and their names. An empty cell is NaN, or infinite with `put_last`."""
    numbers = NumberReader(table)

    def convert(column: int, cells: pa.Array) -> np.ndarray:
        values = numbers.cast(column, cells)
        return numbers.parse(column, cells, parse_rank) if values is None else values

    ranks, names = read_matrix(table, columns, convert, table.categories)
    numbers.check_marks()
    if sparse.issparse(ranks):
        raise ValueError("ranks need a dense file: an omitted cell could be rank 0 or no rank")
    ranks = ranks.astype(float)
    if put_last:
        ranks[np.isnan(ranks)] = np.inf
    return ranks, names
