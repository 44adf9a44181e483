"""Which columns of a table are dropped, which are labels, and which are left as features."""

import re
from collections.abc import Iterable, Sequence
from numbers import Integral
from pathlib import Path
from typing import TypeAlias
from xml.etree import ElementTree

import numpy as np

from .._utils.names import list_names, quote
from ._table import Columns, Table
from ._text import READ_FORMATS, open_bytes
from ._words import Finder

Labels: TypeAlias = int | str | Sequence[str] | None

_AS_LABEL = "a label; `labels` or `label_file`, --labels or --label-file says where they are"
_PART = r"[-_. ](train(ing)?|test(ing)?|val(id(ation)?)?|tra|tst|dev|fold|sparse|dense)[-_]?[0-9]*$"


def keep_columns(table: Table, drop: list[str]) -> Columns:
    """The columns that `drop` does not name. It may name absent ones."""
    every = np.arange(len(table.names))
    if not drop:
        return every
    found = map(Finder(table.names).find, drop)
    return np.delete(every, [column for column in found if column is not None])


def find_xml(path: Path) -> Path | None:
    """a.xml for a.arff, and also for a part of it, such as a-test.arff or a-train-sparse.arff."""
    stem = Path(path.name.lower().removesuffix(".gz")).stem
    # Sorted so that, of names that differ in case, the one spelled like the data file wins.
    files = sorted(path.parent.glob("*.[xX][mM][lL]"), key=lambda f: path.name.startswith(f.stem))
    stems = {file.stem.lower(): file for file in files}
    while stem not in stems and re.search(_PART, stem):
        stem = re.sub(_PART, "", stem)
    return stems.get(stem)


def _read_xml(path: Path) -> list[str]:
    try:
        with open_bytes(path) as stream:
            root = ElementTree.fromstring(stream.read().lstrip())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise ValueError(f"cannot read the labels in {path.name}: {error}") from error
    names = [label.get("name", "") for label in root.iterfind(".//{*}label")]
    if not names:
        raise ValueError(f'{path.name} does not list labels as <label name="...">')
    return names


def find_usable(table: Table, kept: Columns) -> Columns:
    """The columns that can be features or labels without being asked for by name."""
    return kept[~np.isin(kept, [*table.unnamed, *table.index])]


def refuse_unnamed(table: Table, kept: Columns) -> None:
    """A column without a name must be empty, or dropped."""
    for column in table.unnamed:
        if column in kept:
            cells = table.read_texts(column)
            row = next((row for row, cell in enumerate(cells) if cell), None)
            if row is not None:
                name = table.names[column]
                raise ValueError(
                    f"{table.locate(row)}, column {column + 1}: {quote(cells[row])} is in a column "
                    f'that has no name; name it, or give drop="{name}" (--drop "{name}")'
                )


def states_labels(table: Table, path: Path) -> bool:
    if table.labels and table.labels.matrix is not None:
        return table.labels.matrix.sum() != 0
    return table.label_count is not None or bool(table.format == "ARFF" and find_xml(path))


def _count(table: Table, columns: Columns, count: int, needs_features: bool = True) -> Columns:
    if not 0 < abs(count) <= len(columns) - needs_features:
        raise ValueError(
            f"cannot take {abs(count)} of {len(columns)} columns as labels: there must be at least "
            f"one label and one feature, and the columns are {list_names(table.get_names(columns))}"
        )
    return columns[:count] if count > 0 else columns[count:]


def find_labels(
    table: Table, kept: Columns, labels: Labels, xml: Path | None, needs_features: bool
) -> Columns:
    """The columns that `labels`, or else MULAN's file `xml`, or else the table itself names."""
    if isinstance(labels, Integral) and not isinstance(labels, bool):
        return _count(table, find_usable(table, kept), int(labels), needs_features)
    if labels is not None:
        names = (
            list(labels)
            if isinstance(labels, Iterable) and not isinstance(labels, str)
            else [labels]
        )
        if not names or not all(isinstance(name, str) for name in names):
            raise ValueError(
                "labels must be a count, a list of column names, or the name of a column of tags; "
                f"got {labels!r}"
            )
        columns = table.find(list(map(str, names)), _AS_LABEL)
    elif xml:
        columns = np.sort(table.find(_read_xml(xml), f"a label in {xml.name}"))
    elif table.label_count is not None:
        columns = _count(table, np.arange(len(table.names)), table.label_count)
    elif len(table.names) == 1 and table.lines is not None:
        raise ValueError(f"the lines have no columns that can be told apart; {READ_FORMATS}")
    else:
        raise ValueError(
            "the file does not say which columns are labels. Give `labels` (--labels): a count "
            "such as 3 for the first three columns or -3 for the last three, a list of column "
            "names, or the name of one column of tags. Or name MULAN's file with `xml` (--xml), "
            "or a file of the labels with `label_file` (--label-file)"
        )
    columns = columns[np.isin(columns, kept) & ~np.isin(columns, list(table.unnamed))]
    if not len(columns):
        raise ValueError("all the labels are dropped or put to another use, or have no name")
    return columns
