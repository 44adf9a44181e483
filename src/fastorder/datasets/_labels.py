"""From the cells of label columns to the matrix Y."""

import math
import re
from typing import Any

import numpy as np
from scipy import sparse

from .._utils.names import quote
from .._variants import check_label_limit
from ._table import Columns, Table
from ._text import check_limit
from ._words import BOOLEANS, LETTERS, MISSING, Parser, fold, parse_number

UNKNOWN_HINT = 'to read it as unknown, give missing="unknown" (--missing unknown)'
_RULE = "a label is 0 or 1, -1 or 1, true or false, or yes or no"


def is_missing(word: str) -> bool:
    return fold(word) in MISSING or word == "None"


def find_label(word: str) -> float | None:
    value = LETTERS.get(fold(word), parse_number(re.sub(r",(?=0+$)", ".", word)))
    return value if value in (-1, 0, 1) else None


def parse_label(unknown: bool, word: str) -> float:
    if (value := find_label(word)) is not None:
        return value
    if unknown and is_missing(word):
        return math.nan
    hint = f"; {UNKNOWN_HINT}" if is_missing(word) else ""
    raise ValueError(f"{quote(word)} is not a label value: {_RULE}{hint}")


def parse_rank(number_parser: Parser, word: str) -> float:
    if is_missing(word):
        return math.nan
    if fold(word) in BOOLEANS or parse_number(word.replace(",", ".")) is None:
        raise ValueError(
            f"{quote(word)} is not a rank, which is a number or an empty cell; if the column "
            "holds no ranks, drop it (--drop)"
        )
    return number_parser(word)


def binarize(table: Table, columns: Columns, values: Any, unknown: bool) -> Any:
    """Where `values`, dense or sparse, is 1, if the rest is all 0 or all -1.

    With `unknown`, NaN is allowed too, and stays.
    """
    Y, stated = values == 1, values != 0
    is_signed = stated.sum() == math.prod(values.shape)
    cells = rows, positions = (stated != (abs(values) == 1 if is_signed else Y)).nonzero()
    if not len(rows):
        return Y
    found = values[rows, positions]
    if unknown and np.isnan(found).all():
        return Y + sparse.csr_array((found.astype(float), cells), Y.shape)
    value = found[first := np.isnan(found).argmin() if unknown else 0]
    cause = "-1 beside 0 may mean absent or unknown" if value == -1 else ""
    cause = f"{cause or f'{value:g} is not a label value'}: {_RULE}"
    cause = f"the label is missing; {UNKNOWN_HINT}" if np.isnan(value) else cause
    raise table.fault(rows[first], columns[positions[first]], cause)


def make_labels(table: Table, columns: Columns, unknown: bool, as_sparse: bool) -> Any:
    check_label_limit(len(columns))
    Y = binarize(table, columns, table.read([columns], {}, False)[0], unknown)
    if len(rows := table.unknown_rows):
        check_limit("cells", len(rows) * len(columns), " that are unknown")
        cells = np.repeat(rows, len(columns)), np.tile(np.arange(len(columns)), len(rows))
        Y = Y + sparse.csr_array((np.full(len(cells[0]), np.nan), cells), Y.shape)
    dtype = np.float64 if unknown else np.int32
    if as_sparse:
        return sparse.csr_array(Y, dtype=dtype)
    check_limit("cells", Y.shape[0] * Y.shape[1], " in Y; give sparse_labels=True")
    return (Y.toarray() if sparse.issparse(Y) else Y).astype(dtype)


def make_ranks(table: Table, columns: Columns, put_last: bool) -> Any:
    check_label_limit(len(columns))
    (ranks,) = table.read([columns], {}, False)
    if sparse.issparse(ranks):
        raise ValueError("ranks need a dense file: an omitted cell could be rank 0 or no rank")
    return np.where(np.isnan(ranks), np.inf if put_last else np.nan, ranks.astype(float))
