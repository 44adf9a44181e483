"""Weka's ARFF, dense and sparse, with MEKA's -C."""

import io
import math
import re
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pyarrow as pa
from pyarrow import compute

from .._utils.names import list_names, quote
from ._cells import (
    Fault,
    Words,
    cast_numbers,
    parse_indices,
    require_number,
    split_lines,
    to_arrow,
    to_numpy,
)
from ._matrix import make_csr, replace_columns
from ._rows import find_blank_rows, parse_rows
from ._table import Table, check_names, to_dense
from ._text import blame, check_limit
from ._words import Finder, parse_number

# A comment, or a text in quotes. A quote opens one only at the start of a value, as in m'usica.
_SPECIAL = re.compile(
    rb"""%.*|'(?<![^\s,{]')((?:[^'\\\n]|\\.)*+)(')?|"(?<![^\s,{]")((?:[^"\\\n]|\\.)*+)(")?"""
)
_ESCAPE = re.compile(r"\\(?:([0-3]?[0-7]{1,2})|(.))")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"}
_ATTRIBUTE = re.compile(r"(?i)@attribute\s+([^\s{]+)\s*+(.+)")
# MEKA's options follow a colon. Weka appends each filter's name and options, which may have a -C.
_MEKA_COUNT = re.compile(
    r"""(?i)(?:^(?:(?!weka\.)[^:%])*+:(?:(?!weka\.).)*?|:\s*)(?<=[:\s'"])"""
    r"-C\s+([+-]?[0-9]{1,18})(?![0-9.])"
)
_BRACE = "a brace is out of place (instance weights are not supported)"


def _hide_quoted(content: bytes, first_line: int) -> bytes:
    """The text without comments, and with each quoted value as a quote and hexadecimal digits.

    Commas, spaces and braces then always separate values.
    """

    def hide(match: re.Match[bytes]) -> bytes:
        if match[0].startswith(b"%"):
            return b""
        if not (match[2] or match[4]):
            line = first_line + content.count(b"\n", 0, match.start())
            raise ValueError(
                f"line {line}: the quote in {quote(match[0].decode())} is never closed"
            )
        return b"'" + (match[1] or match[3] or b"").hex().encode() + b" "

    return _SPECIAL.sub(hide, content)


def _unescape(match: re.Match[str]) -> str:
    return chr(int(match[1], 8)) if match[1] else _ESCAPED.get(match[2], match[2])


def _reveal(value: str) -> str:
    """The text of a value that `_hide_quoted` has seen. It may be several words."""
    words = [
        _ESCAPE.sub(_unescape, bytes.fromhex(word[1:]).decode()) if word[0] == "'" else word
        for word in value.split()
    ]
    return " ".join(words)


@dataclass(eq=False)
class _Type:
    """An attribute's type. Nominal values, strings and dates are read as positions in `words`."""

    name: str
    words: list[str]

    def convert(self, cells: pa.Array, fault: Fault) -> np.ndarray:
        if self.name == "numeric" and compute.min(compute.binary_length(cells)).as_py():
            values = cast_numbers(cells)
            if values is not None:
                return values
        finder = Finder(self.words)

        def parse(cell: str) -> float:
            if not cell:
                raise ValueError("'' is empty; a missing value is written ?")
            if cell == "?":
                return math.nan
            word = _reveal(cell)
            if self.name == "numeric":
                return require_number(word)
            if self.name != "nominal":
                return strings.setdefault(word, len(strings))
            code = finder.find(word)
            if code is None:
                declared = list_names(self.words)
                raise ValueError(f"{quote(word)} is not among the declared values ({declared})")
            return code

        # A sparse row omits the empty string.
        strings = {"": 0}
        values = Words.encode(cells).convert(parse, fault)
        if self.name in ("string", "date"):
            self.words = list(strings)
        return values

    def find_numbers(self) -> list[float] | None:
        """The numbers that nominal values stand for, as those of {1,0} and {no,yes} do."""
        numbers = [parse_number(word) for word in self.words]
        finite = [number for number in numbers if number is not None and math.isfinite(number)]
        return finite if self.name == "nominal" and len(set(finite)) == len(numbers) else None


