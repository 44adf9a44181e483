"""The form that every reader gives a file, before its columns become features and labels."""

import re
from collections import Counter
from collections.abc import Container, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._utils.names import list_names, quote
from ._text import check_limit
from ._words import Doubt, Finder, Parser, fold, parse_number

Columns: TypeAlias = NDArray[np.intp]


class Lists(NamedTuple):
    """A list of words in each row."""

    # None stands for a missing item.
    words: list[Any]
    # The items of all rows, as positions in `words`.
    codes: NDArray[Any]
    # NaN where the list itself is missing.
    lengths: NDArray[np.float64]


def check_names(names: list[str]) -> list[str]:
    check_limit("columns", len(names))
    first: dict[str, int] = {}
    for column, name in enumerate(names, 1):
        if first.setdefault(name, column) != column:
            raise ValueError(f"columns {first[name]} and {column} are both named {quote(name)}")
    return names


class Table:
    """Named columns of numbers, dense or CSR, with the line that each row starts on, if any."""

    # The labels that the file states: counted as in `load`, or kept apart from the features.
    label_count: int | None = None
    labels: "Table | None" = None
    # The columns that are neither features nor labels.
    unnamed: Sequence[int] = ()
    # If the file names only the columns that it uses: a pattern for the others, which are zeros.
    implied: str | None = None
    # Whether the file has no names, so that its columns are known by their positions.
    is_numbered = False
    # The index of a data frame: columns that are read only if they are asked for.
    index: Sequence[int] = ()
    # Set by `read` if a column that is wanted as text holds lists.
    lists: Lists | None = None
    # The rows whose labels are all unknown.
    unknown_rows: Any = ()

    def __init__(self, names: list[str], values: Any = None, lines: Any = None) -> None:
        self.names, self.values, self.lines = names, values, lines
        self.unit = "line" if lines is not None and not isinstance(lines, range) else "row"
        self.numeric: Container[int] = range(len(names))
        self.categories: dict[str, list[str]] = {}
        self.doubts: dict[int, str] = {}
        self.warnings: list[str] = []
        # The lines of the empty rows.
        self.gaps: list[int] = []

    def read(self, groups: list[Columns], parsers: dict[int, Parser], infer: bool) -> list[Any]:
        """A matrix for each group of columns, from one pass over the rows.

        Text goes through `parsers`. A column without one holds numbers, or, under `infer`, may be
        found to be nominal, and is then added to `categories`.
        """
        if isinstance(self.values, np.ndarray):
            return [self.values.take(columns, axis=1) for columns in groups]
        return [self.values[:, columns] for columns in groups]

    def spread(self, columns: Columns) -> Columns:
        """These columns, with each column of vectors replaced by one for each position."""
        return columns

    def expect_numbers(self, columns: Columns) -> Parser:
        """The parser for text in these columns, which are to hold numbers."""
        return lambda word: parse_number(word.replace(",", "."))

    def find(self, names: Sequence[str], role: str) -> Columns:
        """The positions of the columns with these names; `role` says why they are wanted."""
        if names == self.names[: len(names)]:
            return np.arange(len(names))
        found = list(map(Finder(self.names).find, names))
        if absent := [name for name, column in zip(names, found, strict=True) if column is None]:
            raise ValueError(
                f"there is no column {list_names(absent)} ({role}); "
                f"the columns are {list_names(self.names)}"
            )
        columns = np.array(found, np.intp)
        if (counts := np.bincount(columns, minlength=1)).max() > 1:
            twice = quote(self.names[counts.argmax()])
            raise ValueError(f"column {twice} is asked for twice ({role})")
        return columns

    def match(self, names: Sequence[str], noun: str, others: Any = ()) -> Columns:
        """The positions of another file's features or labels, the implied ones included.

        Warns of the columns that are then lost, if they are not among the `others`.
        """
        used = np.arange(len(self.names) * self.is_numbered)
        if self.implied is not None:
            # Millions of numbered names mostly start alike, and then need no search.
            if names[: len(self.names)] == self.names[: len(names)]:
                absent = names[len(self.names) :]
            else:
                find = Finder(self.names).find
                absent = [name for name in names if find(name) is None]
            self.names += filter(re.compile(self.implied).fullmatch, absent)
            self.values.resize(self.values.shape[0], len(self.names))
            used = self.values.indices
        columns = self.find(names, f"a {noun}")
        new = np.setdiff1d(used[~np.isin(used, columns, kind="table")], np.intp(others))
        if len(new) and len(names):
            self.warnings.append(f"ignored the new {noun}s {list_names(self.get_names(new))}")
        return columns

    def as_labels(self) -> "Table":
        """A table without features, which has these labels."""
        table = Table([], self.values[:, :0], self.lines)
        table.labels = self
        return table

    def get_names(self, columns: Columns) -> list[str]:
        return [self.names[column] for column in columns.tolist()]

    def locate(self, line: int, column: int) -> str:
        name = column + 1 if column in self.unnamed else quote(self.names[column])
        return f"{self.unit} {line}, column {name}"

    def fault(self, row: int, column: int, cause: str) -> ValueError:
        line = row + 1 if self.lines is None else self.lines[row]
        return ValueError(f"{self.locate(line, column)}: {cause}")

    def parse(self, line: int, column: int, parser: Parser, cell: Any) -> Any:
        try:
            return parser(cell)
        except Doubt as doubt:
            self.doubts.setdefault(column, f"{self.locate(line, column)}: {doubt.args[0]}")
            return doubt.args[1]
        except ValueError as error:
            raise ValueError(f"{self.locate(line, column)}: {error}") from None

    def unify_spellings(self, column: int, counts: Counter[str]) -> dict[str, str]:
        """For each word, the commonest of those that differ from it only in case or spacing."""
        commonest: dict[str, str] = {}
        spelling = {w: commonest.setdefault(fold(w), w) for w, _ in counts.most_common()}
        if changed := [word for word in counts if spelling[word] != word]:
            self.warnings.append(
                f"column {quote(self.names[column])}: read {list_names(changed)} as "
                f"{list_names([spelling[word] for word in changed])}"
            )
        return spelling
