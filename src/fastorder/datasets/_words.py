"""What a piece of text in a data file means."""

import math
import re
import unicodedata
from collections.abc import Iterable
from functools import cached_property

# Compared after `fold`.
MISSING = frozenset({"", "?", "na", "n/a", "#n/a", "<na>", "nan", "null"})
BOOLEANS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
LETTERS = {"t": 1.0, "f": 0.0, "y": 1.0, "n": 0.0}
QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""


def fold(text: str) -> str:
    """The same key for spellings that differ in letter case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def is_missing(word: str) -> bool:
    """Whether a label or a rank is missing. "none" can be a tag, but "None" is Python's."""
    return fold(word) in MISSING or word == "None"


def parse_number(text: str) -> float | None:
    """The value of a number or a boolean, NaN for a missing value, and None for other text."""
    try:
        # Python would read 1_0 as 10.
        return float(text.replace("\N{MINUS SIGN}", "-").replace("_", "?"))
    except ValueError:
        # Microsoft's C library writes -nan(ind), and Arrow reads that.
        if fold(text) in MISSING or re.fullmatch(r"(?ai)[+-]?nan\(\w*\)", text):
            return math.nan
        return BOOLEANS.get(fold(text))


def parse_decimal(text: str) -> float | None:
    """`parse_number`, with a point or a comma as the decimal mark."""
    return parse_number(text.replace(",", "."))


def is_value(cell: str) -> bool:
    """Whether it is a number, with either decimal mark, or a boolean."""
    value = parse_decimal(cell)
    return value is not None and not math.isnan(value)


def is_number(cell: str) -> bool:
    return is_value(cell) and fold(cell) not in BOOLEANS


def unescape_formula(text: str) -> str:
    """Undo the apostrophe that keeps text from running as a formula in a spreadsheet."""
    return text[1:] if text.startswith(("'=", "'+", "'@", "'-")) else text


class Finder:
    """Finds the position of a name: as spelled, or else the only one that folds the same."""

    def __init__(self, names: Iterable[str]) -> None:
        self._exact = {name: position for position, name in enumerate(names)}

    @cached_property
    def _folded(self) -> dict[str, int | None]:
        folded: dict[str, int | None] = {}
        for name, position in self._exact.items():
            key = fold(name.replace("_", " "))
            folded[key] = None if key in folded else position
        return folded

    def find(self, name: str) -> int | None:
        if name in self._exact:
            return self._exact[name]
        return self._folded.get(fold(name.replace("_", " ")))
