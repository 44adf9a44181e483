"""`fastorder score`."""

from functools import partial
from pathlib import Path
from typing import Any

import click
from scipy import sparse

from .. import metrics
from ..datasets import load_features
from ..datasets._request import Request
from ..datasets._text import hold_pipe
from ._file_models import FOR_LABELS, FileModel
from ._options import FILE, abstention_options, data_options, jobs_option, refuse_options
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
_RANK_SCORES = {"tau_x": metrics.tau_x, "Kendall tau": metrics.kendall_tau}
_MAX_STORED_CELLS = 10**8


def _read(model: FileModel, path: Path, reading: dict[str, Any]) -> tuple[Any, Any]:
    """X and Y, with the model's columns."""
    if reading["labels"] is None and reading["xml"] is None:
        reading["labels"] = model.tag_column
    if reading["tag_separator"] is None:
        reading["tag_separator"] = model.tag_separator
    like = model.as_dataset() if model.has_label_names else None
    reading |= {"ranks": model.is_ranker, "unranked": model.unranked}
    data = Request(**reading, sparse_labels=True, like=like).read(path)
    if like:
        return data.X, data.Y
    if (Y := data.Y).shape[1] != len(model.label_names):
        raise ValueError(
            f"the model has {len(model.label_names)} labels without names, which are matched by "
            f"position, but {path} has {Y.shape[1]}"
        )
    return load_features(path, model.feature_names, model.categories), Y


@click.command()
@click.argument("model", type=FILE)
@click.argument("data", type=FILE)
@data_options
@abstention_options
@jobs_option
def command(
    model: Path,
    data: Path,
    abstain: bool,
    cost: float | None,
    recall: float | None,
    n_jobs: int,
    **reading: Any,
) -> None:
    """Score a saved model on a labelled data file.

    Features and labels are matched with the model's by name. Cells that are abstained on, or
    unknown, are left out. A model from `fit --ranks` is scored on rank columns.
    """
    check_stdout()
    saved = FileModel(model, n_jobs)
    if saved.is_ranker:
        refuse_options(FOR_LABELS, "abstain", "cost", "recall")
    with hold_pipe(data):
        X, Y = _read(saved, data, reading)
    abstain = abstain or cost is not None or recall is not None
    blocks, n_cells = [], 0
    for block in saved.predict(X, abstain, cost, recall):
        blocks.append(block if saved.is_ranker else block.astype("int8"))
        if (n_cells := n_cells + block.nnz) > _MAX_STORED_CELLS:
            raise ValueError(
                f"past the limit of {_MAX_STORED_CELLS:,} cells that are predicted or abstained "
                "on; score fewer rows, or abstain by --cost"
            )
    predicted = sparse.vstack(blocks, "csr")
    scores: dict[str, Any] = _SCORES | (_ABSTENTIONS if abstain else {})
    if saved.is_ranker:
        scores, predicted = _RANK_SCORES, predicted.toarray()
    facts = {name: f"{score(Y, predicted):.4f}" for name, score in scores.items()}
    print_facts({"rows": X.shape[0], **facts})
