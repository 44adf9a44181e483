"""Which columns are dropped, which are labels and which are features, and reading them."""

import math
import re
from collections.abc import Mapping, Sequence
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from scipy import sparse

from .._utils.names import list_names, quote
from ._arff import ArffTable
from ._table import Columns, Table
from ._text import READ_FORMATS, check_limit, open_bytes
from ._words import MISSING, Doubt, Finder, Parser, fold

_PART = r"[-_. ](train(ing)?|test(ing)?|val(id(ation)?)?|tra|tst|dev|fold|sparse|dense)[-_]?[0-9]*$"
_MAX_NOMINAL_VALUES = 1000
# With fewer rows, a true nominal feature may well differ in all of them.
_MIN_ROWS_FOR_IDENTIFIER = 20


def keep_columns(table: Table, drop: list[str], strict: bool) -> Columns:
    """The columns that `drop` does not name. Unless `strict`, it may name absent ones."""
    for name in drop if strict else ():
        if not (table.labels and name in table.labels.names):
            table.find([name], "named to be dropped")
    found = map(Finder(table.names).find, drop) if drop else ()
    return np.delete(np.arange(len(table.names)), [c for c in found if c is not None])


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
    if not (names := [label.get("name", "") for label in root.iterfind(".//{*}label")]):
        raise ValueError(f'{path.name} does not list labels as <label name="...">')
    return names


def find_usable(table: Table, kept: Columns) -> Columns:
    """The columns that can be features or labels without being asked for by name."""
    return kept[~np.isin(kept, [*table.unnamed, *table.index])]


def states_labels(table: Table, path: Path) -> bool:
    if table.labels:
        return table.labels.values.sum() != 0
    return table.label_count is not None or bool(isinstance(table, ArffTable) and find_xml(path))


def _count(table: Table, columns: Columns, count: int) -> Columns:
    if not 0 < abs(count) < len(columns):
        raise ValueError(
            f"cannot take {abs(count)} of {len(columns)} columns as labels: there must be at least "
            f"one label and one feature, and the columns are {list_names(table.get_names(columns))}"
        )
    return columns[:count] if count > 0 else columns[count:]


def find_labels(table: Table, kept: Columns, labels: Any, xml: Any, path: Path) -> Columns:
    if labels is not None and xml is not None:
        raise ValueError("give `labels` or `xml`, not both")
    if isinstance(labels, Integral) and not isinstance(labels, bool):
        return _count(table, find_usable(table, kept), int(labels))
    left_out = [*np.setdiff1d(np.arange(len(table.names)), kept), *table.unnamed]
    if labels is not None:
        names = [labels] if isinstance(labels, str) or not np.iterable(labels) else list(labels)
        if not names or not all(isinstance(name, str) for name in names):
            raise ValueError(
                "labels must be a count, a list of column names, or the name of a column of tags; "
                f"got {labels!r}"
            )
        columns = table.find(names, "named as a label")
    elif xml := xml or (isinstance(table, ArffTable) and find_xml(path)):
        columns = np.sort(table.find(_read_xml(Path(xml)), f"a label in {Path(xml).name}"))
    elif table.label_count is not None:
        columns = _count(table, np.arange(len(table.names)), table.label_count)
    elif len(table.names) == 1 and table.unit == "line":
        raise ValueError(f"the lines have no columns that can be told apart; {READ_FORMATS}")
    else:
        raise ValueError(
            "the file does not say which columns are labels. Give `labels` (--labels): a count "
            "such as 3 for the first three columns or -3 for the last three, a list of column "
            "names, or the name of one column of tags. Or name MULAN's file with `xml` (--xml), "
            "or a file of the labels with `label_file` (--label-file)"
        )
    if not len(columns := columns[~np.isin(columns, left_out)]):
        raise ValueError("all the labels are dropped, or have no name")
    return columns


def _parse_unnamed(name: str, cell: str) -> float:
    if cell:
        advice = f'name it, or give drop="{name}" (--drop "{name}")'
        raise ValueError(f"{quote(cell)} is in a column that has no name; {advice}")
    return 0


def _parse_nominal(finder: Finder, cell: str) -> float:
    if (code := finder.find(cell)) is None and fold(cell) not in MISSING:
        raise Doubt(f"new values, such as {quote(cell)}, are read as missing", math.nan)
    return math.nan if code is None else code


def read_columns(
    table: Table,
    kept: Any,
    known: tuple[Sequence[str], Mapping[str, Sequence[str]]] | None,
    others: Any = (),
    parser: Parser = float,
) -> tuple[Any, Sequence[str], Any]:
    """X, its names, and the `others` as `parser` reads them.

    The features are the rest of the `kept` columns, or those whose names and values are `known`.
    """
    parsers, unnamed = dict.fromkeys(map(int, others), parser), []
    if known:
        names, categories = known
        features = table.match(names, "feature", others)
        if both := table.get_names(features[np.isin(features, others)]):
            raise ValueError(f"column {quote(both[0])} is a feature, not a label")
        for column, name in zip(features, names, strict=True) if categories else ():
            if name in categories:
                if column in table.numeric:
                    raise ValueError(f"column {quote(name)} holds numbers, not nominal values")
                parsers[int(column)] = partial(_parse_nominal, Finder(categories[name]))
    else:
        features = table.spread(find_usable(table, kept[~np.isin(kept, others)]))
        names, unnamed = table.get_names(features), [c for c in table.unnamed if c in kept]
        parsers |= {column: partial(_parse_unnamed, table.names[column]) for column in unnamed}
    groups = [np.asarray(group, np.intp) for group in (features, others, unnamed)]
    X, values, _ = table.read(groups, parsers, not known)
    if X.shape[0] == 0:
        raise ValueError("there are no rows of data")
    for name, words in table.categories.items():
        advice = "; drop it (--drop) if it is an identifier or free text"
        if len(words) > _MAX_NOMINAL_VALUES:
            limit = f"the limit of {_MAX_NOMINAL_VALUES:,} values of a nominal feature"
            raise ValueError(f"column {quote(name)} is past {limit}{advice}")
        if len(words) >= X.shape[0] >= _MIN_ROWS_FOR_IDENTIFIER:
            table.warnings.append(
                f"column {quote(name)} has as many values as there are rows{advice}"
            )
    if sparse.issparse(X := X.astype(float, copy=False)):
        check_limit("cells", X.nnz)
        X.eliminate_zeros()
        X.sort_indices()
        # scikit-learn's trees take only 32-bit indices; the limits keep ours in that range.
        X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    if np.isinf(X.data if sparse.issparse(X) else X).any():
        rows, positions = (abs(X) == math.inf).nonzero()
        raise table.fault(rows[0], features[positions[0]], "the value is infinite or too large")
    return X, names, values
