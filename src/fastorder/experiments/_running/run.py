"""`evaluate`: from its arguments to an experiment, and running the tasks that it still lacks."""

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias, TypeVar

import pandas as pd
from sklearn.base import BaseEstimator

from ..._utils.progress import progress
from ..._utils.threads import count_threads
from ...datasets._columns import Labels
from .catalogue import CHAINS, default_methods
from .data import Data
from .folder import Folder
from .growth import take_up
from .lock import lock
from .methods import run_task
from .models import Models
from .noise import list_rates
from .scores import SCORE_COLUMNS, score, tabulate, warn_unproven, write_scores
from .settings import PAPER, Settings
from .sources import gather
from .tasks import Scope
from .workers import run_here, run_on_cluster

_Path: TypeAlias = str | os.PathLike[str]
_Value = TypeVar("_Value")
# One value for all files, or a dict by data set.
_ByName: TypeAlias = _Value | Mapping[str, _Value]


def evaluate(
    data: Any,
    out: _Path | None = None,
    *,
    test: Any = None,
    labels: _ByName[Labels] = None,
    text: _ByName[str | None] = None,
    groups: _ByName[str | None] = None,
    drop: _ByName[str | Sequence[str]] = (),
    columns: _ByName[Sequence[str] | None] = None,
    encoding: _ByName[str | None] = None,
    tag_separator: _ByName[str | None] = None,
    xml: _ByName[_Path | None] = None,
    missing: _ByName[str] = "error",
    label_file: _Path | Sequence[_Path] | None = None,
    methods: Iterable[str] | None = None,
    estimators: Mapping[str, BaseEstimator] | None = None,
    learner: str | BaseEstimator = "forest",
    learner_params: Mapping[str, Any] | None = None,
    per: str = "pair",
    noise: Any = Settings.noise,
    folds: int | None = None,
    repeats: int = Settings.repeats,
    rule: str | None = None,
    recall: float | None = None,
    seed: int | None = None,
    paper: bool = False,
    time_limit: float | None = Settings.time_limit,
    n_jobs: int | None = -1,
    scheduler: Any = None,
    verbose: bool | None = None,
) -> pd.DataFrame:
    """Cross-validate methods under label noise, all on the same folds and the same flips.

    Training labels are flipped or hidden at random, and test labels stay clean.

    Parameters
    ----------
    data : path, name, Dataset, (X, Y), list of paths and names, or dict
        One data set or several, each with at least two labels. A name is one of
        `fastorder.datasets.fetch`, unless a file has it. A dict names its data sets, and a
        file is otherwise named without its suffix. X is an array, a sparse matrix, a data frame
        or a list of texts. Y is a table, or has a list of tag names for each row. NaN in Y is an
        unknown cell, which is neither learnt from nor scored.
    out : path, optional
        A new or empty folder, in which each task is stored as it ends. The same call resumes it,
        and a call with more methods, data sets or noise levels runs only what is missing.
        ``fastorder report`` reads it. By default nothing is kept.
    test : as `data`, optional
        A fixed test set for each data set, in place of the folds. A file is read with the
        columns, nominal codes and tags of its training file.
    labels, text, groups, drop, columns, encoding, tag_separator, xml, missing : optional
        How to read the files, as in `fastorder.datasets.load`. Each is one value for all files,
        or a dict by data set. The rows of a group stay in one fold. Arrays get their groups from a
        `Dataset`.
    label_file : path or list of paths, optional
        If the labels have files of their own: one for each file in `data`, and then one for each
        in `test`.
    methods : list of str, optional
        By default the eight variants ("PR-H", "PR-H-2", "PR-S", "PR-S-2", and the same for "PA"),
        "BR", "CLR", "CLR-original" and, where the learner and the labels allow, "CC" and "ECC".
        On request also "BR-tuned", whose threshold is chosen for F1 on the training rows, and
        "corrected", which is ``OrderClassifier(noise="auto", rule="f1")``. "corrected-missing"
        has ``noise=(0, "auto")`` instead, "corrected-both" ``noise=("auto", "auto")``, and
        "corrected-macro" ``rule="macro-f1"``. May be empty if there are `estimators`.
    estimators : dict of str to estimator, optional
        Further methods by name: scikit-learn estimators that fit and predict `(n, K)` labels.
        Each is cloned for every fold, and a `random_state` of None becomes `seed`. One that has
        `predict_partial` or `predict_orders` is scored on its abstentions or orders too.
    learner : str or classifier
        The learner of `methods`: the `estimator` of `fastorder.OrderClassifier`.
    learner_params : dict, optional
        Its `estimator_params`.
    per : {"pair", "label"}
        Whether it fits a model for each pair of labels, or for each label.
    noise : list
        The noise levels. Each is the probability of flipping a label, or a pair: that of turning
        a 0 into 1, and that of turning a 1 into 0. A third number is that of hiding a cell.
    folds : int, default 5
    repeats : int
        Each repeat draws new folds and new noise. Folds x repeats x levels is at most 10,000.
    rule : {"consistent", "paper", "f1", "macro-f1"}, default "consistent"
        How the variants get the labels that are scored, as in `fastorder.OrderClassifier`.
    recall : float, optional
        The "corrected" methods then abstain too, by ``predict_partial(recall=recall)``.
    seed : int, default 0
        Of the folds, the noise and the models.
    paper : bool
        Use the authors' seed 6, their rule, and their five folds in every repeat.
    time_limit : float or None
        Seconds for the search of one order.
    n_jobs : int or None
        Local processes; -1 is one per core.
    scheduler : address, Dask cluster or distributed.Client, optional
        Run on this cluster, whose scheduler and workers need fastorder.
    verbose : bool, optional
        Whether to show progress; by default, only on a terminal.

    Returns
    -------
    pandas.DataFrame
        One row for each `dataset`, `method`, `noise`, `repeat` and `fold` of this call, and one
        column per metric, with NaN where a method does not have it. If any noise level has several
        numbers, that column is text such as "0.0:0.3".

    Examples
    --------
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> X, Y = [[0], [1], [2]] * 10, [[1, 0, 0], [1, 1, 0], [0, 0, 1]] * 10
    >>> mine = {"1-NN": KNeighborsClassifier(1)}
    >>> scores = evaluate((X, Y), methods=["PR-H"], estimators=mine, noise=[0], repeats=1, n_jobs=1)
    >>> scores.groupby("method")["f1"].mean().to_dict()
    {'1-NN': 1.0, 'PR-H': 1.0}
    """
    n_jobs = count_threads(n_jobs)
    models = Models(learner, learner_params, {} if estimators is None else estimators, per)
    recorded = models.as_settings()
    is_default = methods is None
    if methods is None:
        methods = default_methods(with_chains=not recorded["one_model"])
    defaults: dict[str, Any] = (PAPER if paper else {}) | ({} if test is None else {"folds": 1})
    given: dict[str, Any] = {"folds": folds, "rule": rule, "seed": seed}
    settings = Settings(
        (methods,) if isinstance(methods, str) else tuple(methods),
        noise,
        repeats=repeats,
        recall=recall,
        paper=bool(paper),
        time_limit=time_limit,
        fixed_test=test is not None,
        **defaults | {name: value for name, value in given.items() if value is not None},
        **recorded,
    )
    reading = {
        "labels": labels,
        "text": text,
        "groups": groups,
        "drop": drop,
        "columns": columns,
        "encoding": encoding,
        "tag_separator": tag_separator,
        "xml": xml,
        "missing": missing,
    }
    datasets = gather(data, test, label_file, reading, settings)
    if _has_unknown(datasets, settings) and set(CHAINS) & set(settings.methods):
        if not is_default:
            raise ValueError("CC and ECC cannot learn from unknown or hidden cells: leave them out")
        settings = replace(settings, methods=default_methods(with_chains=False))
    with ExitStack() as stack:
        path = Path(stack.enter_context(TemporaryDirectory()) if out is None else out)
        stack.enter_context(lock(path))
        folder = take_up(path, settings, models, datasets)
        scope = settings.scope(datasets)
        visible = sys.stderr.isatty() if verbose is None else bool(verbose)
        _run_missing(folder, scope, models, datasets, n_jobs, scheduler, visible)
        scores = score(folder, settings.rule, visible=visible)
        write_scores(folder, scores)
    scores = {cell: scores[cell] for cell in scope.cells()}
    warn_unproven(scores)
    header, rows = tabulate(folder, scores)
    return pd.DataFrame(rows, columns=header).astype(dict.fromkeys(SCORE_COLUMNS, float))


def _has_unknown(data: Mapping[str, Data], settings: Settings) -> bool:
    is_hiding = any(list_rates(level)[2] for level in settings.noise)
    return is_hiding or any(dataset.has_unknown for dataset in data.values())


def _run_missing(
    folder: Folder,
    scope: Scope,
    models: Models,
    data: Mapping[str, Data],
    n_jobs: int,
    scheduler: Any,
    visible: bool,
) -> None:
    runs = {
        task: partial(run_task, folder.settings, models, methods=methods)
        for task, methods in folder.missing(scope).items()
    }
    if not runs:
        return
    if scheduler is None:
        results = run_here(runs, data, n_jobs)
    else:
        results = run_on_cluster(runs, data, scheduler)
    with progress("Running", len(runs), "task", visible) as advance, closing(results):
        for task, predictions, versions in results:
            folder.record_versions(versions)
            folder.write(task, predictions)
            advance(1)
