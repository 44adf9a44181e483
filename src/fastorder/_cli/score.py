"""`fastorder score`."""

import warnings
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np
from scipy import sparse

from .. import metrics
from .._hierarchy import Hierarchy
from .._labels import UNKNOWN
from .._utils.names import list_names
from ..datasets import Dataset
from ..datasets._request import Request
from ._file_models import FOR_LABELS, FileModel
from ._options import FILE, abstention_options, jobs_option, labelled_options, refuse_options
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


def _make_request(model: FileModel, reading: dict[str, Any]) -> Request:
    """What is not given is as in the training file."""
    if reading["labels"] is None and reading["xml"] is None:
        reading["labels"] = model.tag_column
    if reading["tag_separator"] is None:
        reading["tag_separator"] = model.tag_separator
    reading["text"] = model.find_text_column(reading["text"])
    reading |= {"ranks": model.is_ranker, "unranked": model.unranked}
    reading["keeps_new_tags"] = not model.is_ranker
    return Request(**reading, sparse_labels=True, like=model.as_dataset())


def _read(model: FileModel, path: Path, request: Request) -> Dataset:
    """The data, with the model's columns."""
    if not model.has_label_names:
        if not path.is_file():
            raise ValueError("a model without label names reads its data twice: give no pipe")
        Y = replace(request, like=None).read(path).Y
        if Y.shape[1] != len(model.label_names):
            raise ValueError(
                f"the model has {len(model.label_names)} labels without names, which are matched "
                f"by position, but {path} has {Y.shape[1]}"
            )
        return replace(request.read_features(path), Y=Y, label_names=model.label_names)
    try:
        return request.read(path)
    except ValueError as error:
        if request.columns is not None or model.columns is None:
            raise
        # The training file had no header. Taken for a row, one would have a bad or a new label.
        with suppress(ValueError, OSError):
            if path.is_file():
                data = replace(request, columns=model.columns).read(path)
                if not (data.Y[[0], len(model.label_names) :] == 1).sum():
                    return data
        raise model.hint_at_columns(error) from error


def _add_ancestors(Y: sparse.csr_array, hierarchy: Hierarchy) -> sparse.csr_array:
    from .._estimators.inputs import check_labels, imply_ancestors  # slow to import

    n_labels = hierarchy.ancestors.shape[0]
    known = check_labels(Y[:, :n_labels], unknown=True, to_learn=False)
    labels = imply_ancestors(known, hierarchy)
    labels.data = np.where(labels.data == UNKNOWN, np.nan, 1)
    return sparse.hstack([labels, Y[:, n_labels:]], "csr")


def _report_labels(Y: sparse.csr_array, predicted: sparse.csr_array, names: list[str]) -> str:
    """A cell that is unknown or abstained on becomes a 0 on both sides, which no figure counts."""
    from sklearn.metrics import classification_report  # slow to import

    tables = [((Y == 1) > (predicted == -1)), ((predicted == 1) > (Y != Y))]
    options: dict[str, Any] = {"target_names": names, "digits": 4, "zero_division": 0}
    if len(names) == 1:  # scikit-learn takes a single column for two classes
        columns = (table.toarray().ravel().astype(int) for table in tables)
        return classification_report(*columns, labels=[1], **options)
    return classification_report(*(table.astype(np.int32) for table in tables), **options)


@click.command()
@click.argument("model", type=FILE)
@click.argument("data", type=FILE)
@labelled_options
@click.option("--per-label", is_flag=True, help="Add each label's precision, recall and F1.")
@abstention_options
@jobs_option
def command(
    model: Path,
    data: Path,
    per_label: bool,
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
        refuse_options(FOR_LABELS, "per_label", "abstain", "cost", "recall")
    dataset = _read(saved, data, _make_request(saved, reading))
    new_tags = dataset.label_names[len(saved.label_names) :]
    if new_tags:
        message = f"the model lacks the labels {list_names(new_tags)}, which count as missed"
        warnings.warn(message, stacklevel=1)
    X = saved.get_rows(dataset)
    Y = dataset.Y if saved.hierarchy is None else _add_ancestors(dataset.Y, saved.hierarchy)
    abstain = abstain or cost is not None or recall is not None
    blocks, n_cells = [], 0
    for block in saved.predict(X, abstain, cost, recall):
        blocks.append(block if saved.is_ranker else block.astype("int8"))
        n_cells += block.nnz
        if n_cells > _MAX_STORED_CELLS:
            raise ValueError(
                f"past the limit of {_MAX_STORED_CELLS:,} cells that are predicted or abstained "
                "on; score fewer rows, or abstain by --cost"
            )
    predicted = sparse.vstack(blocks, "csr")
    predicted.resize(Y.shape)  # tags that the model lacks are missed
    scores: dict[str, Any] = _SCORES | (_ABSTENTIONS if abstain else {})
    if saved.is_ranker:
        scores, predicted = _RANK_SCORES, predicted.toarray()
    facts = {name: f"{score(Y, predicted):.4f}" for name, score in scores.items()}
    print_facts({"rows": X.shape[0], **facts})
    if per_label:
        click.echo("\n" + _report_labels(Y, predicted, dataset.label_names), nl=False)
