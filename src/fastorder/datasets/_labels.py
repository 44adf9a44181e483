"""From columns to the matrix Y: one for each label, or one that lists each row's labels."""

import ast
import json
import math
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from .._utils.names import number_names, quote
from ._table import Columns, Table
from ._words import LETTERS, MISSING, QUOTED, fold, parse_number, unescape_formula

_RULE = "a label is 0 or 1, -1 or 1, true or false, or yes or no"
# As Python, NumPy, PyTorch and R print a collection, and NumPy a scalar.
_CALL = re.compile(r"(?s)[\w.]+\(([\[{].*[\]}])(?:,\s*\w+=.*)?\)|(?:(?:frozen)?set|c)\((.*)\)")
_SCALAR = re.compile(rf"np\.(?:(True|False)_|\w+\(({QUOTED}|[^()]*)\))")
_OPENING = re.compile(r"""^[\[({]\s*['"\[({]|\['""")
_ITEM = re.compile(rf"[ub]?({QUOTED})(?![^,\s])|([^,\s][^,]*)")


def _find_label(word: str) -> float | None:
    value = LETTERS.get(fold(word), parse_number(re.sub(r",(?=0+$)", ".", word)))
    return value if value in (-1, 0, 1) else None


def parse_label(word: str) -> float:
    if (value := _find_label(word)) is None:
        raise ValueError(f"{quote(word)} is not a label value: {_RULE}")
    return value


def binarize(table: Table, columns: Columns, values: Any) -> Any:
    """Where `values`, dense or sparse, is 1, if the rest is all 0 or all -1."""
    Y, stated = values == 1, values != 0
    is_signed = stated.sum() == math.prod(values.shape)
    rows, positions = (stated != (abs(values) == 1 if is_signed else Y)).nonzero()
    if len(rows):
        value = values[rows[0], positions[0]]
        cause = "the label is missing" if np.isnan(value) else f"{value:g} is not a label value"
        cause = "-1 beside 0 may mean absent or unknown" if value == -1 else cause
        raise table.fault(rows[0], columns[positions[0]], f"{cause}: {_RULE}")
    return Y


def _unquote(text: str) -> str:
    for parse in (json.loads, ast.literal_eval) if "\\" in text else ():
        with suppress(ValueError, SyntaxError):
            return parse(text)
    return text[1:-1]


def _split_tags(separator: str | None, cell: str) -> list[str]:
    if cell and fold(cell) in MISSING:
        raise ValueError("the tags are missing; a row with no label has empty text")
    text = _SCALAR.sub(r"\1\2", cell)
    if call := _CALL.fullmatch("c()" if text == "character(0)" else text):
        text = call[1] or f"[{call[2]}]"
    ends, items = text[:1] + text[-1:], _ITEM.findall(text[1:-1])
    bare = " ".join(word for _, word in items)
    # (none) and [old] news [draft] are no collections.
    is_nested = re.search(rf"[{re.escape(ends)}\0]|^[\[({{'\"]", bare)
    is_flat = ends in ("[]", "{}", "()") and not is_nested
    if (_OPENING.search(text) and not is_flat) or (is_flat and "..." in bare.split()):
        raise ValueError(f"{quote(cell)} is not a flat and whole list of tags")
    if is_flat and (ends != "()" or "," in text or not bare):
        # NumPy prints numbers with only spaces between them.
        between = None if None not in map(parse_number, bare.split()) else separator or "\n"
        tags = [t for q, word in items for t in ([_unquote(q)] if q else word.split(between))]
    else:
        pattern = "[,;|\n]" if separator is None else re.escape(separator).replace(r"\ ", r"\s")
        tags = re.split(pattern, unescape_formula(cell))
    return [tag.strip() for tag in tags if tag.strip()]


def _find_vectors(cells: list[str], tags: list[list[str]]) -> list[list[str]] | None:
    """The cells as one value for each label, if that is what they hold rather than tags."""
    said = list(filter(None, cells))
    if len(set(map(len, said))) == 1 and re.fullmatch("[01]+", "".join(said)) and min(said) < "1":
        return [list(cell) for cell in cells]
    if said and None not in map(_find_label, said):
        return [cell.split() for cell in cells]
    vectors = [" ".join(listed).split() for listed in tags]
    words, lengths = {word for vector in vectors for word in vector}, set(map(len, vectors))
    repeats = any(len(set(vector)) < len(vector) for vector in vectors)
    # Probabilities and missing values are no tags either: as values they get an error.
    numbers = [LETTERS.get(fold(w), parse_number(w.replace("None", "nan"))) for w in words]
    if words and all(n is not None and not abs(n) > 1 for n in numbers):
        # [0, 1] beside [1] lists the labels 0 and 1.
        return vectors if repeats or len(lengths) == 1 or 1 not in lengths else None
    return vectors if None not in numbers and repeats and len(lengths) == 1 else None


def _parse_vector(width: int, vector: list[str]) -> list[float]:
    if len(vector) != width:
        raise ValueError(f"there are {len(vector)} label values, but other rows have {width}")
    return list(map(parse_label, vector))


def read_tags(
    table: Table, column: int, cells: list[str], separator: str | None, known: Sequence[str]
) -> Table:
    """The labels, from each row's cell. `known` has their names in the training data, if any."""
    name, counts = table.names[column], Counter(cells)
    lines = dict(zip(cells[::-1], table.lines[::-1], strict=True))
    rows = list(map({cell: code for code, cell in enumerate(counts)}.__getitem__, cells))
    tags = [table.parse(lines[c], column, partial(_split_tags, separator), c) for c in counts]
    # A few rows of tags can look like values by chance, which the training data rules out.
    if (not known or fold(known[0]) in (fold(name), "y0")) and (
        vectors := _find_vectors([*counts], tags)
    ):
        width = Counter(map(len, filter(None, vectors))).most_common(1)[0][0]
        pairs = zip(counts, vectors, strict=True)
        values = [table.parse(lines[c], column, partial(_parse_vector, width), v) for c, v in pairs]
        Y = binarize(table, np.full(width, column), np.array(values, np.int8)[rows])
        return Table([name] if width == 1 else number_names("y", width), Y)
    if separator is None and not known and max(map(len, tags)) == 1:
        spaced = (c for c, t in zip(counts, tags, strict=True) if t and t[0].split()[1:])
        if cell := next((c for c in spaced if not re.search(QUOTED, c)), None):
            table.warnings.append(
                f"column {quote(name)}: read {quote(cell)} as one tag; if spaces separate tags, "
                'give tag_separator=" " (--tag-separator " "), and if not, any other separator'
            )
    uses: Counter[str] = Counter()
    for _, cell, listed in sorted(zip(map(fold, counts), counts, tags, strict=True)):
        uses.update(dict.fromkeys(listed, counts[cell]))
    spelling = table.unify_spellings(column, uses)
    if not (names := sorted(set(spelling.values()), key=fold)) and not known:
        raise ValueError(f"column {quote(name)} holds no tags")
    positions = {tag: position for position, tag in enumerate(names)}
    indices = np.array([positions[spelling[tag]] for listed in tags for tag in listed], np.intp)
    parts = np.ones(len(indices), bool), indices, np.cumsum([0, *map(len, tags)])
    labels = Table(names, sparse.csr_array(parts, (len(tags), len(names))).tocoo().tocsr()[rows])
    labels.implied = "(?s).*"
    return labels
