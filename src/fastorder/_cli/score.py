"""`fastorder score`."""

from functools import partial
from pathlib import Path
from typing import Any

import click
from scipy import sparse

from .. import metrics
from ..datasets import load, load_features
from ..datasets._load import Labels
from ._file_models import FileModel
from ._options import FILE, abstention_options, jobs_option, labels_option, reading_options
from ._streams import check_stdout, print_facts

_SCORES = {
    "F1": metrics.f_score,
    "micro F1": partial(metrics.f_score, average="micro"),
    "macro F1": partial(metrics.f_score, average="macro"),
    "precision": metrics.precision,
    "recall": metrics.recall,
    "Jaccard": metrics.jaccard,
    "Hamming accuracy": metrics.hamming_accuracy,
    "subset accuracy": metrics.subset_accuracy,
}
_ABSTENTIONS = {
    "abstained cells": metrics.abstained_cells,
    "abstained rows": metrics.abstained_rows,
}
_MAX_STORED_CELLS = 10**8


def _read(model: FileModel, path: Path, labels: Labels, **reading: Any) -> tuple[Any, Any]:
    """X and Y, with the model's columns."""
    if model.has_label_names:
        data = load(path, labels, **reading, sparse_labels=True, like=model.as_dataset())
        return data.X, data.Y
    Y = load(path, labels, **reading, sparse_labels=True).Y
    if Y.shape[1] != len(model.label_names):
        raise ValueError(
            f"the model has {len(model.label_names)} labels without names, which are matched by "
            f"position, but {path} has {Y.shape[1]}"
        )
    return load_features(path, model.feature_names, model.categories), Y


@click.command()
@click.argument("model", type=FILE)
@click.argument("data", type=FILE)
@labels_option
@reading_options
@abstention_options
@jobs_option
def command(
    model: Path,
    data: Path,
    labels: Labels,
    tag_separator: str | None,
    abstain: bool,
    cost: float | None,
    n_jobs: int,
    **reading: Any,
) -> None:
    """Score a saved model on a labelled data file.

    Features and labels are matched with the model's by name. With abstentions, the scores are those
    of the decided cells.
    """
    check_stdout()
    saved = FileModel(model, n_jobs)
    if labels is None and reading["xml"] is None:
        labels = saved.tag_column
    separator = saved.tag_separator if tag_separator is None else tag_separator
    X, Y = _read(saved, data, labels, tag_separator=separator, **reading)
    blocks, n_cells = [], 0
    for block in saved.predict(X, abstain, cost):
        blocks.append(block.astype("int8"))
        if (n_cells := n_cells + block.nnz) > _MAX_STORED_CELLS:
            raise ValueError(
                f"past the limit of {_MAX_STORED_CELLS:,} cells that are predicted or abstained "
                "on; score fewer rows, or abstain by --cost"
            )
    predicted = sparse.vstack(blocks, "csr")
    scores: dict[str, Any] = _SCORES | (_ABSTENTIONS if abstain or cost is not None else {})
    facts = {name: f"{score(Y, predicted):.4f}" for name, score in scores.items()}
    print_facts({"rows": X.shape[0], **facts})
