"""Cutting delimited text into cells, for CSV, dense ARFF and svmlight. Arrow does the parsing."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import compute, csv

from ._cells import to_arrow, to_numpy
from ._text import LIMITS


def parse_cells(
    content: bytes | memoryview, width: int, options: csv.ParseOptions
) -> list[pa.ChunkedArray]:
    """`width` columns of text."""
    names = list(map(str, range(width)))
    if not len(content):
        return [pa.chunked_array([pa.nulls(0, pa.string())])] * width
    types = dict.fromkeys(names, pa.string())
    conversion = csv.ConvertOptions(column_types=types, check_utf8=False)
    # Small blocks stay in the processor's cache, but a block must hold a whole row.
    longest = LIMITS["bytes in a row"]
    for size in (min(2**18 + 2**10 * width, longest), longest):
        reading = csv.ReadOptions(use_threads=False, block_size=size, column_names=names)
        try:
            return csv.read_csv(pa.BufferReader(content), reading, options, conversion).columns
        except pa.ArrowInvalid:
            pass
    raise ValueError(f"past the limit of {longest:,} bytes in a row")


def parse_rows(
    content: bytes | memoryview,
    first_line: int,
    width: int,
    separator: str,
    has_quotes: bool,
    mend: Callable[[str, int], str],
) -> tuple[list[pa.ChunkedArray], NDArray[np.intp]]:
    """The columns of text, and the line that each row starts on. An empty line is a row.

    A row with another number of cells is replaced by what `mend` makes of it and that number.
    """
    uneven: dict[int, tuple[str, int]] = {}

    def set_aside(row: csv.InvalidRow) -> str:
        uneven[row.number - 1] = row.text, row.actual_columns
        return "skip"

    options = csv.ParseOptions(
        delimiter=separator,
        quote_char='"' if has_quotes else False,
        newlines_in_values=has_quotes,
        ignore_empty_lines=False,
        invalid_row_handler=set_aside,
    )
    columns = parse_cells(content, width, options)
    heights = np.ones(len(columns[0]) + len(uneven), np.intp)
    even = np.delete(np.arange(len(heights)), list(uneven))
    for row, (text, _) in uneven.items():
        heights[row] += text.count("\n")
    # Only a cell in quotes can hold a line break.
    if has_quotes and heights.sum() < np.count_nonzero(np.frombuffer(content, np.uint8) == 10):
        for cells in columns:
            heights[even] += to_numpy(compute.count_substring(cells, "\n"))
    lines = first_line + heights.cumsum() - heights
    if not uneven:
        return columns, lines

    mended = []
    for row, (text, n_cells) in uneven.items():
        try:
            mended.append(f"{mend(text, n_cells) if text.strip() else ''}\n")
        except ValueError as error:
            raise ValueError(f"line {lines[row]}{error}") from None
    order = to_arrow(np.argsort(np.append(even, list(uneven))))
    others = parse_cells("".join(mended).encode(), width, options)
    for column, cells in enumerate(others):
        columns[column] = pa.chunked_array(columns[column].chunks + cells.chunks).take(order)
    return columns, lines


def find_blank_rows(columns: list[pa.ChunkedArray]) -> NDArray[np.intp]:
    rows = np.arange(len(columns[0]))
    for cells in columns:
        if not len(rows):
            break
        if len(rows) < len(cells):
            cells = cells.take(to_arrow(rows))
        rows = rows[to_numpy(compute.binary_length(compute.utf8_trim_whitespace(cells))) == 0]
    return rows
