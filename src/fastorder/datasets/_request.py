"""Reading the features and the labels that a caller asks for, from one file or two."""

from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._utils.names import quote
from .._utils.warn import warn_caller
from .._variants import check_label_limit, check_option
from ._arrow import ArrowTable
from ._columns import find_labels, find_usable, keep_columns, read_columns, states_labels
from ._formats import open_table
from ._labels import make_labels, make_ranks, parse_label, parse_rank
from ._table import Columns, Table
from ._tags import TagColumn
from ._words import Finder, Parser, Words, unescape_formula

Matrix: TypeAlias = NDArray[np.float64] | sparse.csr_array


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """The content of a multi-label data file.

    Attributes
    ----------
    X : float64 array of shape (n, n_features), or a CSR array if the file is sparse
        One column for each feature, in the file's order. A missing value is NaN.
    Y : int32 array of shape (n, K), or a CSR array under `sparse_labels`
        1 where a row has a label, else 0. scikit-learn's `LabelBinarizer` counts the labels in
        this dtype, and is silently wrong with a narrower one. Under ``missing="unknown"``, Y is
        float64, with NaN for an unknown cell.
    feature_names, label_names : list of str
    categories : dict of str to list of str
        The values of each nominal feature. X holds a value's position in its list.
    texts : list of str or None
        Each row's text, if a column was read as texts. X may then have no columns.
    """

    X: Matrix
    Y: Any
    feature_names: list[str]
    label_names: list[str]
    categories: dict[str, list[str]] = field(default_factory=dict)
    texts: list[str] | None = None

    def __repr__(self) -> str:
        n, n_features = self.X.shape
        return f"Dataset(n={n}, n_features={n_features}, n_labels={len(self.label_names)})"


def read_text_column(path: Path, name: str) -> tuple[Any, list[str]]:
    """The column's Arrow type, if the format has types, and its cells as text."""
    with open_table(path) as table:
        cells, columns = Words(), table.find([name], "asked for")
        _, _, values = read_columns(table, [], ([], {}), columns, cells.encode)
        if table.lists:
            raise ValueError(f"column {quote(name)} holds lists, not text")
    if not isinstance(table, ArrowTable):
        return None, list(map(unescape_formula, cells.decode(values, "")))
    return dict(enumerate(table.types)).get(columns[0]), cells.decode(values, "")


@dataclass
class Request:
    """The arguments of `load`. With `ranks`, the label columns hold ranks, and so does Y."""

    labels: Any = None
    drop: Any = ()
    tag_separator: str | None = None
    xml: Any = None
    label_file: Any = None
    missing: str = "error"
    sparse_labels: bool = False
    like: Dataset | None = None
    ranks: bool = False
    unranked: str = "unknown"

    def __post_init__(self) -> None:
        if self.tag_separator == "":
            raise ValueError("the tag separator is empty")
        check_option("missing", self.missing, ("error", "unknown"))
        self.drop = [self.drop] if isinstance(self.drop, str) else list(self.drop or ())
        self._unknown = self.missing == "unknown"
        self._is_placed = self.labels is not None or self.xml is not None
        self._known = (self.like.feature_names, self.like.categories) if self.like else None

    def read(self, path: Path) -> Dataset:
        data = self._read_one(path) if self.label_file is None else self._read_two(path)
        return replace(self.like, X=data.X, Y=data.Y) if self.like else data

    def _read_one(self, path: Path) -> Dataset:
        with open_table(path, self._is_placed) as table:
            kept = keep_columns(table, self.drop, strict=not self.like)
            labels = self.like.label_names if self.like and not self._is_placed else self.labels
            data = self._read_table(table, kept, labels, path, self._known)
            if not data.feature_names:
                raise ValueError("there are no features")
        return data

    def _read_two(self, path: Path) -> Dataset:
        with open_table(path) as table:
            if states_labels(table, path):
                raise ValueError("this file has labels of its own; omit `label_file`")
            kept, find = keep_columns(table, self.drop, strict=False), Finder(table.names).find
            dropped = [name for name in self.drop if find(name) is not None]
            X, names, _ = read_columns(table, kept, self._known)
            if not names:
                raise ValueError("there are no features")
        other = Path(self.label_file)
        data = self.read_labels(other, X.shape[0], dropped)
        if X.shape[0] != data.Y.shape[0]:
            raise ValueError(f"{path} has {X.shape[0]:,} rows, but {other} has {data.Y.shape[0]:,}")
        # A column that is dropped from both files is likely to identify the rows.
        for name in self._dropped_twice if path.is_file() and other.is_file() else ():
            if read_text_column(path, name)[1] != read_text_column(other, name)[1]:
                message = f"rows are matched by position, but column {quote(name)} differs"
                warn_caller(f"{path}, {other}: {message}")
        return replace(data, X=X, feature_names=list(names), categories=table.categories)

    def read_labels(self, path: Path, n_rows: int = 0, dropped: Any = ()) -> Dataset:
        """A file of labels alone. `dropped` and `n_rows` are from the file of the features."""
        with open_table(path, self._is_placed, of_labels=True) as table:
            keep_columns(table, [name for name in self.drop if name not in dropped], not self.like)
            kept, labels = keep_columns(table, self.drop, strict=False), self.labels
            find = Finder(table.names).find
            self._dropped_twice = [name for name in dropped if find(name) is not None]
            names = table.get_names(find_usable(table, kept))
            if not self._is_placed or (type(labels) is int and abs(labels) == len(names)):
                every = self.like.label_names if self.like else names
                labels = names[0] if len(names) == 1 else every
            return self._read_table(table, kept, labels, path, ([], {}), n_rows)

    def _read_table(
        self, table: Table, kept: Columns, labels: Any, path: Path, known: Any, n_rows: int = 0
    ) -> Dataset:
        columns = kept[:0] if table.labels else find_labels(table, kept, labels, self.xml, path)
        check_label_limit(len(columns))
        words = Words()
        parser: Parser
        parser = words.encode if isinstance(labels, str) else partial(parse_label, self._unknown)
        if self.ranks:
            kept, columns = np.setdiff1d(kept, columns), table.spread(columns)
            parser = partial(parse_rank, table.expect_numbers(columns))
        X, feature_names, values = read_columns(table, kept, known, columns, parser)
        # Beside features in another file, the count tells whether an empty line is a row.
        if table.gaps and len(table.gaps) + len(values) == n_rows:
            empty = table.parse(table.gaps[0], columns[0], parser, "")
            values = np.insert(values, np.searchsorted(table.lines, table.gaps), empty, axis=0)
            table.lines = sorted([*table.lines, *table.gaps])
        held = table.labels or self._gather(table, columns, values, words)
        held.warnings = table.warnings
        if self.like:
            columns = held.match(self.like.label_names, "label")
        else:
            columns = keep_columns(held, self.drop if table.labels else [], strict=False)
        if not len(columns):
            raise ValueError("no row has a label")
        if self.ranks:
            Y = make_ranks(held, columns, self.unranked == "last")
        else:
            Y = make_labels(held, columns, self._unknown, self.sparse_labels)
        return Dataset(X, Y, list(feature_names), held.get_names(columns), table.categories)

    def _gather(self, table: Table, columns: Columns, values: Any, words: Words) -> Table:
        """The labels as a table of their own."""
        if not (words or table.lists):
            return Table(table.get_names(columns), values, table.lines)
        known = self.like.label_names if self.like else ()
        tags = TagColumn(table, columns[0], known, self._unknown)
        if table.lists:
            return tags.read_lists(table.lists)
        return tags.read_text(words.decode(values, "?"), self.tag_separator)
