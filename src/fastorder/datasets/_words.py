"""What a piece of text in a data file means."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from .._utils.names import quote

# Gives what a cell stands for, or raises a ValueError with the cause.
Parser: TypeAlias = Callable[[str], Any]

# Compared after `fold`.
MISSING = frozenset({"", "?", "na", "n/a", "#n/a", "<na>", "nan", "null"})
BOOLEANS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
LETTERS = {"t": 1.0, "f": 0.0, "y": 1.0, "n": 0.0}
QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""


class Doubt(ValueError):
    """A parser's remark on a cell, and the value to go on with."""


def fold(text: str) -> str:
    """The same key for spellings that differ in letter case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def parse_number(text: str) -> float | None:
    """The value of a number or a boolean, NaN for a missing value, and None for other text."""
    try:
        # Python would read 1_0 as 10.
        return float(text.replace("\N{MINUS SIGN}", "-").replace("_", "?"))
    except ValueError:
        # Microsoft's C library writes -nan(ind), and Arrow reads that.
        is_missing = fold(text) in MISSING or re.fullmatch(r"(?ai)[+-]?nan\(\w*\)", text)
        return math.nan if is_missing else BOOLEANS.get(fold(text))


def is_value(cell: str) -> bool:
    """Whether it is a number, with either decimal mark, or a boolean."""
    return (value := parse_number(cell.replace(",", "."))) is not None and not math.isnan(value)


def parse_index(text: str, limit: int, noun: str) -> int:
    if not text.isdecimal():
        raise ValueError(f"{quote(text)} is not the index of a {noun}: 0, 1, 2 and so on")
    if len(digits := text.lstrip("0") or "0") > 18 or int(digits) >= limit:
        raise ValueError(f"{noun} index {quote(text)} is out of range: it must be below {limit:,}")
    return int(digits)


class Words(dict[str, int]):
    """Numbers the distinct cells of a column in the order in which they come."""

    def encode(self, word: str) -> int:
        return self.setdefault(word, len(self))

    def decode(self, column: Any, missing: str) -> list[str]:
        """The text of a column of codes, or of numbers if no word was encoded."""
        cells = (column.toarray() if sparse.issparse(column) else column).ravel().tolist()
        words = list(self)
        spell = (lambda code: words[int(code)]) if words else lambda n: f"{n}".removesuffix(".0")
        return [missing if math.isnan(cell) else spell(cell) for cell in cells]


def find_first(codes: np.ndarray, count: int) -> np.ndarray:
    """Where each of `count` codes first occurs, or the number of cells if it never does."""
    first = np.full(count, len(codes))
    np.minimum.at(first, codes, np.arange(len(codes)))
    return first


def unescape_formula(text: str) -> str:
    """Undo the apostrophe that keeps text from running as a formula in a spreadsheet."""
    return text[1:] if text.startswith(("'=", "'+", "'@", "'-")) else text


class Finder:
    """Finds the position of a name: as spelled, or else the only one that folds the same."""

    def __init__(self, names: Iterable[str]) -> None:
        self._exact = {name: position for position, name in enumerate(names)}
        self._folded: dict[str, int | None] = {}

    def find(self, name: str) -> int | None:
        if name in self._exact:
            return self._exact[name]
        for known, position in () if self._folded else self._exact.items():
            key = fold(known.replace("_", " "))
            self._folded[key] = None if key in self._folded else position
        return self._folded.get(fold(name.replace("_", " ")))
