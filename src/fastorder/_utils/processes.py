"""Ctrl-C that is never lost, and worker processes that do not outlive their parent."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing import parent_process, resource_tracker
from typing import Any

_POLL_SECONDS = 0.2


@contextmanager
def keeping_ctrl_c(postpone: bool = False) -> Iterator[None]:
    """Raise a Ctrl-C again at the end if the block swallowed it. With `postpone`, only then."""
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield
        return
    owed: list[tuple[Any, ...]] = []

    def note(*arguments: Any) -> None:
        owed.append(arguments)
        if not postpone:
            handler(*arguments)
            owed.clear()  # a handler that returns has dealt with it

    signal.signal(signal.SIGINT, note)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
    if owed:
        handler(*owed[0])


@contextmanager
def starting_workers() -> Iterator[None]:
    """Processes started inside leave Ctrl-C to their parent, even while they still import.

    They inherit a blocked signal. They would inherit an ignored one too, but the parent would
    then lose it.
    """
    with keeping_ctrl_c(postpone=True), ExitStack() as stack:
        if hasattr(signal, "pthread_sigmask"):
            resource_tracker.ensure_running()  # its start unblocks the signal
            before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        yield


def start_worker(parent: int, initializer: Callable[..., object] | None, *initargs: Any) -> None:
    """Make this process end when `parent` does, which a kill would not. Then run the user's own."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # joblib ends the workers of an interrupted call
    threading.Thread(target=_exit_after, args=[parent], name="fastorder", daemon=True).start()
    if initializer is not None:
        initializer(*initargs)


def _exit_after(parent: int) -> None:
    process = parent_process()
    if process is not None and process.sentinel is not None:
        process.join()
    else:
        # loky gives its workers no sentinel on POSIX, where an orphan gets another parent.
        while os.getppid() == parent:
            time.sleep(_POLL_SECONDS)
    os._exit(1)
