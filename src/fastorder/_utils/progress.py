"""Progress bars."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from multiprocessing import parent_process
from threading import current_thread, main_thread

_is_silenced = ContextVar("is_silenced", default=False)


@contextmanager
def progress(title: str, total: int, unit: str, verbose: int) -> Iterator[Callable[[int], object]]:
    """A function that advances a progress bar. Even a disabled tqdm would leave a thread behind."""
    if verbose:
        from tqdm.auto import tqdm

        with tqdm(desc=title, total=total, unit=unit) as bar:
            yield bar.update
    else:
        yield lambda count: None


@contextmanager
def silence() -> Iterator[None]:
    """Let this thread's steps show no bar that nobody asked for."""
    token = _is_silenced.set(True)
    try:
        yield
    finally:
        _is_silenced.reset(token)


def may_show_bar() -> bool:
    """Whether a long step may show a bar unasked: on a terminal, but not from a worker."""
    is_main = parent_process() is None and current_thread() is main_thread()
    return is_main and not _is_silenced.get() and sys.stderr is not None and sys.stderr.isatty()


def name_duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:.1f} hours"
