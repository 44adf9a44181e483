"""From the table of a file, or those of two, to the `Dataset` that a caller asks for."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import types

from .._utils.warn import warn_caller
from .._variants import check_label_limit, check_option
from ._cells import from_strings
from ._columns import (
    Labels,
    find_labels,
    find_usable,
    find_xml,
    keep_columns,
    refuse_unnamed,
    states_labels,
)
from ._dataset import Dataset
from ._features import read_features, read_known_features, refuse_totals
from ._formats import read_table
from ._labels import finish_labels, read_labels, read_ranks
from ._matrix import take_columns
from ._pairing import align_rows, compare_shared_columns
from ._table import Columns, Matrix, Table, to_dense
from ._tags import TagColumn
from ._text import blame
from ._words import Finder

_NO_COLUMNS = np.empty(0, np.intp)


@contextmanager
def _reporting(path: Path, table: Table) -> Iterator[None]:
    """Put the file's name in each error and warning about it."""
    with blame(path):
        yield
    for message in table.warnings:
        warn_caller(f"{path}: {message}")
    table.warnings.clear()


def _locate(tables: Sequence[Table], name: str, role: str) -> tuple[Table, int]:
    """The first table that has this column, and its position."""
    holders = [table for table in tables if Finder(table.names).find(name) is not None]
    table = (holders or tables)[0]
    return table, int(table.find([name], role)[0])


def _read_identifiers(table: Table, column: int) -> pa.Array:
    if table.read_stored and types.is_integer(table.read_cells(column).type):
        return table.read_cells(column).combine_chunks()
    return from_strings(table.read_texts(column))


def _may_end_in_totals(Y: Matrix, has_tags: bool) -> bool:
    """A row of totals has no label's value, and no tag but one of its own, such as "Total"."""
    last = to_dense(Y[[-1]]).ravel()
    if has_tags:
        return not (Y[:, np.flatnonzero(last == 1)][:-1] == 1).sum()
    return bool(np.isnan(last).all())


