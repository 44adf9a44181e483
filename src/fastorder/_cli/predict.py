"""`fastorder predict`."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import click
import numpy as np
import pyarrow as pa
from scipy import sparse

from .._utils.names import quote
from ..datasets import load_features
from ..datasets._text import hold_pipe
from ._file_models import FOR_LABELS, FileModel
from ._options import (
    FILE,
    abstention_options,
    force_option,
    jobs_option,
    reading_options,
    refuse_options,
    table_option,
)
from ._tables import REAL, TEXT, WHOLE, check_table, is_typed, read_identifiers, write_table

# The labels whose value is not 0, and those values.
Row = tuple[np.ndarray, np.ndarray]

_MANY_CELLS = 10**8


def _split_rows(blocks: Iterable[sparse.csr_array]) -> Iterator[Row]:
    for block in blocks:
        block.sort_indices()
        for start, stop in pairwise(block.indptr):
            yield block.indices[start:stop], block.data[start:stop]


def _spell(values: np.ndarray) -> list[Any]:
    """Whole numbers as they are, and probabilities without the noise of their last digits."""
    return values.tolist() if values.dtype.kind == "i" else [f"{v:.10g}" for v in values]


def _tabulate(
    rows: Iterable[Row], n_labels: int, spell: Callable[[Any], Any]
) -> Iterator[list[Any]]:
    for labels, values in rows:
        cells = [0] * n_labels
        for label, cell in zip(labels.tolist(), spell(values), strict=True):
            cells[label] = cell
        yield cells


def _keep_likeliest(rows: Iterable[Row], count: int) -> Iterator[Row]:
    for labels, values in rows:
        best = np.argsort(-values, kind="stable")[:count]
        yield labels[best], values[best]


def _list_tags(
    rows: Iterable[Row], names: list[str], separator: str | None, columns: list[str]
) -> Iterator[list[Any]]:
    """Each row's cells: lists, or with a `separator` text."""
    for labels, values in rows:
        cells: dict[str, Any] = {
            "tags": (names[label] for label in labels[values > 0]),
            "undecided": (names[label] for label in labels[values < 0]),
            "probabilities": _spell(values) if separator else values.tolist(),
        }
        yield [(separator.join if separator else list)(cells[column]) for column in columns]


def _choose_separator(given: str | None, model: FileModel) -> str:
    if not (separator := model.tag_separator or "|" if given is None else given):
        raise ValueError("the tag separator is empty")
    if clash := next((name for name in model.label_names if separator in name), None):
        raise ValueError(
            f"the label {quote(clash)} contains {separator!r}; give another --tag-separator"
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
@reading_options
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
    drop: list[str],
    tag_separator: str | None,
    xml: Path | None,
    out: Path | None,
    n_jobs: int,
    force: bool,
) -> None:
    """Predict the labels of each row of a data file.

    A label is 1, 0, or -1 for an abstention. A model from `fit --ranks` gives ranks instead.

    Columns are matched with the model's features by name. Other columns are ignored, so --drop is
    never needed, and --xml has no effect. --tag-separator joins the tags of the output.
    """
    abstain = abstain or cost is not None or recall is not None
    if abstain and (top or proba):
        raise ValueError("--top and --proba take no --abstain, --cost or --recall")
    if tags and proba and not top:
        raise ValueError("give --tags or --proba, or --top K --proba for tags with probabilities")
    if xml:
        warnings.warn("--xml has no effect: the model knows its columns by name", stacklevel=1)
    check_table(out, force, model, data, xml)
    saved = FileModel(model, n_jobs)
    if saved.is_ranker:
        refuse_options(FOR_LABELS, "tags", "top", "proba", "abstain", "cost", "recall")
    if needed := [name for name in drop if name in saved.feature_names]:
        raise ValueError(f"cannot drop {quote(needed[0])}: it is a feature of the model")
    is_joined = (tags or top) and not is_typed(out)
    separator = _choose_separator(tag_separator, saved) if is_joined else None
    if tag_separator is not None and not is_joined:
        warnings.warn("--tag-separator has no effect: no tags are joined", stacklevel=1)
    with hold_pipe(data):
        kind, identifiers = (None, []) if identifier is None else read_identifiers(data, identifier)
        X = load_features(data, saved.feature_names, saved.categories)

    blocks = saved.predict_marginals(X) if top or proba else saved.predict(X, abstain, cost, recall)
    rows = _keep_likeliest(_split_rows(blocks), top) if top else _split_rows(blocks)
    if tags or top:
        names = ["tags", *["undecided"] * abstain, *["probabilities"] * proba]
        header = [(name, pa.list_(REAL if name == "probabilities" else TEXT)) for name in names]
        table = _list_tags(rows, saved.label_names, separator, names)
    else:
        if (n_cells := X.shape[0] * len(saved.label_names)) > _MANY_CELLS:
            warnings.warn(f"writing {n_cells:,} cells; --tags or --top is shorter", stacklevel=1)
        header = [(name, REAL if proba else WHOLE) for name in saved.label_names]
        spell: Any = np.ndarray.tolist if is_typed(out) else _spell
        table = _tabulate(rows, len(header), spell)
    if identifier is not None:
        header = [(identifier, kind), *header]
        table = ([cell, *cells] for cell, cells in zip(identifiers, table, strict=True))
    write_table(out, header, table)
