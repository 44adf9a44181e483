"""From stored predictions to scores, under the names that the paper's authors use."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm.auto import tqdm

from ... import metrics
from ..._solver import TimeLimitWarning
from ..._utils.files import atomic_write, write_csv
from ..._utils.warn import warn_caller
from ..._variants import VARIANTS
from ...metrics._orders import score_tally
from .data import with_nan
from .folder import Folder
from .noise import spell_level
from .tasks import Cell, Task


def _safe_recall(truth: NDArray[Any], labels: NDArray[np.int8]) -> float:
    """The share of a row's true labels that are not given as 0, over the rows that have any."""
    is_true = truth == 1
    kept, totals = (is_true & (labels != 0)).sum(axis=1), is_true.sum(axis=1)
    return float(np.mean(kept[totals > 0] / totals[totals > 0])) if totals.any() else 1.0


LABEL_METRICS: dict[str, Callable[..., float]] = {
    "afrd": metrics.afrd,
    "example_precision": metrics.precision,
    "example_recall": metrics.recall,
    "f1": metrics.f_score,
    "hamming_accuracy": metrics.hamming_accuracy,
    "jaccard": metrics.jaccard,
    "macro_f1": partial(metrics.f_score, average="macro"),
    "macro_precision": partial(metrics.precision, average="macro"),
    "macro_recall": partial(metrics.recall, average="macro"),
    "mfrd": metrics.mfrd,
    "micro_f1": partial(metrics.f_score, average="micro"),
    "micro_precision": partial(metrics.precision, average="micro"),
    "micro_recall": partial(metrics.recall, average="micro"),
    "subset0_1": metrics.subset_accuracy,
}
ABSTENTION_METRICS: dict[str, Callable[..., float]] = {
    "aabs": metrics.abstained_cells,
    "abs": metrics.abstained_rows,
    "arec": metrics.safe_cells,
    "rec": metrics.safe_rows,
    "safe_recall": _safe_recall,
    **{f"{name}_pa": metric for name, metric in LABEL_METRICS.items()},
}
# What the authors publish, in their order.
METRICS = (
    *LABEL_METRICS,
    *("aabs", "abs", "arec", "f1_pa", "hamming_accuracy_pa", "rec", "subset0_1_pa"),
)
ORDER_METRICS = ("order_hamming_accuracy", "order_subset_accuracy", "order_f1", "order_jaccard")
SCORE_COLUMNS = (*METRICS, "unproven", *ORDER_METRICS, "safe_recall")
LOWER_IS_BETTER = ("afrd", "mfrd", "aabs", "abs", "unproven")


# For each cell and metric, one value per repeat and fold.
Scores = dict[Cell, dict[str, NDArray[np.float64]]]


def score(
    folder: Folder, rule: str, names: Collection[str] = SCORE_COLUMNS, visible: bool = False
) -> Scores:
    """The scores of every cell whose folds are all stored, in the metrics that they all have."""
    settings = folder.settings
    cells = folder.scope.cells()
    scores: Scores = {}
    for cell in tqdm(cells, desc="Scoring", leave=False, delay=1) if visible else cells:
        tasks = [
            settings.task(cell.dataset, cell.noise, repeat, fold, cell.method)
            for repeat, fold in settings.runs()
        ]
        by_task = {task: _score_fold(folder, task, cell.method, rule, names) for task in set(tasks)}
        folds = [by_task[task] for task in tasks]
        finished = [fold for fold in folds if fold is not None]
        if len(finished) == len(folds):
            shared = set(finished[0]).intersection(*finished)
            scores[cell] = {name: np.array([fold[name] for fold in finished]) for name in shared}
    return scores


def warn_unproven(scores: Scores) -> None:
    unproven = sum(cell["unproven"].sum() for cell in scores.values() if "unproven" in cell)
    if unproven:
        warn_caller(
            f"{unproven} orders were not proven optimal within the time limit; "
            "the column 'unproven' of scores.csv says where",
            TimeLimitWarning,
        )


def tabulate(folder: Folder, scores: Scores) -> tuple[list[str], list[tuple[Any, ...]]]:
    """The header, and one row per fold, with None for a metric that a method does not have."""
    rows = [
        (*key, *run, *(values[name][i] if name in values else None for name in SCORE_COLUMNS))
        for key, values in _by_written_key(scores)
        for i, run in enumerate(folder.settings.runs())
    ]
    return [*Cell._fields, "repeat", "fold", *SCORE_COLUMNS], rows


def write_scores(folder: Folder, scores: Scores) -> None:
    """Write scores.csv, with a row per fold, and summary.csv, with a row per mean."""
    header, rows = tabulate(folder, scores)
    with atomic_write(folder.path / "scores.csv", "w") as stream:
        write_csv(stream, [header, *rows])
    on_request = () if folder.settings.recall is None else ("safe_recall",)
    rows = [
        (*key, name, f"{values[name].mean():.4f}", f"{values[name].std():.4f}")
        for key, values in _by_written_key(scores)
        for name in (*METRICS, *ORDER_METRICS, *on_request)
        if name in values
    ]
    with atomic_write(folder.path / "summary.csv", "w") as stream:
        write_csv(stream, [(*Cell._fields, "metric", "mean", "std"), *rows])


def _by_written_key(scores: Scores) -> list[tuple[tuple[Any, ...], dict[str, Any]]]:
    """A column has one type: if any noise level has several rates, they are all text."""
    as_text = any(isinstance(cell.noise, tuple) for cell in scores)
    return [
        ((dataset, method, spell_level(noise) if as_text else noise), values)
        for (dataset, method, noise), values in scores.items()
    ]


def _score_fold(
    folder: Folder, task: Task, method: str, rule: str, names: Collection[str]
) -> dict[str, float] | None:
    labels, *more = (rule, "abstain", "proven") if method in VARIANTS else ("",)
    arrays = folder.read(task, method, labels, *more)
    if arrays is None:
        return None
    truth = with_nan(arrays["truth"])
    scores = {}
    if "pairs" in arrays and arrays["pairs"].any():
        scores = score_tally(arrays["pairs"])
    if "proven" in arrays:
        scores["unproven"] = int(np.count_nonzero(~arrays["proven"]))
    for group, part in (LABEL_METRICS, labels), (ABSTENTION_METRICS, "abstain"):
        if part in arrays:
            scores |= {name: group[name](truth, arrays[part]) for name in group if name in names}
    return scores
