"""Running tasks side by side, in local processes or on a Dask cluster."""

import logging
import warnings
from collections.abc import Callable, Generator, Mapping
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack
from functools import partial
from typing import Any

from sklearn.utils.parallel import delayed

from ..._utils.extras import import_extra
from ..._utils.processes import keeping_ctrl_c
from ..._utils.progress import silence
from ..._utils.workers import run_calls
from .data import Data
from .folder import Predictions
from .manifest import installed_versions
from .tasks import Task

_CONNECT_SECONDS = 10
_IN_TASK = "in the task "

# There is one for each task, which knows the methods that the task lacks.
Run = Callable[[Data, Task], Predictions]
# A task, its predictions, and the versions that computed them.
Result = tuple[Task, Predictions, dict[str, str]]
Results = Generator[Result, None, None]


def run_here(runs: Mapping[Task, Run], data: Mapping[str, Data], n_jobs: int) -> Results:
    calls = (delayed(_work)(run, data[task.dataset], task) for task, run in runs.items())
    try:
        # One task to a batch, so that each is stored as soon as it ends.
        yield from run_calls(calls, min(n_jobs, len(runs)), "generator_unordered", batch_size=1)
    except BrokenExecutor as error:
        raise OSError(
            "a worker process was killed, perhaps for lack of memory; the same command resumes, "
            "and fewer --jobs need less memory"
        ) from error


def run_on_cluster(runs: Mapping[Task, Run], data: Mapping[str, Data], scheduler: Any) -> Results:
    distributed = import_extra("distributed", "cluster")
    dask = import_extra("dask", "cluster")
    with ExitStack() as stack:
        client = scheduler
        if not isinstance(scheduler, distributed.Client):
            address = getattr(scheduler, "scheduler_address", scheduler)
            # Given a malformed address, a Client is left half built and hangs the exit.
            distributed.comm.get_address_host_port(address)
            # Errors are raised, so they need not be logged too.
            stack.enter_context(distributed.utils.silence_logging_cmgr(logging.CRITICAL))
            client = stack.enter_context(
                distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
            )
        # Scattered data would die with the worker that holds it. As a task it is sent once too,
        # and the scheduler can restore it.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            remote = {
                name: client.compute(dask.delayed(data[name], traverse=False))
                for name in {task.dataset for task in runs}
            }
        futures = distributed.as_completed(
            [
                client.submit(partial(_work, run), remote[task.dataset], task, pure=False)
                for task, run in runs.items()
            ],
            loop=client.loop,
        )
        stack.callback(futures.clear)  # which cancels the rest on a client that stays open
        for future in futures:
            try:
                yield future.result()
            except (distributed.KilledWorker, distributed.CancelledError, RuntimeError) as error:
                if any(note.startswith(_IN_TASK) for note in getattr(error, "__notes__", ())):
                    raise  # an estimator's own error, for which the cluster is not to blame
                raise OSError(
                    f"the cluster could not finish a task ({error}); its scheduler and workers "
                    "all need fastorder, and the same command resumes"
                ) from error


def _work(run: Run, data: Data, task: Task) -> Result:
    try:
        # Some estimators, such as MLPClassifier, take Ctrl-C as a sign to return half trained.
        with keeping_ctrl_c(), silence():
            return task, run(data, task), installed_versions()
    except Exception as error:
        error.add_note(f"{_IN_TASK}{task}")
        raise
