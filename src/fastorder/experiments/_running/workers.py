"""Running tasks side by side, in local processes or on a Dask cluster."""

import logging
import time
import uuid
import warnings
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack
from functools import partial
from typing import Any

from sklearn.utils.parallel import delayed

from ..._utils.extras import import_extra
from ..._utils.processes import keeping_ctrl_c
from ..._utils.progress import listen
from ..._utils.workers import run_calls
from .bar import REFRESH_SECONDS, Bar, name_task
from .data import Data
from .folder import Predictions
from .manifest import installed_versions
from .protocol import Task

_CONNECT_SECONDS = 10
_IN_TASK = "in the task "

# There is one for each task, which knows the methods that the task lacks.
Run = Callable[[Data, Task], Predictions]
# A task's position in the bar's list, its predictions, and the versions that computed them.
Result = tuple[int, Predictions, dict[str, str]]
Results = Generator[Result, None, None]
_Post = Callable[[int, tuple[str, int, int]], object]


def run_here(runs: Sequence[Run], data: Mapping[str, Data], bar: Bar, n_jobs: int) -> Results:
    post = None if bar.steps is None else partial(_post_here, bar.steps)
    calls = (
        delayed(_work)(run, post, data[task.dataset], task, index)
        for index, (run, task) in enumerate(zip(runs, bar.tasks, strict=True))
    )
    try:
        # One task to a batch, so that each is stored as soon as it ends.
        yield from run_calls(
            calls, min(n_jobs, len(bar.tasks)), "generator_unordered", batch_size=1
        )
    except BrokenExecutor as error:
        raise OSError(
            "a worker process was killed, perhaps for lack of memory; the same command resumes, "
            "and fewer --jobs need less memory"
        ) from error


def run_on_cluster(
    runs: Sequence[Run], data: Mapping[str, Data], bar: Bar, scheduler: Any
) -> Results:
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
        post = None
        if (steps := bar.steps) is not None:
            topic = f"fastorder-{uuid.uuid4().hex}"
            client.subscribe_topic(topic, lambda event: _post_here(steps, *event[1]))
            stack.callback(client.unsubscribe_topic, topic)
            post = partial(_post_from_cluster, topic)
        # Scattered data would die with the worker that holds it. As a task it is sent once too,
        # and the scheduler can restore it.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            remote = {
                name: client.compute(dask.delayed(data[name], traverse=False))
                for name in {task.dataset for task in bar.tasks}
            }
        futures = distributed.as_completed(
            [
                client.submit(partial(_work, run, post), remote[task.dataset], task, i, pure=False)
                for i, (run, task) in enumerate(zip(runs, bar.tasks, strict=True))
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


def _work(run: Run, post: _Post | None, data: Data, task: Task, index: int) -> Result:
    due = 0.0

    def post_step(title: str, done: int, total: int) -> None:
        nonlocal due
        if post and (done == 0 or time.monotonic() >= due):
            post(index, (title, done, total))
            due = time.monotonic() + REFRESH_SECONDS

    post_step("Running", 0, 0)
    try:
        # Some estimators, such as MLPClassifier, take Ctrl-C as a sign to return half trained.
        with keeping_ctrl_c(), listen(post_step if post else None):
            return index, run(data, task), installed_versions()
    except Exception as error:
        error.add_note(f"{_IN_TASK}{name_task(task)}, repeat {task.repeat}, fold {task.fold}")
        raise


def _post_here(steps: Any, index: int, step: tuple[str, int, int]) -> None:
    steps[index] = tuple(step)


def _post_from_cluster(topic: str, index: int, step: tuple[str, int, int]) -> None:
    import_extra("distributed", "cluster").get_worker().log_event(topic, (index, step))
