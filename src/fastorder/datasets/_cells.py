"""Columns of text with no declared types: telling numbers from nominal values."""

import math
import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ._table import Matrix, Table
from ._words import BOOLEANS, fold, parse_number, quote

# 1,234 and 1.234 are either a fraction or a thousand and more.
_AMBIGUOUS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
# Numbers with grouped digits, a currency or a percent sign; also most dates and times.
_FORMATTED = re.compile(r"[-+(\s$€£¥]*+[0-9][0-9\s.,:/'\u2019_TZ+-]*+[\s%$€£¥)]*")
_RANGE = re.compile(r"[0-9]+ ?(- ?[0-9]+|\+)")
_WITH_UNIT = re.compile(r"[+-]?[0-9]+([.,][0-9]+)?([^0-9]+)")
_MARK_NAMES = {".": "point", ",": "comma"}


def _parse(cell: str) -> float | None:
    return parse_number(cell.replace(",", "."))


def is_value(cell: str) -> bool:
    """Whether it is a number, with either decimal mark, or a boolean."""
    value = _parse(cell)
    return value is not None and not math.isnan(value)


def _find_formatted(words: list[str]) -> str | None:
    """The first of these distinct words that is a number in a form that is not read."""
    measures = [_WITH_UNIT.fullmatch(word) for word in words]
    units = {measure and measure[2].strip() for measure in measures}
    # 3 kg and 12 kg are amounts, but 1st and 2nd are not.
    if len(words) > 1 and len(units) == 1 and None not in units:
        return words[0]
    for word, measure in zip(words, measures, strict=True):
        if (measure and measure[1]) or (_FORMATTED.fullmatch(word) and not _RANGE.fullmatch(word)):
            return word
    return None


def _parse_column(cells: list[str]) -> list[float] | None:
    """The values of a column of numbers, booleans and missing values; None for any other."""
    joined = "".join(cells)
    if joined.isascii() and "_" not in joined:
        with suppress(ValueError):
            return [float(cell.replace(",", ".") or "nan") for cell in cells]
    values = {}
    for cell in set(cells):
        if (value := _parse(cell)) is None:
            return None
        values[cell] = value
    return [values[cell] for cell in cells]


@dataclass
class CellTable(Table):
    """A table whose `values` are text, and are interpreted only when their column is selected."""

    separator: str = ","

    def select(
        self, columns: list[int], as_text: Collection[int] = ()
    ) -> tuple[Matrix, dict[int, list[str]]]:
        values = np.empty((len(self.values), len(columns)))
        words = {}
        for position, column in enumerate(columns):
            cells = self.values[:, column].tolist()
            if column in as_text:
                values[:, position], words[position] = self._encode(column, cells, {"?"})
            elif (numbers := _parse_column(cells)) is None:
                self._check_nominal(column, cells)
                spelling = self.unify_spellings(column, Counter(cells))
                cells = [spelling[cell] for cell in cells]
                values[:, position], words[position] = self._encode(column, cells, {"", "?"})
            else:
                values[:, position] = numbers
        self._check_decimal_marks(
            [c for position, c in enumerate(columns) if position not in words]
        )
        return values, words

    def _encode(
        self, column: int, cells: list[str], missing: set[str]
    ) -> tuple[NDArray[np.float64], list[str]]:
        words = sorted(set(cells) - missing, key=lambda word: (fold(word), word))
        for word in words:
            if "\n" in word:
                cause = f"{quote(word)} spans several lines; is a quote out of place?"
                raise self.fault(cells.index(word), column, cause)
        codes = dict.fromkeys(missing, math.nan) | {word: code for code, word in enumerate(words)}
        return np.array([codes[cell] for cell in cells], float), words

    def _check_nominal(self, column: int, cells: list[str]) -> None:
        """Refuse text that was meant as numbers: as nominal values they would lose their order."""
        distinct = list(dict.fromkeys(cells))
        others = [cell for cell in distinct if _parse(cell) is None]
        if cell := _find_formatted(others):
            raise self.fault(
                cells.index(cell),
                column,
                f"{quote(cell)} is not a plain number; write numbers without grouped digits, units "
                "or currency and percent signs, and dates as numbers; if the column is nominal, "
                "start each value with a letter",
            )
        if cell := next((c for c in distinct if is_value(c) and fold(c) not in BOOLEANS), None):
            assert self.lines is not None
            raise self.fault(
                cells.index(others[0]),
                column,
                f"{quote(others[0])} is not a number, but line {self.lines[cells.index(cell)]} has "
                f"the number {quote(cell)}; leave a missing value empty, or if the column is "
                "nominal, start each value with a letter",
            )

    def _check_decimal_marks(self, columns: list[int]) -> None:
        """A point or a comma is read as the decimal mark: refuse where it may group thousands."""
        first: dict[str, tuple[int, int]] = {}
        certain: set[str] = set()
        for column in columns:
            cells = self.values[:, column]
            for mark in _MARK_NAMES.keys() - certain:
                for row in np.flatnonzero(np.strings.find(cells, mark) >= 0):
                    first.setdefault(mark, (int(row), column))
                    if not _AMBIGUOUS.fullmatch(cells[row]):
                        certain.add(mark)
                        break
        if len(first) == 2:
            one, other = sorted(first.values())
            raise self.fault(
                *other,
                f"{quote(self.values[other])} and {quote(self.values[one])} at {self.locate(*one)} "
                "mix points and commas; use one decimal mark, and no thousands separator",
            )
        # Spreadsheets write semicolons because their decimal mark is the comma.
        unusual = "." if self.separator == ";" else ","
        if unusual in first and unusual not in certain:
            cell = self.values[first[unusual]]
            raise self.fault(
                *first[unusual],
                f"the {_MARK_NAMES[unusual]} in {quote(cell)} may be a decimal mark or a thousands "
                f"separator; write {cell}0 or {cell.replace(unusual, '')}",
            )
