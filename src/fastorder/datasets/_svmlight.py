"""svmlight with lists of labels, and its extreme-classification form, which has a header.

scikit-learn's reader takes no header, drops rows that are all zeros and names no line in errors.
"""

import re
from array import array
from collections.abc import Iterator
from itertools import chain

from .._variants import MAX_PAIR_LABELS, check_pair_limit
from ._limits import LIMITS, check_limit
from ._table import SparseRows, Table, number_names, parse_index
from ._text import decode, split_lines
from ._words import parse_number, quote

_HEADER = re.compile(r"\s*([0-9]+)\s+([0-9]+)\s+([0-9]+)\s*")
_FIRST_ROW = re.compile(r"[0-9,\s]*+(?<=[0-9]):\S+(\s|$)")


def _number_lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines, without comments."""
    for number, line in enumerate(split_lines(text), 1):
        if not line.lstrip().startswith("#"):
            yield number, line.partition("#")[0]


def looks_like_svmlight(text: str) -> bool:
    first = next((line for _, line in _number_lines(text) if line.strip()), "")
    return bool(_HEADER.fullmatch(first) or _FIRST_ROW.match(first))


def _parse_row(
    line: str, n_features: int, n_labels: int
) -> tuple[list[int], list[int], list[float]]:
    tokens = line.split()
    start = next((i for i, token in enumerate(tokens) if ":" in token), len(tokens))
    listed = " ".join(tokens[:start]).removesuffix(",")
    labels = {parse_index(t.strip(), n_labels, "label") for t in listed.split(",") if listed}
    columns, values = [], []
    for token in tokens[start:]:
        index, _, text = token.partition(":")
        columns.append(parse_index(index, n_features, "feature"))
        value = parse_number(text) if text else None
        if value is None:
            raise ValueError(f"{quote(token)} is not an index, a colon and a number")
        values.append(value)
    return list(labels), columns, values


def _parse_header(line: str) -> tuple[int, int, int] | None:
    if not (header := _HEADER.fullmatch(line)):
        return None
    n_rows, n_features, n_labels = (int(digits.lstrip("0")[:18] or 0) for digits in header.groups())
    check_limit("rows", n_rows)
    check_limit("columns", n_features)
    check_pair_limit(n_labels)
    check_limit("cells", n_rows * n_labels)
    return n_rows, n_features, n_labels


def _choose_rows(lines: list[tuple[int, str]], n_rows: int | None) -> list[tuple[int, str]]:
    """Decide which blank lines are rows that have no label and no feature."""
    filled = [(number, line) for number, line in lines if line.strip()]
    if n_rows is None:
        # scikit-learn writes such a row as one space.
        return [(number, line) for number, line in lines if line.strip() or line == " \n"]
    if len(filled) == n_rows:
        return filled
    if len(filled) < n_rows <= len(lines) and not any(line.strip() for _, line in lines[n_rows:]):
        return lines[:n_rows]
    raise ValueError(f"the header announces {n_rows:,} rows, but {len(filled):,} lines hold data")


def _tabulate(rows: SparseRows, prefix: str, count: int | None, lines: array) -> Table:
    """Without a stated count, the columns start at index 1 unless index 0 occurs."""
    span = rows.find_span()
    indices = range(min(span.start, 1), span.stop) if count is None else range(count)
    return Table(number_names(prefix, indices), rows.build(indices.stop)[:, indices.start :], lines)


def read_svmlight(content: bytes) -> Table:
    numbered = _number_lines(decode(content))
    number, first = next(((number, line) for number, line in numbered if line.strip("\n")), (1, ""))
    try:
        header = _parse_header(first)
    except ValueError as error:
        raise ValueError(f"line {number}: {error}") from None
    n_rows, n_features, n_labels = header or (None, None, None)
    lines = list(numbered if header else chain([(number, first)], numbered))
    features, labels, numbers = SparseRows(), SparseRows(), array("i")
    for number, line in _choose_rows(lines, n_rows):
        try:
            present, columns, values = _parse_row(
                line,
                LIMITS["columns"] if n_features is None else n_features,
                MAX_PAIR_LABELS if n_labels is None else n_labels,
            )
            features.append(columns, values)
        except ValueError as error:
            raise ValueError(f"line {number}: {error}") from None
        labels.append(present, [1.0] * len(present))
        numbers.append(number)
    table = _tabulate(features, "x", n_features, numbers)
    table.labels = _tabulate(labels, "y", n_labels, numbers)
    if not header:
        table.open_ended = True
        used = set(numbers)
        if gaps := [n for n, _ in lines if numbers[0] < n < numbers[-1] and n not in used]:
            table.warnings.append(
                f"skipped empty lines, the first on line {gaps[0]}; a row with no label and no "
                "feature is written as one space, or as 1:0"
            )
    return table