@dataclass
class Request:
    """The arguments of `load`, and those that only the commands have.

    With `ranks`, the label columns hold ranks, and so does Y. `identifier` names the column for
    `Dataset.identifiers`. With `keeps_new_tags`, the tags that `like` lacks follow its labels.
    """

    labels: Labels = None
    drop: str | Iterable[str] | None = ()
    tag_separator: str | None = None
    xml: str | os.PathLike[str] | None = None
    label_file: str | os.PathLike[str] | None = None
    missing: str = "error"
    sparse_labels: bool = False
    like: Dataset | None = None
    ranks: bool = False
    unranked: str = "unknown"
    encoding: str | None = None
    columns: Sequence[str] | None = None
    text: str | None = None
    groups: str | None = None
    identifier: str | None = None
    keeps_new_tags: bool = False

    def __post_init__(self) -> None:
        if self.tag_separator == "":
            raise ValueError("the tag separator is empty")
        if self.labels is not None and self.xml is not None:
            raise ValueError("give `labels` or `xml`, not both (--labels or --xml)")
        if self.columns is not None:
            is_list = not isinstance(self.columns, str) and len(self.columns)
            if not is_list or not all(isinstance(name, str) for name in self.columns):
                raise ValueError(f"columns= (--columns) must list names; got {self.columns!r}")
            self.columns = list(self.columns)
        if self.like and self.like.texts is not None and self.text is None:
            raise ValueError("the training data has texts; name their column with text= (--text)")
        check_option("missing", self.missing, ("error", "unknown"))
        self._dropped = [self.drop] if isinstance(self.drop, str) else list(self.drop or ())
        extras = self.text, self.groups, self.identifier
        self._set_aside = self._dropped + [name for name in extras if name is not None]
        self._is_placed = self.labels is not None or self.xml is not None

    def read(self, path: Path) -> Dataset:
        if self.label_file is not None:
            return self._read_two(path, Path(self.label_file))
        table = self._open(path)
        with _reporting(path, table):
            table.remove_rows(table.blank_rows)
            self._check_dropped(table)
            labels = self.like.label_names if self.like and not self._is_placed else self.labels
            columns = self._find_labels(table, labels, path, needs_features=self.text is None)
            table.require_rows()
            has_tags = isinstance(labels, str)
            Y, names = self._read_labels(table, columns, has_tags)
            data = self._read_inputs(columns, table)
            if table.format == "CSV" and (self.ranks or _may_end_in_totals(Y, has_tags)):
                is_numeric = [name not in data.categories for name in data.feature_names]
                refuse_totals(table, data.X, is_numeric)
            return replace(data, Y=Y, label_names=names)

    def read_features(self, path: Path) -> Dataset:
        """The rows to predict, with the features of `like`. Rows of empty cells are kept."""
        table = self._open(path)
        with _reporting(path, table):
            table.remove_rows(np.arange(table.n_rows - table.n_trailing, table.n_rows))
            table.require_rows()
            return self._read_inputs(_NO_COLUMNS, table)

    def read_labels(self, path: Path) -> Dataset:
        """A file of labels alone."""
        table = self._open(path, of_labels=True)
        with _reporting(path, table):
            table.remove_rows(table.blank_rows)
            self._check_dropped(table)
            _, Y, names = self._read_label_file(table, path)
            return Dataset(np.empty((table.n_rows, 0)), Y, [], names, **self._read_extras(table))

    def _read_two(self, path: Path, label_path: Path) -> Dataset:
        table = self._open(path)
        with blame(label_path):
            label_table = read_table(label_path, self.encoding, of_labels=True)
        with blame(path):
            if states_labels(table, path):
                raise ValueError(
                    "this file has labels of its own; omit `label_file` (--label-file)"
                )
            self._check_dropped(table, label_table)
        if not align_rows(table, label_table):
            counts = [each.n_rows - each.n_trailing for each in (table, label_table)]
            raise ValueError(f"{path} has {counts[0]:,} rows, but {label_path} has {counts[1]:,}")
        with _reporting(label_path, label_table):
            columns, Y, names = self._read_label_file(label_table, label_path)
            compare_shared_columns(table, label_table, columns)
        with _reporting(path, table):
            data = self._read_inputs(_NO_COLUMNS, table, label_table)
            return replace(data, Y=Y, label_names=names)

    def _open(self, path: Path, of_labels: bool = False) -> Table:
        with blame(path):
            return read_table(
                path, self.encoding, self.columns, text=self.text, of_labels=of_labels
            )

    def _check_dropped(self, *tables: Table) -> None:
        """Each dropped column must exist, except in a file of test rows."""
        if self.like:
            return
        others = [*tables[1:], *(table.labels for table in tables if table.labels)]
        for name in self._dropped:
            if all(Finder(other.names).find(name) is None for other in others):
                tables[0].find([name], "named to be dropped")

    def _find_labels(
        self, table: Table, labels: Labels, path: Path, needs_features: bool
    ) -> Columns:
        if table.labels:
            if self._is_placed:
                raise ValueError(
                    "this file keeps its labels apart from its features; omit `labels` and `xml` "
                    "(--labels, --xml)"
                )
            return _NO_COLUMNS
        xml = Path(self.xml) if self.xml else None
        if labels is None and not xml and table.format == "ARFF":
            xml = find_xml(path)
        return find_labels(table, keep_columns(table, self._set_aside), labels, xml, needs_features)

    def _read_label_file(self, table: Table, path: Path) -> tuple[Columns, Matrix, list[str]]:
        kept = keep_columns(table, self._set_aside)
        names = table.get_names(find_usable(table, kept))
        labels = self.labels
        if not self._is_placed or (type(labels) is int and abs(labels) == len(names)):
            every = self.like.label_names if self.like else names
            labels = names[0] if len(names) == 1 else every
        columns = self._find_labels(table, labels, path, needs_features=False)
        table.require_rows()
        return columns, *self._read_labels(table, columns, isinstance(labels, str))

    def _read_labels(
        self, table: Table, columns: Columns, is_one: bool
    ) -> tuple[Matrix, list[str]]:
        """Y and its names. With `is_one`, the one column may hold tags."""
        unknown = self.missing == "unknown"
        unknown_rows = _NO_COLUMNS
        source = table.labels or table
        if table.labels:
            columns = keep_columns(source, self._dropped)
        if not (len(columns) or self.like):
            raise ValueError("no row has a label")
        if self.ranks:
            ranks, names = read_ranks(source, columns, self.unranked == "last")
            labels = Table(names, table.n_rows, ranks)
        elif is_one and (source.read_stored or source.format == "ARFF"):
            known = self.like.label_names if self.like else ()
            tags = TagColumn(table, int(columns[0]), known, unknown)
            labels, unknown_rows = tags.read(self.tag_separator)
        else:
            labels = read_labels(source, columns, unknown)
        if table.labels:
            labels.implied, labels.is_numbered = source.implied, source.is_numbered
        check_label_limit(len(labels.names))
        names = self.like.label_names if self.like else labels.names
        assert labels.matrix is not None
        if self.keeps_new_tags:
            find = Finder(names).find
            used = labels.get_names(np.unique(labels.find_used()))
            names = [*names, *(name for name in used if find(name) is None)]
        columns = labels.match(names, "label")
        table.warnings += labels.warnings
        Y = take_columns(labels.matrix, columns)
        if self.ranks:
            return np.ascontiguousarray(Y), names
        return finish_labels(Y, unknown_rows, unknown, self.sparse_labels), names

    def _read_inputs(self, labels: Columns, table: Table, *others: Table) -> Dataset:
        """A data set without labels. `labels` are the columns that hold them."""
        extras = self._read_extras(table, *others)
        no_labels = np.empty((table.n_rows, 0), np.int32)
        if self.like:
            names, categories = self.like.feature_names, self.like.categories
            X = read_known_features(table, list(names), categories, labels.tolist())
            return Dataset(X, no_labels, names, [], categories, **extras)
        kept = keep_columns(table, self._set_aside)
        kept = kept[~np.isin(kept, labels)]
        X, names, categories = read_features(table, find_usable(table, kept))
        refuse_unnamed(table, kept)
        if not names and self.text is None:
            raise ValueError("there are no features")
        return Dataset(X, no_labels, names, [], categories, **extras)

    def _read_extras(self, *tables: Table) -> dict[str, Any]:
        """The fields of `Dataset` for columns that are neither features nor labels."""
        extras: dict[str, Any] = {}
        if self.text is not None:
            table, column = _locate(tables, self.text, "asked for as text")
            extras["texts"] = table.read_texts(column)
        if self.groups is not None:
            table, column = _locate(tables, self.groups, "named by groups= or --groups")
            extras["groups"] = groups = table.read_texts(column)
            if "" in groups:
                cause = "the group is missing; give a row that belongs to none a group of its own"
                raise table.fault_in(column)(groups.index(""), cause)
        if self.identifier is not None:
            table, column = _locate(tables, self.identifier, "named by --id")
            extras["identifiers"] = _read_identifiers(table, column)
        return extras
