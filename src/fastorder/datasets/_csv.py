"""CSV and TSV."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from pyarrow import compute

from .._utils.names import quote
from ._header import read_header, split_csv
from ._infer import InferringTable, is_number
from ._rows import TextTable, parse_block
from ._table import Columns
from ._text import Lines
from ._words import MISSING, Parser, Words, unescape_formula

_NULLS = [*MISSING, *map(str.upper, MISSING), "NaN"]


def _holds_rows(cells: list[str], column: int, separator: str) -> bool:
    """Whether the lines of a quoted cell would be whole rows, if its quotes were plain text."""
    rows = [line.split(separator) for line in cells[column].split("\n") if line.strip()]
    rows[0][:0] = cells[:column]
    rows[-1] += cells[column + 1 :]
    if any(len(row) != len(cells) for row in rows):
        return False
    # Prose may have the right number of commas by chance, but then no column of numbers.
    return separator == "\t" or any(all(map(is_number, each)) for each in zip(*rows, strict=True))


class CsvTable(TextTable, InferringTable):
    def __init__(self, source: Lines) -> None:
        self.separator, ((self.header_line, names), *self.sample) = read_header(source)
        names = [unescape_formula(name) for name in names]
        super().__init__([name or f"Unnamed: {i}" for i, name in enumerate(names)], source)
        self.unnamed = [column for column, name in enumerate(names) if not name]
        self.numeric = set()

    def split_rows(self) -> Iterator[tuple[int, list[str]]]:
        width, first = len(self.names), self.source.number + 1
        for line, cells in split_csv(self.source, first, self.separator, self.gaps):
            for column, cell in enumerate(cells if self.source.number > line else ()):
                if "\n" in cell and _holds_rows(cells, column, self.separator):
                    raise ValueError(
                        f"{self.locate(line, column)}: {quote(cell)} spans several lines that look "
                        f"like rows, up to line {self.source.number}; remove the quote before it"
                    )
            if any(cells[width:]) or any(c not in self.unnamed for c in range(len(cells), width)):
                header = f"the header on line {self.header_line} has {width}"
                raise ValueError(f"line {line} has {len(cells)} cells, but {header}")
            yield line, cells + [""] * (width - len(cells))

    def split_block(self, block: str, types: dict[int, Any]) -> list[Any]:
        separator = self.separator
        blank, quoted = rf'[\t "{separator}]*+\n', r'"([^"\n]|"")*"'
        sound = rf'^(({quoted}|[^"\n{separator}]*)[\n{separator}])*$'
        if re.match(blank, block) or re.search(rf"\n{blank}", block):
            raise ValueError("a row is empty")
        if (quotes := '"' * ('"' in block)) and not compute.match_substring_regex(
            block, sound
        ).as_py():
            raise ValueError("quotes do not enclose one cell of one line")
        # Until the decimal mark is certain, Arrow is to refuse every fraction.
        mark = self.mark or "\n"
        return parse_block(block, types, len(self.names), separator, quotes, _NULLS, mark)

    def read(self, groups: list[Columns], parsers: dict[int, Parser], infer: bool) -> list[Any]:
        codes: dict[int, Words] = {}
        for column in set(groups[0].tolist()) - parsers.keys():
            cells = ((line, row[column]) for line, row in self.sample if column < len(row))
            if (example := next((c for c in cells if is_number(c[1])), None)) or not infer:
                parsers[column] = self.make_number_parser(column, example)
            else:
                parsers[column] = codes.setdefault(column, Words()).encode
        X, *rest = self.read_dense(groups, parsers)
        for position, column in enumerate(groups[0].tolist()):
            if codes.get(column):
                rows = X[:, position].astype(np.intp)
                X[:, position] = np.take(self.interpret(column, list(codes[column]), rows), rows)
        self.check_decimal_mark()
        return [X, *rest]
