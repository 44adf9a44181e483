"""From columns to the matrix Y."""

import math
import re
from collections import Counter

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._variants import check_pair_limit
from ._features import find_first, recode, take_column
from ._limits import check_limit
from ._table import Table
from ._words import MISSING, fold, parse_number, quote

_LETTERS = {"y": 1.0, "n": 0.0, "t": 1.0, "f": 0.0}
_RULE = "a label is 0 or 1, -1 or 1, true or false, or yes or no"
_TAG_SEPARATOR = re.compile(r"[,;|]")
_LIST = re.compile(r"\[[^][]*\]|\{[^{}]*\}")
_QUOTED_TAG = re.compile(r"'([^']*)'|\"([^\"]*)\"|([^,\s][^,]*)")


def _parse_label(word: str) -> float | None:
    value = _LETTERS.get(fold(word), parse_number(re.sub(r",(?=0+$)", ".", word)))
    return value if value in (-1, 0, 1) else None


def _check_size(n_rows: int, n_labels: int) -> None:
    check_pair_limit(n_labels)
    check_limit("cells", n_rows * n_labels)


def read_labels(table: Table, columns: list[int]) -> NDArray[np.int8]:
    """Y from one column for each label."""
    _check_size(table.values.shape[0], len(columns))
    values, words = table.select(columns, as_text=set(columns))
    meanings = {}
    for position, choices in words.items():
        parsed = [_parse_label(word) for word in choices]
        wrong = [code for code, value in enumerate(parsed) if value is None]
        if found := find_first(values, position, wrong):
            cause = f"{quote(choices[found[1]])} is not a label value: {_RULE}"
            raise table.fault(found[0], columns[position], cause)
        meanings[position] = [math.nan if value is None else value for value in parsed]
    cells = sparse.coo_array(recode(values, meanings))
    cells.eliminate_zeros()
    is_signed = cells.nnz == math.prod(cells.shape)
    wrong_cells = np.flatnonzero((abs(cells.data) if is_signed else cells.data) != 1)
    if len(wrong_cells):
        row, position, value = (part[wrong_cells[0]] for part in (*cells.coords, cells.data))
        cause = "the label is missing" if np.isnan(value) else f"{value:g} is not a label value"
        if value == -1:
            cause = "-1 beside 0 may mean absent or unknown"
        raise table.fault(row, columns[position], f"{cause}: {_RULE}")
    Y = np.zeros(cells.shape, np.int8)
    Y[cells.coords] = cells.data > 0
    return Y


def _split_tags(cell: str) -> list[str]:
    if _LIST.fullmatch(cell):
        tags = ["".join(groups) for groups in _QUOTED_TAG.findall(cell[1:-1])]
    else:
        tags = _TAG_SEPARATOR.split(cell)
    return [tag.strip() for tag in tags if tag.strip()]


def read_tags(table: Table, column: int) -> tuple[NDArray[np.int8], list[str]]:
    """Y and the sorted label names, from one column that lists the labels of each row.

    A column that holds only label values, such as 0 and 1, is itself the one label.
    """
    values, words = table.select([column], as_text={column})
    cells = words.get(0, [])
    said = [cell for cell in cells if fold(cell) not in MISSING]
    if not words or (said and None not in map(_parse_label, said)):
        return read_labels(table, [column]), [table.names[column]]
    codes = take_column(values, 0)
    unknown = [code for code, cell in enumerate(cells) if cell and fold(cell) in MISSING]
    if (missing := np.isnan(codes) | np.isin(codes, unknown)).any():
        cause = "the tags are missing; a row with no label has empty text"
        raise table.fault(missing.argmax(), column, cause)
    used, rows, repeats = np.unique(codes.astype(int), return_inverse=True, return_counts=True)
    tags = [_split_tags(cells[code]) for code in used]
    counts: Counter[str] = Counter()
    for listed, repeat in zip(tags, repeats, strict=True):
        counts.update(dict.fromkeys(listed, repeat))
    spelling = table.unify_spellings(column, counts)
    names = sorted(set(spelling.values()), key=fold)
    if not names:
        raise ValueError(f"column {quote(table.names[column])} holds no tags")
    _check_size(len(codes), len(names))
    positions = {name: position for position, name in enumerate(names)}
    patterns = np.zeros((len(used), len(names)), np.int8)
    for pattern, listed in zip(patterns, tags, strict=True):
        pattern[[positions[spelling[tag]] for tag in listed]] = 1
    return patterns[rows], names
