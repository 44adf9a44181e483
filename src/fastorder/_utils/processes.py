"""Worker processes that do not outlive the process that they work for."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psutil

_POLL_SECONDS = 0.2


def ending_with_parent() -> dict[str, Any]:
    """Arguments for `joblib.Parallel`, whose workers would otherwise go on after a kill."""
    return {"initializer": _watch, "initargs": (os.getpid(),)}


@contextmanager
def starting_workers() -> Iterator[None]:
    """Processes started inside leave Ctrl-C to their parent, even while they still import."""
    handler = signal.getsignal(signal.SIGINT)
    if handler is None or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def _watch(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # joblib ends the workers of an interrupted call
    threading.Thread(target=_exit_after, args=[parent], name="fastorder", daemon=True).start()


def _exit_after(parent: int) -> None:
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        # A killed process stays a zombie until its own parent asks how it ended.
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_POLL_SECONDS)
    os._exit(1)
