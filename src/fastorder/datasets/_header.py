"""Finding the separator and the header in the first rows of a CSV file, as people save it."""

import csv
import io
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import dropwhile, pairwise
from typing import NamedTuple

from .._utils.names import quote
from ._words import LETTERS, MISSING, Finder, fold, is_value

# Where several fit equally well, the first wins: commas also occur inside cells.
SEPARATORS = "\t;|,"
# For a file of one column: ASCII's unit separator, which no text has.
NO_SEPARATOR = "\x1f"
_SAMPLE_ROWS = 200


class Row(NamedTuple):
    line: int
    last_line: int
    cells: list[str]


def read_sample(content: bytes, separator: str, has_quotes: bool = True) -> list[Row]:
    """The first rows that hold anything, up to any that has a faulty quote."""
    reader = csv.reader(
        map(bytes.decode, io.BytesIO(content)),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if has_quotes else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    rows: list[Row] = []
    line = 1
    with suppress(csv.Error):
        for cells in reader:
            cells = list(map(str.strip, cells))
            if any(cells):
                rows.append(Row(line, reader.line_num, cells))
            if len(rows) == _SAMPLE_ROWS:
                break
            line = reader.line_num + 1
    return rows


def choose_separator(content: bytes, width: int | None) -> str:
    """The one that splits the most rows equally: into `width` cells, if that is known and fits."""
    if width == 1:
        return NO_SEPARATOR
    votes: Counter[tuple[str, int]] = Counter()
    for separator in SEPARATORS:
        if separator.encode() in content:
            # Between tabs, a quote may be part of a text.
            for row in read_sample(content, separator, has_quotes=separator != "\t"):
                if len(row.cells) > 1:
                    votes[separator, len(row.cells)] += 1
    best = max(votes, key=lambda vote: (vote[1] == width, votes[vote]), default=(",", 0))
    # No header breaks a tie, and all but the tab also stand between tags.
    tied = [repr(vote[0]) for vote in votes if vote[1] == width and votes[vote] == votes[best]]
    if len(tied) > 1 and best[0] != "\t":
        raise ValueError(
            f"the rows have {width} cells whether {' or '.join(tied)} separates them; add a header "
            "row, or state the separator in a first line such as sep=,"
        )
    return best[0]


def is_one_column(sample: list[Row], of_labels: bool, text: str | None) -> bool:
    """Whether one name stands above texts or lists of tags, rather than a title above a table."""
    if not sample or len(sample[0].cells) > 1:
        return False
    if text is not None and Finder(sample[0].cells).find(text) is not None:
        return True
    widths = list(dropwhile(lambda width: width == 1, [len(row.cells) for row in sample]))
    return of_labels and (len(widths) == 1 or len(set(widths)) > 1)


def _count_titles(rows: list[list[str]]) -> int:
    """How many rows stand above the header: those that are mostly empty, or end before it does."""
    filled = [len(cells) - cells.count("") for cells in rows]
    ends = [next(end for end in range(len(cells), 0, -1) if cells[end - 1]) for cells in rows]
    usual_filled = sorted(filled)[len(rows) * 3 // 4]
    usual_end = sorted(ends)[len(rows) * 3 // 4]
    for row, (cells, below) in enumerate(pairwise(rows)):
        # pandas and R leave the columns of an index unnamed, and name all that follow.
        follows_index = filled[row] > 1 and ends[row] >= usual_end and all(cells[-filled[row] :])
        is_wide = 2 * filled[row] > usual_filled or follows_index
        if is_wide and (ends[row + 1] <= ends[row] or any(map(is_value, cells + below))):
            return row
    return len(rows) - 1


def _find_values(above: Sequence[str], names: list[str], below: list[list[str]]) -> list[str]:
    """The names that look like the cells below them: such a header would be a lost row."""
    words = {name for name in names if not is_value(name) and fold(name) not in MISSING}
    for row in below:
        if any(name in words and is_value(cell) for name, cell in zip(names, row, strict=False)):
            return []
    pairs = [pair for row in below for pair in zip(names, row, strict=False)]
    # R gives its index no cell in the header, which then looks like a title.
    letters = [name for name, cell in pairs if name.lower() in LETTERS and cell.lower() in LETTERS]
    if letters and len(above) > 1 and above[-1]:
        return letters
    # One name may well occur in its own column, as y does above y and n.
    recurring = sorted({name for name, cell in pairs if name and name == cell})
    return list(filter(is_value, names)) or recurring[1:]


def find_header(sample: list[Row]) -> Row:
    rows = [row.cells for row in sample]
    n_titles = _count_titles(rows)
    header = sample[n_titles]
    above = rows[n_titles - 1] if n_titles else []
    values = _find_values(above, header.cells, rows[n_titles + 1 :])
    if values:
        raise ValueError(
            f"line {header.line} holds values such as {quote(values[0])}, not names: add a header "
            "row, or name the columns with columns= (--columns a,b,c)"
        )
    return header