def _parse_type(text: str) -> _Type:
    keyword = text.split()[0].lower()
    if keyword in ("numeric", "real", "integer"):
        return _Type("numeric", [])
    if keyword in ("string", "date"):
        return _Type(keyword, [""])
    values = [value.split() for value in text[1:-1].split(",") if value.strip()]
    if not (re.fullmatch(r"\{[^{}]*\}", text) and values):
        raise ValueError(
            f"has the type {quote(_reveal(text))}; the types read are numeric, real, integer, "
            "string and {a, b}, and a name with spaces needs quotes"
        )
    words: list[str] = []
    for parts in values:
        # Weka reads a space as a comma, but in {dark red, pale} it is meant as a space.
        if len(values) == 1 or all(part[0] == "'" or part.isdigit() for part in parts):
            words += map(_reveal, parts)
        else:
            words.append(_reveal(" ".join(parts)))
    return _Type("nominal", list(dict.fromkeys(words)))


def _read_header(stream: io.BytesIO) -> tuple[Table, list[_Type], int]:
    """A table without rows, the attributes' types, and the number of the line of @data."""
    table = Table([], 0, format="ARFF")
    types = []
    # Attributes of one type share it, and a sparse file's cells are converted by type.
    parse_shared = cache(_parse_type)
    for number, raw in enumerate(stream, 1):
        if raw.lstrip().lower().startswith(b"@relation"):
            count = _MEKA_COUNT.search(raw.decode())
            table.label_count = int(count[1]) if count else None
            continue
        line = _hide_quoted(raw, number).decode().strip()
        attribute = _ATTRIBUTE.fullmatch(line)
        if attribute:
            table.names.append(_reveal(attribute[1]))
            is_text = attribute[2].lower().startswith(("string", "date"))
            try:
                types.append((_parse_type if is_text else parse_shared)(attribute[2]))
            except ValueError as error:
                name = quote(table.names[-1])
                raise ValueError(f"line {number}: attribute {name} {error}") from None
        elif types and line.lower() == "@data":
            check_names(table.names)
            return table, types, number
        elif line:
            got = quote(raw.decode().strip())
            raise ValueError(
                f"line {number}: expected @relation, @attribute, then @data; got {got}"
            )
    raise ValueError("there is no @data line")


def _split_dense_row(row: str, width: int) -> list[str]:
    """MOA ends a row with a comma, and Weka reads spaces as commas."""
    if "{" in row or "}" in row:
        raise ValueError(_BRACE)
    values = row.strip().removesuffix(",").split(",")
    words = row.replace(",", " ").split()
    if width not in (len(values), len(words)):
        raise ValueError(
            f"{len(values if len(values) > 1 else words)} values for {width} attributes"
        )
    return values if len(values) == width else words


def _read_dense(table: Table, types: list[_Type], body: bytes | memoryview, line: int) -> None:
    def mend(row: str, _: int) -> str:
        with blame(""):
            return ",".join(_split_dense_row(row, len(types)))

    columns, table.lines = parse_rows(body, line, len(types), ",", False, mend)
    table.n_rows = len(table.lines)
    table.read_stored = columns.__getitem__
    table.remove_rows(find_blank_rows(columns))
    check_limit("cells", table.n_rows * len(types))
    table.matrix = np.empty((table.n_rows, len(types)), order="F")
    for column, kind in enumerate(types):
        cells = table.read_cells(column).combine_chunks()
        table.matrix[:, column] = kind.convert(cells, table.fault_in(column))
        columns[column] = None
    table.read_stored = None


