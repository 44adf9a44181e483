"""Columns of text that declare no type: telling numbers from nominal values."""

import math
import re
from collections import Counter
from functools import partial

import numpy as np

from .._utils.names import quote
from ._table import Columns, Table
from ._words import BOOLEANS, Doubt, Parser, find_first, fold, is_value, parse_number

# 1,234 and 1.234 are either a fraction or a thousand and more.
_AMBIGUOUS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
# Fractions with a unit, grouped digits, currency and percent signs, and most dates and times.
_FORMATTED = re.compile(
    r"[+-]?[0-9]+[.,][0-9]+[^0-9]+|(?![0-9]+ ?(- ?[0-9]+|\+)$)"
    r"[-+(\s$€£¥]*+[0-9][0-9\s.,:/'\u2019_TZ+-]*+[\s%$€£¥)]*"
)
# Two numbers in brackets may be an interval, as R's cut writes it.
_VECTOR = re.compile(r"\[\s*+(?:[-+.0-9e]++(?:[,\s]++|(?=\]))){3,}+\]")
_WAYS_OUT = "if the column is nominal, start each value with a letter; or drop it (--drop)"


def is_number(cell: str) -> bool:
    return is_value(cell) and fold(cell) not in BOOLEANS


def _check_nominal(has_unit: bool, word: str) -> None:
    """Refuse text that was meant as a number: as a nominal value it would lose its order."""
    if has_unit or _FORMATTED.fullmatch(word):
        raise ValueError(
            f"{quote(word)} is not a plain number; write numbers without grouped digits, units or "
            f"currency and percent signs, and dates as numbers; {_WAYS_OUT}"
        )
    if _VECTOR.fullmatch(word):
        raise ValueError(
            f"{quote(word)} is a vector as text; give each number a column, or save the table as "
            "Parquet or JSON Lines, which keep vectors; or drop it (--drop)"
        )
    if "\n" in word:
        raise ValueError(f"{quote(word)} spans several lines; mend a stray quote, or --drop text")


class InferringTable(Table):
    numeric: set[int]
    separator = ","
    # The first number with a decimal mark, and that mark once it is certain.
    fraction = mark = ""

    def make_number_parser(self, column: int, example: tuple[int, str] | None) -> Parser:
        """For a column that holds numbers; `example` is the line and the cell that show so."""
        self.numeric.add(column)
        return partial(self._parse_number, example)

    def expect_numbers(self, columns: Columns) -> Parser:
        self.numeric.update(columns.tolist())
        return partial(self._parse_number, None)

    def check_decimal_mark(self) -> None:
        """After the last row: refuse a number such as 1,234 if no other has settled its meaning."""
        doubts = [self.doubts.pop(c) for c in list(self.doubts) if c in self.numeric]
        if doubts and not self.mark:
            raise ValueError(doubts[0])

    def _parse_number(self, example: tuple[int, str] | None, cell: str) -> float:
        if (value := parse_number(cell.replace(",", "."))) is None:
            _check_nominal(False, cell)
            seen = example and f"{self.unit} {example[0]} has {quote(example[1])}"
            raise ValueError(
                f"{quote(cell)} is not a number, but {seen or 'it must be one'}; leave a missing "
                f"value empty; {_WAYS_OUT}"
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

    def interpret(self, column: int, words: list[str], rows: np.ndarray) -> list[float]:
        """The value of each word of a feature that has no number in its first rows."""
        first, counts = find_first(rows, len(words)), np.bincount(rows)
        cells = [(self.lines[row], word) for row, word in zip(first, words, strict=True)]
        others = [(n, word) for n, word in cells if parse_number(word.replace(",", ".")) is None]
        if (example := next((c for c in cells if is_number(c[1])), None)) or not others:
            parser = self.make_number_parser(column, example)
            return [self.parse(line, column, parser, word) for line, word in cells]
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
