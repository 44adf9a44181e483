"""From a data file to the arguments of a fit, for `fit` and `audit`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import numpy as np
from scipy import sparse

from .._estimators.inputs import check_labels
from .._hierarchy import list_implied_tags
from .._learners.scores.pairing import pair_scores
from .._texts import TextRows
from .._utils.names import quote
from .._utils.tables import NamedTable
from ..datasets import Dataset
from ..datasets._formats import read_cells
from ..datasets._request import Request

Parents = dict[str, list[str]]

_SHOWN = 3


def read_hierarchy(path: Path | None, encoding: str | None) -> Parents | None:
    """A table of child and parent. Without a header, it has only these two columns."""
    if path is None:
        return None
    names, columns, _ = read_cells(path, encoding)
    cells = [column.to_pylist() for column in columns]
    header = [name.strip().lower() for name in names]
    if "child" in header and "parent" in header:
        edges = list(zip(cells[header.index("child")], cells[header.index("parent")], strict=True))
    elif len(names) == 2:
        first_parent = "" if names[1] == "Unnamed: 1" else names[1]
        edges = [(names[0], first_parent), *zip(*cells, strict=True)]
    else:
        raise ValueError(f"{path} must have the two columns child and parent")
    parents: Parents = {}
    for child, parent in edges:
        if parent in (None, ""):
            continue  # a root
        if child in (None, ""):
            raise ValueError(f"{path}: the parent {quote(str(parent))} has no child beside it")
        parents.setdefault(str(child), []).extend(
            map(str, parent if isinstance(parent, list) else [parent])
        )
    return parents


def read_training(path: Path, request: Request, learner: Any, hierarchy: Parents | None) -> Dataset:
    data = request.read(path)
    if hierarchy is not None and isinstance(request.labels, str):
        data = _add_implied_tags(data, hierarchy)
    if learner == "precomputed" and not request.ranks:
        _show_pairing(data)
    return data


def name_tables(data: Dataset, request: Request) -> tuple[Any, Any]:
    """X and Y, with the names of their columns."""
    X: Any = NamedTable(data.X, data.feature_names)
    if data.texts is not None:
        X = TextRows(data.texts, X, request.text)
    return X, data.Y if request.ranks else NamedTable(data.Y, data.label_names)


def remember_file(model: Any, data: Dataset, request: Request) -> None:
    """Give a fitted model what `FileModel` reads."""
    model.label_names_in_ = np.array(data.label_names, object)
    model.metadata_ = {"categories": data.categories}
    if isinstance(request.labels, str) and not request.ranks:
        model.metadata_["tags"] = {"column": request.labels, "separator": request.tag_separator}
    if request.unranked == "last":
        model.metadata_["unranked"] = "last"
    if request.columns is not None:
        model.metadata_["columns"] = request.columns


def _add_implied_tags(data: Dataset, hierarchy: Parents) -> Dataset:
    """An ancestor that no row names is a label too."""
    added = sorted(list_implied_tags(hierarchy, data.label_names) - set(data.label_names))
    if not added:
        return data
    names = data.label_names + added
    order = sorted(range(len(names)), key=names.__getitem__)
    # The fit gives an ancestor to the rows of its tags. Where those are unknown, so is it.
    is_unknown = (data.Y != data.Y).sum(axis=1) == data.Y.shape[1]
    empty = sparse.csr_array(np.where(is_unknown, np.nan, 0)[:, None])
    Y = sparse.hstack([data.Y, *[empty] * len(added)], "csr")[:, order]
    return replace(data, Y=Y, label_names=sorted(names))


def _show_pairing(data: Dataset) -> None:
    """Print how the fit will pair the columns of scores with the labels."""
    if data.categories:
        name = quote(next(iter(data.categories)))
        raise ValueError(f"column {name} holds text, not scores; drop it (--drop)")
    features, labels = data.feature_names, data.label_names
    columns = pair_scores(data.X, check_labels(data.Y, unknown=True), features, labels)
    pairs = zip(columns[:_SHOWN], labels, strict=False)
    shown = ", ".join(f"{quote(features[column])} for {quote(label)}" for column, label in pairs)
    rest = " and so on" if len(labels) > _SHOWN else ""
    click.echo(f"Scores: {shown}{rest}", err=True)