def _as_pairs(row: bytes, width: int) -> bytes:
    """A row of a sparse file, dense or not, as indices and values with spaces between them."""
    if not row.startswith(b"{"):
        values = _split_dense_row(row.decode(), width)
        return " ".join(f"{column} {value}" for column, value in enumerate(values)).encode()
    if not row.endswith(b"}"):
        raise ValueError("the line does not end with the brace that closes it")
    if b"{" in row[1:] or b"}" in row[:-1]:
        raise ValueError(_BRACE)
    return row[1:-1].replace(b",", b" ")


def _read_sparse(table: Table, types: list[_Type], body: bytes, first_line: int) -> None:
    rows, lines = [], []
    for line, row in enumerate(map(bytes.strip, io.BytesIO(body)), first_line):
        if row:
            try:
                rows.append(_as_pairs(row, len(types)) + b"\n")
            except ValueError as error:
                raise ValueError(f"line {line}: {error}") from None
            lines.append(line)
    table.lines, table.n_rows = np.array(lines), len(lines)
    texts = split_lines(b"".join(rows))
    is_filled = to_numpy(compute.binary_length(texts)) > 0
    tokens = compute.ascii_split_whitespace(texts.take(to_arrow(np.flatnonzero(is_filled))))
    n_tokens = np.zeros(len(lines), np.intp)
    n_tokens[is_filled] = to_numpy(tokens.value_lengths())
    if (n_tokens % 2).any():
        line = lines[(n_tokens % 2).argmax()]
        raise ValueError(f"line {line}: a cell is not an index followed by a value in one word")
    tokens = tokens.flatten()
    check_limit("cells", len(tokens) // 2)
    ends = (n_tokens // 2).cumsum()

    def fault_of_index(cell: int, cause: str) -> ValueError:
        return ValueError(f"line {lines[ends.searchsorted(cell, 'right')]}: {cause}")

    def fault_of_value(cells: np.ndarray, position: int, cause: str) -> ValueError:
        row = int(ends.searchsorted(cells[position], "right"))
        return table.fault(table.names[indices[cells[position]]], row, cause)

    index_tokens = tokens.take(to_arrow(np.arange(0, len(tokens), 2, dtype=np.int32)))
    indices = parse_indices(index_tokens, len(types), "column", fault_of_index)
    numbers = {kind: number for number, kind in enumerate(dict.fromkeys(types))}
    cell_types = np.array([numbers[kind] for kind in types], np.int32)[indices]
    values = np.empty(len(indices))
    for kind, number in numbers.items():
        cells = np.flatnonzero(cell_types == number)
        fault = partial(fault_of_value, cells)
        values[cells] = kind.convert(tokens.take(to_arrow(2 * cells + 1)), fault)
    table.matrix = make_csr(values, indices, n_tokens // 2, table.lines, len(types))


def read_arff(content: bytes) -> Table:
    stream = io.BytesIO(content)
    table, types, line = _read_header(stream)
    start = stream.tell()
    if any(content.find(mark, start) >= 0 for mark in (b"'", b'"', b"%")):
        content, start = _hide_quoted(content[start:], line + 1), 0
    if content.find(b"{", start) >= 0:
        _read_sparse(table, types, content[start:], line + 1)
    else:
        _read_dense(table, types, memoryview(content)[start:], line + 1)
    assert table.matrix is not None

    table.dates = [column for column, kind in enumerate(types) if kind.name == "date"]
    numbers_of = {kind: kind.find_numbers() for kind in set(types) if kind.name != "numeric"}
    new = {}
    for column, kind in enumerate(types):
        if kind not in numbers_of:
            continue
        numbers = numbers_of[kind]
        if numbers is None:
            table.categories[column] = kind.words
        elif numbers != list(range(len(numbers))):
            codes = to_dense(table.matrix[:, [column]]).ravel()
            new[column] = np.append(numbers, np.nan)[np.nan_to_num(codes, nan=-1).astype(int)]
            check_limit("cells", len(new) * table.n_rows)
    table.matrix = replace_columns(table.matrix, new)
    return table
