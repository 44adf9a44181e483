"""Two progress bars: the finished tasks, and the step that the first running task is at."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm.auto import tqdm

from .noise import spell_level
from .protocol import Task

REFRESH_SECONDS = 0.5
_STEP = np.dtype([("title", "U24"), ("done", np.int64), ("total", np.int64)])


class Bar:
    """Workers write each task's step into `steps`, which is None if nothing is shown."""

    def __init__(self, tasks: list[Task], steps: NDArray[Any] | None, finished: Any) -> None:
        self.tasks, self.steps = tasks, steps
        self._finished = finished
        self._waiting = np.ones(len(tasks), bool)

    def finish(self, index: int) -> None:
        self._waiting[index] = False
        if self.steps is not None:
            self._finished.update()

    def redraw_until(self, stop: threading.Event) -> None:
        assert self.steps is not None
        shown = None
        with tqdm(position=1, leave=False, delay=REFRESH_SECONDS, miniters=0) as bar:
            while not stop.wait(REFRESH_SECONDS):
                self._finished.refresh()
                for index in np.flatnonzero(self._waiting & (self.steps["title"] != ""))[:1]:
                    title, done, total = self.steps[index].item()
                    if shown != (index, title, total) or done < bar.n:
                        shown = index, title, total
                        bar.set_description(f"{name_task(self.tasks[index])}: {title}", False)
                        bar.total, bar.initial = total or None, done
                        bar.reset()
                    bar.n = done
                    bar.refresh()


def name_task(task: Task) -> str:
    return f"{task.dataset}, noise {spell_level(task.noise, 'g')}, {task.family}"


@contextmanager
def show_progress(tasks: list[Task], n_stored: int, visible: bool) -> Iterator[Bar]:
    if not visible:
        yield Bar(tasks, None, None)
        return
    with ExitStack() as stack:
        # joblib hands its workers a mapped array by reference, so what they write arrives here.
        scratch = stack.enter_context(TemporaryDirectory(ignore_cleanup_errors=True))
        steps = np.memmap(Path(scratch, "steps"), _STEP, "w+", shape=len(tasks))
        finished = tqdm(total=n_stored + len(tasks), initial=n_stored, unit="task")
        bar, stop = Bar(tasks, steps, stack.enter_context(finished)), threading.Event()
        # With one job, the calling thread is busy with the task itself.
        thread = threading.Thread(target=bar.redraw_until, args=[stop], daemon=True)
        thread.start()
        stack.callback(thread.join)
        stack.callback(stop.set)
        yield bar
