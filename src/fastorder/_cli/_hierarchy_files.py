"""Reading the file of `--hierarchy`."""

from pathlib import Path

from .._utils.names import quote
from ..datasets._formats import read_table
from ..datasets._table import Table
from ..datasets._text import blame
from ..datasets._words import Finder, fold

Parents = dict[str, list[str]]


def read_hierarchy(path: Path, encoding: str | None, label_names: list[str]) -> Parents:
    """Each child's parents. Names are matched as those of columns, and spelled as the labels."""
    with blame(path):
        edges = _read_edges(read_table(path, encoding, is_ragged=True))
        if not edges:
            raise ValueError("no row has a parent")
    labels = Finder(label_names)
    other_names: dict[str, str] = {}

    def spell(name: str) -> str:
        label = labels.find(name)
        return other_names.setdefault(fold(name), name) if label is None else label_names[label]

    parents: Parents = {}
    for child, parent in edges:
        if not child:
            raise ValueError(f"{path}: the parent {quote(parent)} has no child beside it")
        parents.setdefault(spell(child), []).append(spell(parent))
    return parents


def _read_edges(table: Table) -> list[tuple[str, str]]:
    """Pairs of a child and a parent. A row without a parent names a root, and is left out."""
    header = Finder(table.names)
    child_column, parent_column = header.find("child"), header.find("parent")
    edges = []
    if child_column is None or parent_column is None:
        # Without a header, the names of the columns are the first row.
        others = range(2, len(table.names))
        is_wider = any(
            column not in table.unnamed or any(table.read_texts(column)) for column in others
        )
        if len(table.names) < 2 or is_wider:
            raise ValueError("it must have the two columns child and parent")
        child_column, parent_column = 0, 1
        if parent_column not in table.unnamed:
            edges.append((table.names[0], table.names[1]))
    children = table.read_texts(child_column)
    if parent_column in table.lists:
        lists = table.read_cells(parent_column).to_pylist()
        for child, parents in zip(children, lists, strict=True):
            edges += [(child, str(parent)) for parent in parents or () if parent is not None]
    else:
        edges += zip(children, table.read_texts(parent_column), strict=True)
    return [(child, parent) for child, parent in edges if parent]
