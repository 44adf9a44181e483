"""`fastorder predict`."""

import warnings
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import click
import numpy as np
from scipy import sparse

from .._utils.files import write_csv
from .._utils.names import quote
from ..datasets import load_column, load_features
from ._file_models import FileModel
from ._options import (
    FILE,
    abstention_options,
    check_output,
    force_option,
    jobs_option,
    reading_options,
)
from ._streams import check_stdout, open_output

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


def _tabulate(rows: Iterable[Row], n_labels: int) -> Iterator[list[Any]]:
    for labels, values in rows:
        cells = [0] * n_labels
        for label, cell in zip(labels.tolist(), _spell(values), strict=True):
            cells[label] = cell
        yield cells


def _keep_likeliest(rows: Iterable[Row], count: int) -> Iterator[Row]:
    for labels, values in rows:
        best = np.argsort(-values, kind="stable")[:count]
        yield labels[best], values[best]


def _list_tags(
    rows: Iterable[Row], names: list[str], separator: str, columns: list[str]
) -> Iterator[list[str]]:
    for labels, values in rows:
        cells = {
            "tags": (names[label] for label in labels[values > 0]),
            "undecided": (names[label] for label in labels[values < 0]),
            "probabilities": _spell(values),
        }
        yield [separator.join(cells[column]) for column in columns]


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
@click.option("--out", "-o", type=FILE, help="Write the CSV to this file instead.")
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
    drop: list[str],
    tag_separator: str | None,
    xml: Path | None,
    out: Path | None,
    n_jobs: int,
    force: bool,
) -> None:
    """Print the labels of each row of a data file, as CSV: 1, 0, or -1 for an abstention.

    Columns are matched with the model's features by name. Other columns are ignored, so --drop and
    --xml are never needed. --tag-separator joins the tags of the output.
    """
    abstain = abstain or cost is not None
    if abstain and (top or proba):
        raise ValueError("--top and --proba decide nothing, so they take no --abstain or --cost")
    if tags and proba and not top:
        raise ValueError("give --tags or --proba, or --top K --proba for tags with probabilities")
    if identifier is not None and data.exists() and not data.is_file():
        raise ValueError(f"--id reads the data twice, so {data} must be a file, not a pipe")
    if out:
        check_output(out, force, model, data, xml or data)
    else:
        check_stdout()
    saved = FileModel(model, n_jobs)
    if needed := [name for name in drop if name in saved.feature_names]:
        raise ValueError(f"cannot drop {quote(needed[0])}: it is a feature of the model")
    separator = _choose_separator(tag_separator, saved) if tags or top else None
    identifiers = [] if identifier is None else load_column(data, identifier)
    X = load_features(data, saved.feature_names, saved.categories)

    blocks = saved.predict_marginals(X) if top or proba else saved.predict(X, abstain, cost)
    rows = _keep_likeliest(_split_rows(blocks), top) if top else _split_rows(blocks)
    if separator:
        header = ["tags", *["undecided"] * abstain, *["probabilities"] * proba]
        table = _list_tags(rows, saved.label_names, separator, header)
    else:
        if (n_cells := X.shape[0] * len(saved.label_names)) > _MANY_CELLS:
            warnings.warn(f"writing {n_cells:,} cells; --tags or --top is shorter", stacklevel=1)
        header, table = saved.label_names, _tabulate(rows, len(saved.label_names))
    # An error of the model comes before any output.
    table = chain([header, next(table)], table)
    if identifier is not None:
        first = [identifier, *identifiers]
        table = ([cell, *cells] for cell, cells in zip(first, table, strict=True))
    with open_output(out) as stream:
        write_csv(stream, table)
