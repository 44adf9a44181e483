"""From stored predictions to scores, under the names that the paper's authors use."""

import warnings
from collections.abc import Callable, Collection, Iterator
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from .. import metrics
from .._solver import TimeLimitWarning
from .._utils.files import atomic_write, write_csv
from .._variants import VARIANTS
from ._folder import Folder
from ._protocol import Task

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
    **{f"{name}_pa": metric for name, metric in LABEL_METRICS.items()},
}
# What the authors publish, in their order.
METRICS = (
    *LABEL_METRICS,
    *("aabs", "abs", "arec", "f1_pa", "hamming_accuracy_pa", "rec", "subset0_1_pa"),
)
LOWER_IS_BETTER = ("afrd", "mfrd")


class Cell(NamedTuple):
    """What one mean is taken over the folds of."""

    dataset: str
    method: str
    noise: float


# For each cell and metric, one value per repeat and fold.
Scores = dict[Cell, dict[str, NDArray[np.float64]]]


def score(folder: Folder, rule: str, names: Collection[str] = METRICS) -> Scores:
    """The scores of every cell whose folds are all stored. Variants also get "unproven"."""
    settings = folder.settings
    cells = [Cell(*cell) for cell in product(folder.datasets, settings.methods, settings.noise)]
    scores: Scores = {}
    for cell in tqdm(cells, desc="scoring", disable=None, leave=False, delay=1):
        tasks = [
            settings.task(cell.dataset, cell.noise, repeat, fold, cell.method)
            for repeat, fold in _runs(folder)
        ]
        if all(folder.file(task).exists() for task in tasks):
            folds = {t: _score_fold(folder, t, cell.method, rule, names) for t in set(tasks)}
            scores[cell] = {
                name: np.array([folds[task][name] for task in tasks]) for name in folds[tasks[0]]
            }
    return scores


def warn_unproven(scores: Scores) -> None:
    if unproven := sum(cell["unproven"].sum() for cell in scores.values() if "unproven" in cell):
        warnings.warn(
            f"{unproven} orders were not proven optimal within the time limit; "
            "the column 'unproven' of scores.csv says where",
            TimeLimitWarning,
            stacklevel=3,
        )


def write_scores(folder: Folder, scores: Scores) -> None:
    """Write scores.csv, with a row per fold, and summary.csv, with a row per mean."""
    columns = (*METRICS, "unproven")
    with atomic_write(folder.path / "scores.csv", "w") as stream:
        write_csv(stream, [(*Cell._fields, "repeat", "fold", *columns)])
        write_csv(
            stream,
            (
                (*cell, *run, *(values[name][i] if name in values else "" for name in columns))
                for cell, values in scores.items()
                for i, run in enumerate(_runs(folder))
            ),
        )
    with atomic_write(folder.path / "summary.csv", "w") as stream:
        write_csv(stream, [(*Cell._fields, "metric", "mean", "std")])
        write_csv(
            stream,
            (
                (*cell, name, f"{values[name].mean():.4f}", f"{values[name].std():.4f}")
                for cell, values in scores.items()
                for name in METRICS
                if name in values
            ),
        )


def _runs(folder: Folder) -> Iterator[tuple[int, int]]:
    return product(range(folder.settings.repeats), range(folder.settings.folds))


def _score_fold(
    folder: Folder, task: Task, method: str, rule: str, names: Collection[str]
) -> dict[str, float]:
    scores: dict[str, float] = {}
    if method in VARIANTS:
        truth, labels, partial_labels, proven = folder.read(
            task, "truth", *(f"{method}.{part}" for part in (rule, "abstain", "proven"))
        )
        scores["unproven"] = int(np.count_nonzero(~proven))
        groups = [(LABEL_METRICS, labels), (ABSTENTION_METRICS, partial_labels)]
    else:
        truth, labels = folder.read(task, "truth", method)
        groups = [(LABEL_METRICS, labels)]
    for group, predicted in groups:
        scores |= {name: group[name](truth, predicted) for name in group if name in names}
    return scores
