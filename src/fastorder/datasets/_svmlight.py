"""svmlight with lists of labels, and its extreme-classification form, which has a header.

scikit-learn's reader takes no header and no unsorted indices, drops rows that are all zeros, and
names no line in errors.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import dropwhile
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv
from scipy import sparse

from .._utils.names import number_names, quote
from .._variants import MAX_LABELS, check_label_limit
from ._rows import SparseRows, check_distinct, parse_block
from ._table import Table
from ._text import LIMITS, Lines, blame, check_limit
from ._words import parse_index, parse_number

Row = tuple[int, str]

_HEADER = re.compile(r"\s*([0-9]+)\s+([0-9]+)\s+([0-9]+)\s*")
_LABELS = re.compile(r"((?:[^\s:]*+(?:\s++|$))*+)")
_BLOCK_ROWS = 2**11


def _strip_comments(lines: Iterable[str]) -> Iterator[Row]:
    """The lines and their numbers, from the first that is not empty."""
    numbered = enumerate(lines, 1)
    rows = ((n, line.partition("#")[0]) for n, line in numbered if line.lstrip()[:1] != "#")
    return dropwhile(lambda row: row[1] == "\n", rows)


def looks_like_svmlight(source: Lines) -> bool:
    first = next((line for _, line in _strip_comments(source.preview()) if line.strip()), "")
    return bool(_HEADER.fullmatch(first) or re.match(r"[0-9,\s]*+(?<=[0-9]):\S+(\s|$)", first))


def _parse_labels(limit: int, text: str) -> tuple[list[int], list[float]]:
    listed = text.strip().removesuffix(",")
    labels = {parse_index(word.strip(), limit, "label") for word in listed.split(",") if listed}
    return list(labels), [1.0] * len(labels)


def _parse_pairs(limit: int, text: str) -> tuple[list[int], list[float]]:
    columns, values = [], []
    for token in text.split():
        index, _, number = token.partition(":")
        columns.append(parse_index(index, limit, "feature"))
        if not number or (value := parse_number(number)) is None:
            raise ValueError(f"{quote(token)} is not an index, a colon and a number")
        values.append(value)
    return check_distinct(columns), values


def _parse_rows(rows: Iterable[Row], parse: Callable[[str], Any], width: int) -> sparse.csr_array:
    matrix = SparseRows()
    for line, text in rows:
        try:
            matrix.append(*parse(text))
        except ValueError as error:
            raise blame(line, error) from None
    return matrix.build(width)


def _read_features(rows: list[Row], width: int) -> sparse.csr_array:
    with suppress(ValueError):
        block = " ".join(text for _, text in rows).strip().replace(" ", "\n").replace("\t", "\n")
        types, dialect = (
            {0: pa.int32(), 1: pa.float64()},
            csv.ParseOptions(delimiter=":", quote_char=False),
        )
        columns, values = map(np.array, parse_block(block, types, 2, dialect, null_values=[]))
        starts = np.cumsum([0] + [text.count(":") for _, text in rows], dtype=np.int32)
        matrix = sparse.csr_array((values, columns, starts), (len(rows), width))
        matrix.check_format(full_check=True)
        matrix.sum_duplicates()
        if matrix.nnz == len(values):
            return matrix
    return _parse_rows(rows, partial(_parse_pairs, width), width)


def _choose_rows(lines: list[Row], n_rows: int | None) -> list[Row]:
    """Decide which blank lines are rows that have no label and no feature."""
    if n_rows is None:
        # scikit-learn writes such a row as one space.
        return [row for row in lines if row[1] == " \n" or not row[1].isspace()]
    if len(filled := [row for row in lines if not row[1].isspace()]) == n_rows:
        return filled
    if n_rows <= len(lines) and all(text.isspace() for _, text in lines[n_rows:]):
        return lines[:n_rows]
    raise ValueError(f"the header announces {n_rows:,} rows, but {len(filled):,} lines hold data")


def _tabulate(prefix: str, matrix: Any, lines: list[int], has_header: bool) -> Table:
    if has_header:
        return Table(number_names(prefix, matrix.shape[1]), matrix, lines)
    start, stop = matrix.indices.min(initial=1), matrix.indices.max(initial=-1) + 1
    table = Table(number_names(prefix, stop)[start:], matrix[:, start : max(start, stop)], lines)
    table.implied = f"{prefix}[0-9]+"
    return table


def read_svmlight(source: Lines) -> Table:
    n_rows, n_features, n_labels = None, LIMITS["columns"], MAX_LABELS
    line, first = next(_strip_comments(source.preview()), (1, ""))
    if header := _HEADER.fullmatch(first):
        n_rows, n_features, n_labels = (int(n.lstrip("0")[:18] or 0) for n in header.groups())
        try:
            check_limit("rows", n_rows)
            check_limit("columns", n_features)
            check_label_limit(n_labels)
        except ValueError as error:
            raise blame(line, error) from None
    everything = list(_strip_comments(source))[bool(header) :]
    rows, features, labels = _choose_rows(everything, n_rows), [], []
    parse_labels, lines = cache(partial(_parse_labels, n_labels)), [line for line, _ in rows]
    for start in range(0, len(rows) + 1, _BLOCK_ROWS):
        parts = [(n, _LABELS.split(text, 1)) for n, text in rows[start : start + _BLOCK_ROWS]]
        labels.append(_parse_rows([(n, y) for n, (_, y, _) in parts], parse_labels, n_labels))
        features.append(_read_features([(n, x) for n, (_, _, x) in parts], n_features))
    table = _tabulate("x", sparse.vstack(features, "csr"), lines, bool(header))
    table.labels = _tabulate("y", sparse.vstack(labels, "csr"), lines, bool(header))
    gaps = (n for n, text in everything if text.isspace() and text != " \n")
    if not header and rows and (gap := next((n for n in gaps if lines[0] < n < lines[-1]), 0)):
        table.warnings.append(
            f"skipped empty lines, the first on line {gap}; a row with no label and no feature "
            "is written as one space, or as 1:0"
        )
    return table
