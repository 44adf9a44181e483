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
from ..datasets._request import Request
from ._hierarchy_files import Parents, read_hierarchy

_SHOWN = 3


def read_training(
    path: Path, request: Request, learner: object, hierarchy_file: Path | None
) -> tuple[Dataset, Parents | None]:
    """The data, and the hierarchy of its labels."""
    data = request.read(path)
    hierarchy = None
    if hierarchy_file is not None:
        hierarchy = read_hierarchy(hierarchy_file, request.encoding, data.label_names)
        if isinstance(request.labels, str):
            data = _add_implied_tags(data, hierarchy)
    if learner == "precomputed" and not request.ranks:
        _show_pairing(data)
    return data, hierarchy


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
