"""CSV and TSV."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from pyarrow import compute

from .._utils.names import quote
from ._cells import from_buffer, to_numpy
from ._header import (
    NO_SEPARATOR,
    SEPARATORS,
    Row,
    choose_separator,
    find_header,
    is_one_column,
    read_sample,
)
from ._rows import find_blank_rows, parse_rows
from ._table import Table, check_names
from ._text import READ_FORMATS
from ._words import Finder, is_number, unescape_formula

_IN_QUOTES = r'"[^"]*(?:""[^"]*)*"'
_EXCEL_SEPARATOR = re.compile(rf'(?i)"?sep=([{SEPARATORS}])"?\n'.encode())


def _is_made_of(content: bytes, pattern: str) -> bool:
    """Arrow's regular expressions are several times faster than Python's."""
    whole = from_buffer(content, np.array([len(content)]))
    return compute.match_substring_regex(whole, f"^(?:{pattern})*$")[0].as_py()


def _check_quotes(content: bytes, separator: str) -> tuple[bytes, bool]:
    """The text without spaces before opening quotes, and whether quotes enclose its cells.

    Arrow takes a quote that is never closed for the start of a cell that fills the file.
    """
    if b'"' not in content:
        return content, False
    ends = rf"{re.escape(separator)}\n"
    # A quote opens a cell only at its start.
    cell = rf'(?:{_IN_QUOTES} *| *(?:[^ "{ends}][^{ends}]*)?)[{ends}]'
    if _is_made_of(content, cell):
        return content, True
    spaced = rf"(?<![^{ends}]) *+({_IN_QUOTES})(?= *[{ends}])"
    tidy = re.sub(spaced.encode(), rb"\1", content)
    if _is_made_of(tidy, cell):
        return tidy, True
    # Programs that write tabs, or one text on each line, often put no quotes around cells.
    if separator in ("\t", NO_SEPARATOR):
        return content, False
    sound = next(re.finditer(f"(?:{cell})*+".encode(), tidy))
    line = tidy.count(b"\n", 0, sound.end()) + 1
    raise ValueError(f"line {line}: a quote is unclosed or out of place")


def _holds_rows(cells: list[str], column: int, separator: str) -> bool:
    """Whether the lines of a quoted cell would be whole rows, if its quotes were plain text."""
    rows = [line.split(separator) for line in cells[column].split("\n") if line.strip()]
    if len(rows) < 2:
        return False
    rows[0][:0] = cells[:column]
    rows[-1] += cells[column + 1 :]
    if any(len(row) != len(cells) for row in rows):
        return False
    # Prose may have the right number of commas by chance, but then no column of numbers.
    return separator == "\t" or any(all(map(is_number, each)) for each in zip(*rows, strict=True))


def _refuse_swallowed_rows(table: Table, columns: list[pa.ChunkedArray], separator: str) -> None:
    """Two stray quotes make one cell of the rows between them."""
    assert table.lines is not None
    for column, cells in enumerate(columns):
        n_separators = to_numpy(compute.count_substring(cells, separator))
        n_breaks = to_numpy(compute.count_substring(cells, "\n"))
        for row in np.flatnonzero((n_breaks > 0) & (n_separators >= len(columns) - 1)).tolist():
            texts = [each[row].as_py() for each in columns]
            if _holds_rows(texts, column, separator):
                raise table.fault_in(column)(
                    row,
                    f"{quote(texts[column])} spans several lines that look like rows, up to line "
                    f"{table.lines[row] + n_breaks[row]}; remove the quote before it",
                )


def _find_empty_lines(content: bytes, separator: str) -> list[int]:
    empty = rb" *\n" if separator == "\t" else rb"[ \t]*\n"
    lines = [1] if re.match(empty, content) else []
    line, position = 1, 0
    for match in re.finditer(b"\n(?=%b)" % empty, content):
        line += content.count(b"\n", position, match.end())
        position = match.end()
        lines.append(line)
    return lines


def _find_names(sample: list[Row], names: Sequence[str] | None, is_ragged: bool) -> Row:
    """The header. If its `names` are given, it stands on line 0, unless the file has it too."""
    if names is None:
        if not sample:
            raise ValueError("there are no rows of data")
        if is_ragged:
            # The rows say nothing about the header's width, but a title fills one cell.
            return next((row for row in sample if sum(map(bool, row.cells)) > 1), sample[0])
        return find_header(sample)
    if sample and list(map(Finder(names).find, sample[0].cells)) == list(range(len(names))):
        return sample[0]._replace(cells=list(names))
    return Row(0, 0, list(names))


def read_csv(
    content: bytes,
    *,
    names: Sequence[str] | None,
    text: str | None,
    of_labels: bool,
    is_ragged: bool,
    has_suffix: bool,
) -> Table:
    """A table of text. The arguments are those of `read_table`."""
    stated = _EXCEL_SEPARATOR.match(content)
    if stated:
        separator = stated[1].decode()
        content = content[stated.end() - 1 :]
    else:
        separator = choose_separator(content, None if names is None else len(names))
    may_be_alone = names is None and (of_labels or text is not None)
    if may_be_alone and is_one_column(read_sample(content, separator), of_labels, text):
        separator = NO_SEPARATOR
    content, has_quotes = _check_quotes(content, separator)
    sample = read_sample(content, separator, has_quotes)
    header = _find_names(sample, names, is_ragged)
    width = len(header.cells)
    n_uneven = sum(len(row.cells) != width for row in sample if row.line > header.line)
    if 2 * n_uneven >= len(sample) and not (has_suffix or names or is_ragged):
        raise ValueError(f"the lines do not form a table; {READ_FORMATS}")

    def mend(row: str, n_cells: int) -> str:
        """Spreadsheets add and omit empty cells at the end of a row."""
        is_blank = not row.strip(f' "{separator}')
        if n_cells < width and (is_ragged or is_blank or not any(header.cells[n_cells:])):
            return row + separator * (width - n_cells)
        kept, *surplus = row.rsplit(separator, max(n_cells - width, 0))
        if surplus and all(cell.strip() in ("", '""') for cell in surplus):
            return kept
        source = f"the header on line {header.line}" if header.line else "columns= (--columns)"
        raise ValueError(f" has {n_cells} cells, but {source} has {width}")

    start = 0
    for _ in range(header.last_line):
        start = content.index(b"\n", start) + 1
    body = memoryview(content)[start:]
    columns, lines = parse_rows(body, header.last_line + 1, width, separator, has_quotes, mend)
    names = [unescape_formula(name) or f"Unnamed: {i}" for i, name in enumerate(header.cells)]
    table = Table(check_names(names), len(lines), read_stored=columns.__getitem__, lines=lines)
    table.format = "CSV"
    # Spreadsheets write semicolons because their decimal mark is the comma.
    table.usual_decimal_mark = "," if separator == ";" else "."
    table.unnamed = [column for column, name in enumerate(header.cells) if not name]
    if has_quotes and width > 1 and header.last_line + len(lines) < content.count(b"\n"):
        _refuse_swallowed_rows(table, columns, separator)
    table.blank_rows = find_blank_rows(columns)
    if len(table.blank_rows):
        is_empty = np.isin(lines, _find_empty_lines(content, separator))
        if width > 1:
            table.remove_rows(np.flatnonzero(is_empty))
        else:
            table.n_trailing = int(np.append(is_empty[::-1], False).argmin())
    return table
