"""CSV and TSV, whose columns declare no types: telling numbers from nominal values."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from pyarrow import compute

from .._utils.names import quote
from ._header import is_value, read_header, split_csv
from ._rows import TextTable, parse_block
from ._table import Columns
from ._text import Lines
from ._words import BOOLEANS, MISSING, Doubt, Parser, Words, fold, parse_number, unescape_formula

# 1,234 and 1.234 are either a fraction or a thousand and more.
_AMBIGUOUS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
# Fractions with a unit, grouped digits, currency and percent signs, and most dates and times.
_FORMATTED = re.compile(
    r"[+-]?[0-9]+[.,][0-9]+[^0-9]+|(?![0-9]+ ?(- ?[0-9]+|\+)$)"
    r"[-+(\s$€£¥]*+[0-9][0-9\s.,:/'\u2019_TZ+-]*+[\s%$€£¥)]*"
)
_NULLS = [*MISSING, *map(str.upper, MISSING), "NaN"]
_WAYS_OUT = "if the column is nominal, start each value with a letter; or drop it (--drop)"


def _is_number(cell: str) -> bool:
    return is_value(cell) and fold(cell) not in BOOLEANS


def _check_nominal(has_unit: bool, word: str) -> None:
    """Refuse text that was meant as a number: as a nominal value it would lose its order."""
    if has_unit or _FORMATTED.fullmatch(word):
        raise ValueError(
            f"{quote(word)} is not a plain number; write numbers without grouped digits, units or "
            f"currency and percent signs, and dates as numbers; {_WAYS_OUT}"
        )
    if "\n" in word:
        raise ValueError(f"{quote(word)} spans several lines; mend a stray quote, or --drop text")


class CsvTable(TextTable):
    def __init__(self, source: Lines) -> None:
        self.separator, ((self.header_line, names), *self.sample) = read_header(source)
        names = [unescape_formula(name) for name in names]
        super().__init__([name or f"Unnamed: {i}" for i, name in enumerate(names)], source)
        self.unnamed = [column for column, name in enumerate(names) if not name]
        self.numeric: set[int] = set()
        # The first number with a decimal mark, and that mark once it is certain.
        self.fraction, self.mark = "", ""

    def split_rows(self) -> Iterator[tuple[int, list[str]]]:
        width, first = len(self.names), self.source.number + 1
        for line, cells in split_csv(self.source, first, self.separator, self.gaps):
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
        mark = self.mark or "\x01"
        return parse_block(block, types, len(self.names), separator, quotes, _NULLS, mark)

    def read(self, groups: list[Columns], parsers: dict[int, Parser], infer: bool) -> list[Any]:
        codes: dict[int, Words] = {}
        for column in set(groups[0].tolist()) - parsers.keys():
            cells = ((line, row[column]) for line, row in self.sample if column < len(row))
            if (example := next((c for c in cells if _is_number(c[1])), None)) or not infer:
                parsers[column] = partial(self._parse_number, example)
                self.numeric.add(column)
            else:
                parsers[column] = codes.setdefault(column, Words()).encode
        X, *rest = self.read_dense(groups, parsers)
        for position, column in enumerate(groups[0].tolist()):
            if codes.get(column):
                rows = X[:, position].astype(np.intp)
                X[:, position] = np.take(self._interpret(column, list(codes[column]), rows), rows)
        doubts = [self.doubts.pop(c) for c in list(self.doubts) if c in self.numeric]
        if doubts and not self.mark:
            raise ValueError(doubts[0])
        return [X, *rest]

    def _parse_number(self, example: tuple[int, str] | None, cell: str) -> float:
        if (value := parse_number(cell.replace(",", "."))) is None:
            _check_nominal(False, cell)
            reason = f"line {example[0]} has {quote(example[1])}" if example else "it must be one"
            raise ValueError(
                f"{quote(cell)} is not a number, but {reason}; leave a missing value empty; "
                + _WAYS_OUT
            )
        if (mark := "," if "," in cell else "." if "." in cell else self.mark) != self.mark:
            self.fraction = self.fraction or cell
            if mark not in self.fraction:
                raise ValueError(
                    f"{quote(cell)} and {quote(self.fraction)} mix points and commas; use one "
                    "decimal mark, and no thousands separator"
                )
            # Spreadsheets write semicolons because their decimal mark is the comma.
            if (mark == ",") != (self.separator == ";") and _AMBIGUOUS.fullmatch(cell):
                raise Doubt(
                    f"the {'comma' if mark == ',' else 'point'} in {quote(cell)} may be a decimal "
                    f"mark or a thousands separator; write {cell}0 or {cell.replace(mark, '')}",
                    value,
                )
            self.mark = mark
        return value

    def _interpret(self, column: int, words: list[str], rows: np.ndarray) -> list[float]:
        """The value of each word of a feature that has no number in its first rows."""
        _, first, counts = np.unique(rows, return_index=True, return_counts=True)
        cells = [(self.lines[row], word) for row, word in zip(first, words, strict=True)]
        others = [(n, word) for n, word in cells if parse_number(word.replace(",", ".")) is None]
        if (example := next((c for c in cells if _is_number(c[1])), None)) or not others:
            self.numeric.add(column)
            return [
                self.parse(n, column, partial(self._parse_number, example), w) for n, w in cells
            ]
        # 3 kg and 12 kg are amounts, but 1st and 2nd are not.
        units = {(m := re.fullmatch(r"[+-]?[0-9]+ *([^0-9]+)", w)) and m[1] for _, w in others}
        check = partial(_check_nominal, len(others) > 1 == len(units) and None not in units)
        for line, word in others:
            self.parse(line, column, check, word)
        spelling = self.unify_spellings(column, Counter(dict(zip(words, counts, strict=True))))
        nominal = sorted(set(spelling.values()) - {"", "?"}, key=fold)
        self.categories[self.names[column]] = nominal
        codes = {word: code for code, word in enumerate(nominal)}
        return [codes.get(spelling[word], math.nan) for word in words]
