"""CSV and TSV."""

import math
import re
from collections.abc import Iterator
from itertools import islice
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
_SUMMED_COLUMNS = 10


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
    def __init__(self, source: Lines, of_labels: bool) -> None:
        self.separator, ((self.header_line, names), *self.sample) = read_header(source, of_labels)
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
        self._warn_of_totals(groups, [X, *rest])
        return [X, *rest]

    def _warn_of_totals(self, groups: list[Columns], matrices: list[Any]) -> None:
        """A spreadsheet's last row may hold the sums of the others. A few columns tell."""
        numbers = (
            matrix[:, position]
            for columns, matrix in zip(groups, matrices, strict=True)
            for position, column in enumerate(columns.tolist())
            if column in self.numeric and np.isfinite(matrix[-1:, position]).any()
        )
        n_terms = 0
        for cells in islice(numbers, _SUMMED_COLUMNS):
            with np.errstate(over="ignore", invalid="ignore"):
                if not math.isclose(np.nansum(cells[:-1]), cells[-1], rel_tol=1e-6):
                    return
            n_terms = max(n_terms, np.count_nonzero(abs(cells[:-1]) > 0) * (cells[-1] != 0))
        # 1, 2, 3 is no sum.
        if n_terms > 2:
            message = "holds the sums of the rows above it; if it is a row of totals, remove it"
            self.warnings.append(f"line {self.lines[-1]} {message}")
