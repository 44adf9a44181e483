"""Finding the separator and the header of a CSV file as people save it."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import dropwhile, islice, pairwise

from .._utils.names import quote
from ._text import Lines
from ._words import LETTERS, MISSING, fold, is_value

Row = tuple[int, list[str]]

# Where several fit equally well, the first wins: commas also occur inside cells.
_SEPARATORS = "\t;|,"
_SAMPLE_ROWS = 200
# For a file of one column: ASCII's unit separator, which no tag has.
_NO_SEPARATOR = "\x1f"


def split_csv(lines: Iterable[str], first: int, separator: str, gaps: list[int]) -> Iterator[Row]:
    """The rows that hold anything, each with its first line. `gaps` gets the other lines."""
    line, reader = first, csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            if any(cells := list(map(str.strip, cells))):
                yield line, cells
            else:
                gaps.append(line)
            line = first + reader.line_num
    except csv.Error as error:
        raise ValueError(f"line {line}: a quote is unclosed or out of place ({error})") from None


def _sample(source: Lines, separator: str) -> Iterator[Row]:
    return islice(split_csv(source.preview(), source.number + 1, separator, []), _SAMPLE_ROWS)


def _choose_separator(source: Lines) -> str:
    """The one that Excel's first line states, or else that splits the most rows equally."""
    if stated := re.fullmatch(rf'(?i)"?sep=([{_SEPARATORS}])"?\n', source.peek()):
        source.skip(stated[0], 1)
        return stated[1]
    votes: Counter[tuple[str, int]] = Counter()
    for separator in _SEPARATORS:
        with suppress(ValueError):
            votes.update((separator, len(c)) for _, c in _sample(source, separator) if len(c) > 1)
    return max(votes, key=votes.__getitem__, default=",")[0]


def _is_one_column(sample: list[Row]) -> bool:
    """Whether one name stands above lists of tags, rather than a title above an even table."""
    widths = [len(cells) for _, cells in sample]
    table = list(dropwhile(lambda width: width == 1, widths))
    return widths[0] == 1 and (len(table) == 1 or len(set(table)) > 1)


def _count_titles(rows: list[list[str]]) -> int:
    """How many rows stand above the header: those that are mostly empty, or end before it does."""
    filled = [len(cells) - cells.count("") for cells in rows]
    ends = [next(end for end in range(len(cells), 0, -1) if cells[end - 1]) for cells in rows]
    usual, last = (sorted(sizes)[len(rows) * 3 // 4] for sizes in (filled, ends))
    for row, (cells, below) in enumerate(pairwise(rows)):
        # pandas and R leave the columns of an index unnamed, and name all that follow.
        follows_index = filled[row] > 1 and ends[row] >= last and all(cells[-filled[row] :])
        is_wide = 2 * filled[row] > usual or follows_index
        if is_wide and (ends[row + 1] <= ends[row] or any(map(is_value, cells + below))):
            return row
    return len(rows) - 1


def _find_values(above: list[str], names: list[str], below: list[list[str]]) -> list[str]:
    """The names that look like the cells below them: such a header would be a lost row."""
    words = {name for name in names if not is_value(name) and fold(name) not in MISSING}
    if any(n in words and is_value(c) for row in below for n, c in zip(names, row, strict=False)):
        return []
    pairs = [pair for row in below for pair in zip(names, row, strict=False)]
    # R gives its index no cell in the header, which then looks like a title.
    letters = [name for name, cell in pairs if name.lower() in LETTERS and cell.lower() in LETTERS]
    if letters and len(above) > 1 and above[-1]:
        return letters
    # One name may well occur in its own column, as y does above y and n.
    recurring = sorted({name for name, cell in pairs if name and name == cell})
    return list(filter(is_value, names)) or recurring[1:]


def read_header(source: Lines, of_labels: bool) -> tuple[str, list[Row]]:
    """The separator, and the header and the first rows below it. `source` moves past the header."""
    separator = _choose_separator(source)
    if not (sample := list(_sample(source, separator))):
        raise ValueError("there are no rows of data")
    if of_labels and _is_one_column(sample):
        sample = list(_sample(source, separator := _NO_SEPARATOR))
    rows = [cells for _, cells in sample]
    n_titles = _count_titles(rows)
    line, names = next(islice(split_csv(source, source.number + 1, separator, []), n_titles, None))
    if values := _find_values(rows[n_titles - 1] if n_titles else [], names, rows[n_titles + 1 :]):
        raise ValueError(
            f"line {line} holds values such as {quote(values[0])}, not names: "
            "add a header row that names each column in words"
        )
    return separator, sample[n_titles:]
