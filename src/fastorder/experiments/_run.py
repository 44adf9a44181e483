"""Running the tasks that an experiment still lacks, here or on a Dask cluster."""

import logging
import os
import warnings
from collections.abc import Generator, Iterable, Mapping
from concurrent.futures import BrokenExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed
from tqdm import tqdm

from .._utils.extras import import_extra
from .._utils.threads import count_threads
from .._variants import check_option, check_pair_limit
from ..datasets import Dataset, load
from ._folder import Folder, Predictions, installed_versions
from ._methods import run_task
from ._protocol import Settings, Task
from ._scores import Scores, score, warn_unproven, write_scores

_CONNECT_SECONDS = 10

_Result = tuple[Task, Predictions, dict[str, str]]
_Results = Generator[_Result, None, None]


def load_datasets(
    paths: Iterable[Path], labels: Any, labels_for: Mapping[str, Any]
) -> dict[str, Dataset]:
    """Read data files, each named as its file without the suffix."""
    named: dict[str, Path] = {}
    for path in paths:
        name = (path.with_suffix("") if path.suffix.lower() == ".gz" else path).stem
        if name in named:
            raise ValueError(f"{named[name]} and {path} would both be named {name}: rename one")
        named[name] = path
    for name in labels_for:
        check_option("the data set that labels are given for", name, named)
    return {name: load(path, labels_for.get(name, labels)) for name, path in named.items()}


def evaluate(
    data: Mapping[str, Dataset],
    out: str | os.PathLike[str],
    settings: Settings,
    *,
    n_jobs: int = -1,
    scheduler: str | None = None,
) -> Scores:
    """Run or resume the experiment in the folder `out`, and write its scores there."""
    n_jobs = count_threads(n_jobs)
    for name, dataset in data.items():
        _check_data(name, dataset, settings)
    folder = Folder.start(out, settings, data)
    if tasks := folder.missing():
        total = len(settings.tasks(list(data)))
        results = (
            _run_here(data, tasks, settings, n_jobs)
            if scheduler is None
            else _run_on_cluster(data, tasks, settings, scheduler)
        )
        progress = tqdm(total=total, initial=total - len(tasks), unit="task", disable=None)
        with closing(results), progress:
            for task, predictions, versions in results:
                folder.record_versions(versions)
                folder.write(task, predictions)
                progress.update()
    scores = score(folder, settings.rule)
    write_scores(folder, scores)
    warn_unproven(scores)
    return scores


def _check_data(name: str, dataset: Dataset, settings: Settings) -> None:
    n_rows, n_labels = dataset.Y.shape
    check_pair_limit(n_labels)
    if n_labels < 2:
        raise ValueError(f"{name} has {n_labels} label, and comparing orders needs at least 2")
    if n_rows < settings.folds:
        raise ValueError(f"{name} has {n_rows} rows, too few for {settings.folds} folds")


def _work(data: Dataset, task: Task, settings: Settings) -> _Result:
    return task, run_task(data, task, settings), installed_versions()


def _run_here(
    data: Mapping[str, Dataset], tasks: list[Task], settings: Settings, n_jobs: int
) -> _Results:
    # One task to a batch, so that each is stored as soon as it ends.
    results = Parallel(min(n_jobs, len(tasks)), return_as="generator_unordered", batch_size=1)(
        delayed(_work)(data[task.dataset], task, settings) for task in tasks
    )
    try:
        for result in results:  # noqa: UP028 - `yield from` would close it outside the filter
            yield result
    except BrokenExecutor as error:
        raise OSError(
            "a worker process was killed, perhaps for lack of memory; the same command resumes, "
            "and fewer --jobs need less memory"
        ) from error
    finally:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # joblib counts the tasks that an error cancelled
            results.close()


def _run_on_cluster(
    data: Mapping[str, Dataset], tasks: list[Task], settings: Settings, address: str
) -> _Results:
    distributed = import_extra("distributed", "cluster")
    dask = import_extra("dask", "cluster")
    # Given a malformed address, a Client is left half built and hangs the interpreter's exit.
    distributed.comm.get_address_host_port(address)
    with (
        distributed.utils.silence_logging_cmgr(logging.CRITICAL),  # errors are raised instead
        distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False) as client,
    ):
        # Scattered data would die with the worker that holds it. As a task it is sent once too,
        # and the scheduler can restore it.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            remote = {
                name: client.compute(dask.delayed(data[name], traverse=False))
                for name in {task.dataset for task in tasks}
            }
        futures = distributed.as_completed(
            [
                client.submit(_work, remote[task.dataset], task, settings, pure=False)
                for task in tasks
            ],
            loop=client.loop,
        )
        for future in futures:
            try:
                yield future.result()
            except (distributed.KilledWorker, distributed.CancelledError, RuntimeError) as error:
                raise OSError(
                    f"the cluster could not finish a task ({error}); its scheduler and workers "
                    "all need fastorder, and the same command resumes"
                ) from error
