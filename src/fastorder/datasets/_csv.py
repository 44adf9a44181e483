"""CSV and TSV as people save them: finding the separator, the header and the rows."""

import csv
import re
from array import array
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import numpy as np

from ._cells import CellTable, is_value
from ._limits import check_limit
from ._table import Table
from ._text import decode, split_lines
from ._words import MISSING, fold, quote

Row = tuple[int, list[str]]

# Where several fit equally well, the first wins: commas also occur inside cells.
_SEPARATORS = "\t;|,"
_SAMPLE_ROWS = 200
_CHUNK_CELLS = 2**16
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?(?=\n)', re.IGNORECASE)
# Undoes the apostrophe that keeps a name from running as a formula in a spreadsheet.
_TEXT_MARK = re.compile(r"^'(?=[=+@-])")


def _split_rows(text: str, separator: str, empty: array | None = None) -> Iterator[Row]:
    """The rows that hold anything, each with its first line. `empty` gets the other lines."""
    reader = csv.reader(split_lines(text), delimiter=separator, skipinitialspace=True, strict=True)
    number = 1
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            if any(cells):
                yield number, cells
            elif empty is not None:
                empty.append(number)
            number = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {number}: a quote is unclosed or out of place ({error})") from None


def _rate_separator(text: str, separator: str) -> int:
    """How many of the first rows it splits into the same number of cells."""
    widths: Counter[int] = Counter()
    with suppress(ValueError):
        for _, cells in islice(_split_rows(text, separator), _SAMPLE_ROWS):
            widths[len(cells)] += len(cells) > 1
    return max(widths.values(), default=0)


def _choose_separator(text: str) -> str:
    best = max(_SEPARATORS, key=lambda separator: _rate_separator(text, separator))
    return best if _rate_separator(text, best) else ","


def read_rows(content: bytes) -> list[Row]:
    """The text cells of a small table, whatever its encoding and separator."""
    text = decode(content)
    return list(_split_rows(text, _choose_separator(text)))


def _find_header(sample: list[Row]) -> int:
    """The position of the header among the first rows. Rows above it are titles."""
    filled = [sum(map(bool, cells)) for _, cells in sample]
    usual = sorted(filled)[len(filled) * 3 // 4]
    header = next(row for row, count in enumerate(filled) if 2 * count > usual)
    while (
        header + 1 < len(sample)
        and filled[header + 1] > filled[header]
        and not any(map(is_value, sample[header][1] + sample[header + 1][1]))
    ):
        header += 1
    return header


def _check_header(header: Row, below: list[Row]) -> None:
    """Refuse a first row that looks like the rows below it: as names, it would be a lost row."""
    number, names = header
    pairs = [pair for _, cells in below for pair in zip(names, cells, strict=False)]
    if any(
        is_value(cell) and not is_value(name) and fold(name) not in MISSING for name, cell in pairs
    ):
        return
    # One name may well occur in its own column, as y does above y and n.
    recurring = sorted({name for name, cell in pairs if name and name == cell})
    if values := list(filter(is_value, names)) or recurring[1:]:
        raise ValueError(
            f"line {number} holds values such as {quote(values[0])}, not names: "
            "add a header row that names each column in words"
        )


def _read_cells(rows: Iterator[Row], header: Row) -> tuple[np.ndarray, array]:
    names = header[1]
    width = max(column for column, name in enumerate(names, 1) if name)
    lines = array("i")
    chunks, chunk = [], []
    for number, cells in rows:
        if len(cells) < width or any(cells[len(names) :]):
            raise ValueError(
                f"line {number} has {len(cells)} cells, but the header on line {header[0]} has "
                f"{len(names)}"
            )
        # A row that spills into the header's padding has been shifted, as by a decimal comma.
        for column in range(width, len(cells)):
            if cells[column]:
                raise _unnamed(header[0], column, number, cells[column])
        lines.append(number)
        chunk += cells[:width]
        if len(chunk) >= _CHUNK_CELLS:
            check_limit("cells", len(lines) * width)
            chunks.append(np.array(chunk, np.dtypes.StringDType()))
            chunk = []
    chunks.append(np.array(chunk, np.dtypes.StringDType()))
    return np.concatenate(chunks).reshape(-1, width), lines


def _unnamed(header_line: int, column: int, line: int, cell: str) -> ValueError:
    return ValueError(
        f"line {line}, column {column + 1}: {quote(cell)} is in a column that has no name on line "
        f"{header_line}; name the column, or remove it if it only numbers the rows"
    )


def read_csv(content: bytes) -> Table:
    text = decode(content)
    if stated := _SEPARATOR_LINE.match(text):
        text = text[stated.end() :]
    separator = stated[1] if stated and stated[1] in _SEPARATORS else _choose_separator(text)
    sample = list(islice(_split_rows(text, separator), _SAMPLE_ROWS))
    if not sample:
        raise ValueError("there are no rows of data")
    position = _find_header(sample)
    header = sample[position]
    check_limit("columns", len(header[1]))
    _check_header(header, sample[position + 1 :])
    empty = array("i")
    rows = islice(_split_rows(text, separator, empty), position + 1, None)
    cells, lines = _read_cells(rows, header)
    names = header[1][: cells.shape[1]]
    if not all(names):
        for column in (i for i, name in enumerate(names) if not name):
            for row in np.flatnonzero(cells[:, column] != ""):
                raise _unnamed(header[0], column, lines[row], cells[row, column])
        cells = cells[:, [bool(name) for name in names]]
    table = CellTable([_TEXT_MARK.sub("", name) for name in names if name], cells, lines)
    table.separator = separator
    table.gaps = [number for number in empty if header[0] < number < lines[-1]]
    return table
