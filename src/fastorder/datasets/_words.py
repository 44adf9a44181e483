"""What a piece of text in a data file means."""

import math
import re
import unicodedata
from collections.abc import Iterable

# Compared after `fold`.
MISSING = frozenset({"", "?", "na", "n/a", "#n/a", "<na>", "nan", "null"})
BOOLEANS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}

_NUMBER = re.compile(r"[+-]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[+-]?[0-9]+)?|inf(?:inity)?)")


def fold(text: str) -> str:
    """The same key for spellings that differ in letter case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def parse_number(text: str) -> float | None:
    """The value of a number or a boolean, NaN for a missing value, and None for other text."""
    word = fold(text).replace("\N{MINUS SIGN}", "-")
    if _NUMBER.fullmatch(word):
        return float(word)
    return math.nan if word in MISSING else BOOLEANS.get(word)


def quote(text: str) -> str:
    """Text from a file, short enough for a message."""
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def list_names(names: list[str]) -> str:
    rest = f" and {len(names) - 5:,} more" if len(names) > 5 else ""
    return ", ".join(map(quote, names[:5])) + rest


class Finder:
    """Finds the position of a name: as spelled, or else the only one that folds the same."""

    def __init__(self, names: Iterable[str]) -> None:
        self._exact = {name: position for position, name in enumerate(names)}
        self._folded: dict[str, int | None] = {}

    def find(self, name: str) -> int | None:
        if name in self._exact:
            return self._exact[name]
        if not self._folded:
            for known, position in self._exact.items():
                key = self._fold(known)
                self._folded[key] = None if key in self._folded else position
        return self._folded.get(self._fold(name))

    @staticmethod
    def _fold(name: str) -> str:
        return fold(name.replace("_", " "))
