"""The form that every reader gives a file, before its columns become features and labels."""

from array import array
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ._limits import check_limit
from ._words import Finder, fold, list_names, quote

Matrix: TypeAlias = NDArray[np.float64] | sparse.csr_array


@dataclass
class Table:
    """Named columns.

    Attributes
    ----------
    names : the name of each column.
    values : float64, dense or CSR. A cell of a column of text holds its position in `words`.
    lines : the line of the file that each row starts on, or None if the file has no lines.
    words : for each column of text, its distinct values.
    label_count : the labels that the file itself states, counted as in `load`.
    labels : the label columns, in formats that keep them apart from the features.
    open_ended : whether a column that the file never mentions is all zeros, rather than absent.
    gaps : the lines of the empty rows that lie above a row of data.
    warnings : what the caller should be told.
    """

    names: list[str]
    values: Any
    lines: Sequence[int] | None = None
    words: dict[int, list[str]] = field(default_factory=dict)
    label_count: int | None = None
    labels: "Table | None" = None
    open_ended: bool = False
    gaps: list[int] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.values.shape[0] == 0:
            raise ValueError("there are no rows of data")
        first: dict[str, int] = {}
        for column, name in enumerate(self.names, 1):
            if first.setdefault(name, column) != column:
                raise ValueError(f"columns {first[name]} and {column} are both named {quote(name)}")

    def select(
        self, columns: list[int], as_text: Collection[int] = ()
    ) -> tuple[Matrix, dict[int, list[str]]]:
        """A copy of some columns, and the words of those that hold text, by position in it.

        A format that declares no types reads the columns in `as_text` as text, whatever they hold.
        """
        words = {i: self.words[column] for i, column in enumerate(columns) if column in self.words}
        if sparse.issparse(self.values):
            return self.values[:, columns], words
        return self.values.take(columns, axis=1), words

    def find(self, names: Iterable[str], role: str) -> list[int]:
        """The positions of the columns with these names; `role` says why they are wanted."""
        finder = Finder(self.names)
        found = [(name, finder.find(name)) for name in names]
        if absent := [name for name, column in found if column is None]:
            raise ValueError(
                f"there is no column {list_names(absent)} ({role}); "
                f"the columns are {list_names(self.names)}"
            )
        columns = [column for _, column in found if column is not None]
        if len(set(columns)) < len(columns):
            twice = self.names[np.bincount(columns).argmax()]
            raise ValueError(f"column {quote(twice)} is asked for twice ({role})")
        return columns

    def unify_spellings(self, column: int, counts: Counter[str]) -> dict[str, str]:
        """For each word, the commonest of those that differ from it only in case or spacing."""
        commonest: dict[str, str] = {}
        spelling = {
            word: commonest.setdefault(fold(word), word) for word, _ in counts.most_common()
        }
        if changed := [word for word in counts if spelling[word] != word]:
            self.warnings.append(
                f"column {quote(self.names[column])}: read {list_names(changed)} as "
                f"{list_names([spelling[word] for word in changed])}"
            )
        return spelling

    def locate(self, row: int | np.integer, column: int) -> str:
        place = f"row {row + 1}" if self.lines is None else f"line {self.lines[int(row)]}"
        return f"{place}, column {quote(self.names[column])}"

    def fault(self, row: int | np.integer, column: int, cause: str) -> ValueError:
        return ValueError(f"{self.locate(row, column)}: {cause}")


class SparseRows:
    """Collects a CSR matrix row by row."""

    def __init__(self) -> None:
        self._values = array("d")
        self._columns = array("i")
        self._starts = array("i", [0])

    def append(self, columns: Sequence[int], values: Iterable[float]) -> None:
        if len(set(columns)) < len(columns):
            raise ValueError(f"index {np.bincount(columns).argmax()} occurs twice")
        self._columns.extend(columns)
        self._values.extend(values)
        self._starts.append(len(self._columns))
        check_limit("cells", len(self._columns))

    def find_span(self) -> range:
        """From the lowest column that occurs to the highest."""
        columns = np.asarray(self._columns)
        return range(columns.min(), columns.max() + 1) if len(columns) else range(0)

    def build(self, n_columns: int) -> sparse.csr_array:
        parts = tuple(map(np.asarray, (self._values, self._columns, self._starts)))
        return sparse.csr_array(parts, shape=(len(self._starts) - 1, n_columns))


def number_names(prefix: str, numbers: range) -> list[str]:
    """Names for columns that have only numbers: x for features and y for labels."""
    return [f"{prefix}{number}" for number in numbers]


def parse_index(text: str, limit: int, noun: str) -> int:
    if not (text.isascii() and text.isdigit()):
        raise ValueError(f"{quote(text)} is not the index of a {noun}: 0, 1, 2 and so on")
    if len(text) > 18 or int(text) >= limit:
        raise ValueError(f"{noun} index {quote(text)} is out of range: it must be below {limit:,}")
    return int(text)
