"""The form that every reader gives a file, before its columns become features and labels."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import types
from scipy import sparse

from .._utils.names import list_names, quote
from ._cells import Fault, Words, from_strings, is_list, to_arrow
from ._text import blame, check_limit
from ._words import Finder, fold, unescape_formula

Columns: TypeAlias = NDArray[np.intp]
Matrix: TypeAlias = NDArray[np.float64] | sparse.csr_array


def check_names(names: list[str]) -> list[str]:
    check_limit("columns", len(names))
    first: dict[str, int] = {}
    for column, name in enumerate(names, 1):
        if first.setdefault(name, column) != column:
            raise ValueError(f"columns {first[name]} and {column} are both named {quote(name)}")
    return names


def to_dense(matrix: Matrix) -> np.ndarray:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def as_slice(positions: NDArray[np.intp]) -> slice | NDArray[np.intp]:
    """A slice if the positions follow each other, since that selects without a copy."""
    is_run = len(positions) and (np.diff(positions) == 1).all()
    return slice(int(positions[0]), int(positions[-1]) + 1) if is_run else positions


@dataclass
class Table:
    """Named columns: a `matrix` of numbers, or else cells that `read_stored` gives by column."""

    names: list[str]
    n_rows: int
    matrix: Matrix | None = None
    read_stored: Callable[[int], pa.ChunkedArray] | None = None
    # The line that each row starts on, if the file has lines.
    lines: NDArray[np.intp] | None = None
    # The words that the codes in some columns of `matrix` stand for.
    categories: dict[int, list[str]] = field(default_factory=dict)
    # The columns that hold lists, and those that hold dates, times or durations.
    lists: Collection[int] = ()
    dates: Collection[int] = ()
    # The columns without a name, and a data frame's index. They are read only by name.
    unnamed: Collection[int] = ()
    index: Collection[int] = ()
    # The labels that the file states: counted as in `load`, or kept apart from the features.
    label_count: int | None = None
    labels: "Table | None" = None
    # If the file names only the columns that it uses: a pattern for the others, which are zeros.
    implied: str | None = None
    # Whether the file has no names, so that its columns are known by their positions.
    is_numbered: bool = False
    # "CSV" or "ARFF", for what holds of those formats alone.
    format: str = ""
    usual_decimal_mark: str = "."
    # The rows of a CSV file that have no filled cell, and how many are empty lines at its end.
    blank_rows: NDArray[np.intp] = field(default_factory=lambda: np.empty(0, np.intp))
    n_trailing: int = 0
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def from_schema(
        cls, schema: pa.Schema, n_rows: int, read_stored: Callable[[int], pa.ChunkedArray]
    ) -> "Table":
        check_limit("rows", n_rows)
        check_limit("cells", n_rows * len(schema))
        table = cls(check_names(schema.names), n_rows, read_stored=read_stored)
        table.lists = {column for column, kind in enumerate(schema.types) if is_list(kind)}
        table.dates = {
            column for column, kind in enumerate(schema.types) if types.is_temporal(kind)
        }
        return table

    def as_labels(self) -> "Table":
        """A table without features, which has these labels."""
        return Table([], self.n_rows, np.empty((self.n_rows, 0)), lines=self.lines, labels=self)

    def require_rows(self) -> None:
        if not self.n_rows:
            raise ValueError("there are no rows of data")

    def remove_rows(self, rows: NDArray[np.intp]) -> None:
        """Leave out some of the blank rows."""
        if not len(rows):
            return
        read_all = self.read_stored
        assert read_all is not None
        assert self.lines is not None
        kept = np.delete(np.arange(self.n_rows), rows)
        run = as_slice(kept)
        if isinstance(run, slice):
            self.read_stored = lambda column: read_all(column)[run]
        else:
            self.read_stored = lambda column: read_all(column).take(to_arrow(kept))
        self.blank_rows = np.flatnonzero(np.isin(kept, self.blank_rows))
        self.lines = self.lines[kept]
        self.n_rows = len(kept)

    def read_cells(self, column: int) -> pa.ChunkedArray:
        if self.read_stored:
            return self.read_stored(column)
        assert self.matrix is not None
        numbers = to_dense(self.matrix[:, [column]]).ravel()
        cells = pa.array(numbers, from_pandas=True)
        if column in self.categories:
            words = from_strings(self.categories[column])
            cells = pa.DictionaryArray.from_arrays(cells.cast(pa.int32()), words)
        return pa.chunked_array([cells])

    def encode(self, column: int, cells: pa.Array | pa.ChunkedArray) -> Words:
        with blame(f"column {quote(self.names[column])}"):
            return Words.encode(cells)

    def read_texts(self, column: int) -> list[str]:
        if column in self.lists:
            raise ValueError(f"column {quote(self.names[column])} holds lists, not text")
        cells = self.encode(column, self.read_cells(column)).to_list()
        return list(map(unescape_formula, cells)) if self.format == "CSV" else cells

    def find(self, names: Sequence[str], role: str) -> Columns:
        """The positions of the columns with these names; `role` says why they are wanted."""
        if names == self.names[: len(names)]:
            return np.arange(len(names))
        found = list(map(Finder(self.names).find, names))
        absent = [name for name, column in zip(names, found, strict=True) if column is None]
        if absent:
            raise ValueError(
                f"there is no column {list_names(absent)} ({role}); "
                f"the columns are {list_names(self.names)}"
            )
        columns = np.array(found, np.intp)
        counts = np.bincount(columns, minlength=1)
        if counts.max() > 1:
            twice = quote(self.names[counts.argmax()])
            raise ValueError(f"column {twice} is asked for twice ({role})")
        return columns

    def find_used(self) -> Columns:
        """The columns that cannot be ignored in silence: used tags, and numbered columns."""
        if self.implied is None:
            return np.arange(len(self.names) if self.is_numbered else 0)
        assert isinstance(self.matrix, sparse.csr_array)
        return self.matrix.indices

    def match(self, names: Sequence[str], noun: str, others: Sequence[int] = ()) -> Columns:
        """The positions of another file's features or labels, the implied ones included.

        Warns of the columns that are then lost, if they are not among the `others`.
        """
        used = self.find_used()
        if self.implied is not None:
            assert isinstance(self.matrix, sparse.csr_array)
            # Millions of numbered names mostly start alike, and then need no search.
            if names[: len(self.names)] == self.names[: len(names)]:
                absent = names[len(self.names) :]
            else:
                find = Finder(self.names).find
                absent = [name for name in names if find(name) is None]
            self.names += filter(re.compile(self.implied).fullmatch, absent)
            self.matrix.resize(self.n_rows, len(self.names))
        columns = self.find(names, f"a {noun}")
        new = np.setdiff1d(used[~np.isin(used, columns, kind="table")], np.array(others, np.intp))
        if len(new) and len(names):
            self.warnings.append(f"ignored the new {noun}s {list_names(self.get_names(new))}")
        return columns

    def get_names(self, columns: Columns) -> list[str]:
        return [self.names[column] for column in columns.tolist()]

    def locate(self, row: int) -> str:
        return f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"

    def fault(self, name: str, row: int, cause: str) -> ValueError:
        return ValueError(f"{self.locate(row)}, column {quote(name)}: {cause}")

    def fault_in(self, column: int) -> Fault:
        return partial(self.fault, self.names[column])

    def unify_spellings(self, column: int, counts: Counter[str]) -> Mapping[str, str]:
        """For each word, the commonest of those that differ from it only in case or spacing."""
        commonest: dict[str, str] = {}
        spelling = {
            word: commonest.setdefault(fold(word), word) for word, _ in counts.most_common()
        }
        changed = [word for word in counts if spelling[word] != word]
        if changed:
            self.warnings.append(
                f"column {quote(self.names[column])}: read {list_names(changed)} as "
                f"{list_names([spelling[word] for word in changed])}"
            )
        return spelling
