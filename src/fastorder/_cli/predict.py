"""`fastorder predict`."""

import warnings
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import click
import numpy as np
import pyarrow as pa
from scipy import sparse

from .._utils.names import quote
from ..datasets._request import Request
from ._file_models import FOR_LABELS, FileModel
from ._options import (
    FILE,
    abstention_options,
    file_options,
    force_option,
    jobs_option,
    refuse_options,
    table_option,
    tag_separator_option,
)
from ._tables import (
    DIGITS,
    REAL,
    TEXT,
    WHOLE,
    add_identifiers,
    check_table,
    is_typed,
    write_numbers,
    write_table,
)

# The labels whose value is not 0, and those values.
Row = tuple[np.ndarray, np.ndarray]

_MANY_CELLS = 10**8


def _split_rows(blocks: Iterable[sparse.csr_array]) -> Iterator[Row]:
    for block in blocks:
        block.sort_indices()
        for start, stop in pairwise(block.indptr):
            yield block.indices[start:stop], block.data[start:stop]


def _keep_likeliest(rows: Iterable[Row], count: int, model: FileModel) -> Iterator[Row]:
    """Of equally likely labels, a parent comes before its child."""
    hierarchy = model.hierarchy
    depths = np.zeros(len(model.label_names)) if hierarchy is None else hierarchy.depths
    for labels, values in rows:
        best = np.lexsort((depths[labels], -values))[:count]
        yield labels[best], values[best]


def _list_tags(
    rows: Iterable[Row], names: list[str], separator: str | None, columns: list[str]
) -> Iterator[list[Any]]:
    """Each row's cells: lists, or with a `separator` text."""
    for labels, values in rows:
        cells: dict[str, Any] = {
            "tags": (names[label] for label in labels[values > 0]),
            "undecided": (names[label] for label in labels[values < 0]),
            "probabilities": (
                (f"{value:.{DIGITS}g}" for value in values) if separator else values.tolist()
            ),
        }
        yield [(separator.join if separator else list)(cells[column]) for column in columns]


def _choose_separator(given: str | None, model: FileModel) -> str:
    separator = (model.tag_separator or "|") if given is None else given
    if not separator:
        raise ValueError("the tag separator is empty")
    for name in model.label_names:
        if separator in name:
            raise ValueError(
                f"the label {quote(name)} contains {separator!r}; give another --tag-separator"
            )
    return separator


@click.command()
@click.argument("model", type=FILE)
@click.argument("data", type=FILE)
@click.option("--id", "identifier", metavar="COLUMN", help="Copy this column to the output.")
@click.option("--tags", is_flag=True, help="List the names of each row's labels in one column.")
@click.option(
    "--top", metavar="K", type=click.IntRange(1), help="List the K likeliest labels, best first."
)
@click.option("--proba", is_flag=True, help="Write each label's probability.")
@abstention_options
@tag_separator_option
@file_options
@table_option
@jobs_option
@force_option
def command(
    model: Path,
    data: Path,
    identifier: str | None,
    tags: bool,
    top: int | None,
    proba: bool,
    abstain: bool,
    cost: float | None,
    recall: float | None,
    tag_separator: str | None,
    out: Path | None,
    n_jobs: int,
    force: bool,
    **reading: Any,
) -> None:
    """Predict the labels of each row of a data file.

    A label is 1, 0, or -1 for an abstention. A model from `fit --ranks` gives ranks instead.

    Columns are matched with the model's features by name. Other columns are ignored.
    --tag-separator joins the tags of the output.
    """
    abstain = abstain or cost is not None or recall is not None
    if abstain and (top or proba):
        raise ValueError("--top and --proba take no --abstain, --cost or --recall")
    if tags and proba and not top:
        raise ValueError("give --tags or --proba, or --top K --proba for tags with probabilities")
    check_table(out, force, model, data)
    saved = FileModel(model, n_jobs)
    if saved.is_ranker:
        refuse_options(FOR_LABELS, "tags", "top", "proba", "abstain", "cost", "recall")
    is_joined = (tags or top) and not is_typed(out)
    separator = _choose_separator(tag_separator, saved) if is_joined else None
    if tag_separator is not None and not is_joined:
        warnings.warn("--tag-separator has no effect: no tags are joined", stacklevel=1)
    reading["text"] = saved.find_text_column(reading["text"])
    request = Request(**reading, like=saved.as_dataset(), identifier=identifier)
    try:
        dataset = request.read_features(data)
    except ValueError as error:
        if request.columns is not None or saved.columns is None:
            raise
        raise saved.hint_at_columns(error) from error

    X = saved.get_rows(dataset)
    if top or proba:
        blocks = saved.predict_marginals(X, sparse_output=bool(top))
    else:
        blocks = saved.predict(X, abstain, cost, recall)
    identifiers = dataset.identifiers
    header = [] if identifiers is None else [(str(identifier), identifiers.type)]
    if tags or top:
        rows = _keep_likeliest(_split_rows(blocks), top, saved) if top else _split_rows(blocks)
        names = ["tags", *["undecided"] * abstain, *["probabilities"] * proba]
        header += [(name, pa.list_(REAL if name == "probabilities" else TEXT)) for name in names]
        table = _list_tags(rows, saved.label_names, separator, names)
        write_table(out, header, add_identifiers(identifiers, table))
    else:
        n_cells = X.shape[0] * len(saved.label_names)
        if n_cells > _MANY_CELLS:
            warnings.warn(f"writing {n_cells:,} cells; --tags or --top is shorter", stacklevel=1)
        header += [(name, REAL if proba else WHOLE) for name in saved.label_names]
        write_numbers(out, header, identifiers, blocks)
