"""svmlight with lists of labels, and the two forms of extreme classification, which have a header.

A header of three numbers counts the rows, features and labels. One of two starts a plain matrix.

scikit-learn's reader takes no header and no unsorted indices, drops rows that are all zeros, and
names no line in errors.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from .._utils.names import number_names, quote
from .._variants import MAX_LABELS, check_label_limit
from ._rows import check_distinct, parse_block, stack_rows
from ._table import Table
from ._text import LIMITS, Lines, check_limit
from ._words import parse_index, parse_number

_COMMENTS = r"(?:[^\S\n]*+(?:#.*)?\n)*+"
_HEADER = re.compile(
    rf"{_COMMENTS}\s*([0-9]+)[ \t]+([0-9]+)(?:[ \t]+([0-9]+)|(?=\s*+(?:\Z|#|[0-9]+:)))"
    r"[ \t]*(?:#.*)?\n"
)
# The labels, the features and the comment.
_LINE = re.compile(r"((?:[^\s:#]*+(?:[^\S\n]++|(?=[#\n])))*+)([^#\n]*+)(.*)\n")


def looks_like_svmlight(text: str) -> bool:
    return bool(_HEADER.match(text) or re.match(rf"{_COMMENTS}[0-9, \t]*+(?<=[0-9]):\S", text))


def is_plain_matrix(text: str) -> bool:
    return bool((header := _HEADER.match(text)) and header[3] is None)


def _parse_row(text: str, limit: int, noun: str) -> tuple[list[int], list[float]]:
    if noun == "label":
        words = text.removesuffix(",").split(",") if text else []
        labels = {parse_index(word.strip(), limit, noun) for word in words}
        return list(labels), [1.0] * len(labels)
    columns, values = [], []
    for token in text.split():
        index, _, number = token.partition(":")
        columns.append(parse_index(index, limit, noun))
        if not number or (value := parse_number(number)) is None:
            raise ValueError(f"{quote(token)} is not an index, a colon and a number")
        values.append(value)
    return check_distinct(columns), values


def _parse_rows(texts: Sequence[str], first: int, width: int, noun: str) -> sparse.csr_array:
    """The labels or the features of the lines from `first` on."""
    pairs = [t and t.replace(",", ":1 ") + ":1" for t in texts] if noun == "label" else texts
    with suppress(ValueError):
        block = " ".join(pairs).strip().replace(" ", "\n").replace("\t", "\n")
        if "x" in block or "X" in block:
            raise ValueError("Arrow would read 0x10 as the index 16")
        parsed = parse_block(block, {0: pa.uint32(), 1: pa.float64()}, 2, ":")
        columns, values = np.array(parsed[0].cast(pa.int32())), np.array(parsed[1])
        starts = np.cumsum([0] + [text.count(":") for text in pairs], dtype=np.int32)
        matrix = sparse.csr_array((values, columns, starts), (len(texts), width))
        matrix.check_format(full_check=True)
        matrix.sum_duplicates()
        if matrix.nnz == len(values):
            return matrix
    rows = []
    try:
        for text in texts:
            rows.append(_parse_row(text, width, noun))
    except ValueError as error:
        raise ValueError(f"line {first + len(rows)}: {error}") from None
    return stack_rows(rows, width)


def _choose_rows(shapes: np.ndarray, n_rows: int | None) -> np.ndarray:
    """The lines that are rows. A blank one may be a row that has no label and no feature."""
    filled, lines = np.flatnonzero(shapes == "x"), np.flatnonzero(shapes != "#")
    if n_rows is None:
        # scikit-learn writes such a row as one space.
        return np.flatnonzero((shapes == "x") | (shapes == " "))
    if len(filled) == n_rows:
        return filled
    if n_rows > len(lines) or (shapes[lines[n_rows:]] == "x").any():
        raise ValueError(
            f"the header announces {n_rows:,} rows, but {len(filled):,} lines hold data"
        )
    return lines[:n_rows]


def _tabulate(prefix: str, matrix: Any, lines: np.ndarray, has_header: bool) -> Table:
    if has_header:
        table = Table(number_names(prefix, matrix.shape[1]), matrix, lines)
        table.is_numbered = True
        return table
    start, stop = matrix.indices.min(initial=1), matrix.indices.max(initial=0) + 1
    table = Table(number_names(prefix, stop)[start:], matrix[:, start:stop], lines)
    table.implied = f"{prefix}[0-9]+"
    return table


def read_svmlight(source: Lines, of_labels: bool) -> Table:
    n_rows, n_features, n_labels = None, LIMITS["columns"], MAX_LABELS
    if header := _HEADER.match(source.peek(2**20)):
        source.skip(header[0], header[0].count("\n"))
        n_rows, n_features, n_labels = (int(n.lstrip("0")[:18] or 0) for n in header.groups(""))
        with source.blame():
            check_limit("rows", n_rows)
            check_limit("columns", n_features)
            check_label_limit(n_labels)
    first, features, labels, shapes = source.number + 1, [], [], []
    while block := source.peek(2**20):
        rows, line = _LINE.findall(block), source.number + 1
        labels.append(_parse_rows([y.strip() for y, _, _ in rows], line, n_labels, "label"))
        features.append(_parse_rows([x for _, x, _ in rows], line, n_features, "feature"))
        shapes += ["x" if x or y.strip() else z[:1] or " " * (y == " ") for y, x, z in rows]
        source.skip(block, len(rows))
    if not len(kept := _choose_rows(np.array(shapes, "U1"), n_rows)):
        raise ValueError("there are no rows of data")
    # One step a line, so that at most two copies of the features exist.
    features = sparse.vstack(features, "csr")
    features = features[kept]
    if header and not header[3]:
        table = _tabulate("y" if of_labels else "x", features, kept + first, True)
        return table.as_labels() if of_labels else table
    table = _tabulate("x", features, kept + first, bool(header))
    table.labels = _tabulate("y", sparse.vstack(labels, "csr")[kept], kept + first, bool(header))
    if not header and "" in shapes[kept[0] : kept[-1]]:
        table.warnings.append(
            f"skipped empty lines, the first on line {first + shapes.index('', kept[0])}; a row "
            "with no label and no feature is written as one space, or as 1:0"
        )
    return table
