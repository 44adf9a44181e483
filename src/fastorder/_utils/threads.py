"""Running kernels on threads that Ctrl-C can stop."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future, wait
from functools import cache
from numbers import Integral
from queue import SimpleQueue
from typing import Any

PIECES_PER_WORKER = 4
# Windows delivers no signal to a thread that waits without a timeout.
_WAKE_SECONDS = 0.1


def count_threads(n_jobs: int | None) -> int:
    """The threads that `n_jobs` asks for: -1 is every usable core, -2 all but one, None is 1."""
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be a nonzero integer or None; got {n_jobs!r}")
    if n_jobs > 0:
        return int(n_jobs)
    return max(1, _count_cores() + 1 + int(n_jobs))


def _count_cores() -> int:
    """The cores that this caller may use: in one of joblib's workers, that worker's share."""
    from joblib.parallel import get_active_backend  # slow to import, and only n_jobs < 0 needs it

    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None
    cores = _count_within_quota(allowed, os.environ.get("LOKY_MAX_CPU_COUNT"))
    depth = get_active_backend()[0].nesting_level
    if not depth:
        return cores
    # joblib tells a worker process its share through this variable, and a worker thread nothing.
    share = os.environ.get("OMP_NUM_THREADS", "")
    is_process = depth == 1 and threading.current_thread() is threading.main_thread()
    return min(cores, int(share)) if is_process and share.isdecimal() else 1


@cache
def _count_within_quota(*settings: object) -> int:
    """joblib reads files for this, which takes longer than most instances do to solve."""
    from joblib import cpu_count

    return cpu_count()


def cut(length: int, step: int) -> list[slice]:
    """Consecutive slices of `step` items, at least one, that cover `length`."""
    step = max(step, 1)
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def _do_nothing() -> None:
    pass


def map_pieces(
    work: Callable[[Any], Any],
    pieces: Iterable[Any],
    n_threads: int,
    stop: Callable[[], object] = _do_nothing,
    tick: Callable[[], object] = _do_nothing,
    patience: float | None = None,
) -> Generator[Any]:
    """Yield the pieces' results in order, from new threads that work only a few pieces ahead.

    The calling thread only waits and calls `tick` now and then, so it sees Ctrl-C at once. On
    that, on an error in any piece, or when the generator is closed, `stop` must make the running
    pieces end early. No thread outlives the call, which keeps a later fork safe, unless it takes
    more than `patience` seconds to stop: it then ends in the background. ThreadPoolExecutor's
    threads cannot do that, as Python waits for them when it exits.
    """
    tasks: SimpleQueue[tuple[Future[Any], Any] | None] = SimpleQueue()
    waiting: deque[Future[Any]] = deque()
    errors: list[BaseException] = []
    threads: list[threading.Thread] = []

    def serve() -> None:
        for future, piece in iter(tasks.get, None):
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(None if errors else work(piece))
                except BaseException as error:
                    errors.append(error)
                    stop()
                    future.set_result(None)

    def submit(piece: Any) -> None:
        waiting.append(Future())
        tasks.put((waiting[-1], piece))
        if len(threads) < n_threads:
            thread = threading.Thread(target=serve, name="fastorder", daemon=True)
            thread.start()
            threads.append(thread)

    def take_result() -> Any:
        while not errors and not wait([waiting[0]], _WAKE_SECONDS).done:
            tick()
        if errors:
            raise errors[0]
        return waiting.popleft().result()

    try:
        for piece in pieces:
            submit(piece)
            if len(waiting) >= PIECES_PER_WORKER * n_threads:
                yield take_result()
        while waiting:
            yield take_result()
    except BaseException:
        for future in waiting:
            future.cancel()
        stop()
        raise
    finally:
        for _ in range(n_threads):
            tasks.put(None)
        start = time.monotonic()
        for thread in threads:
            thread.join(None if patience is None else max(0, start + patience - time.monotonic()))
    tick()


def run_pieces(work: Callable[[Any], Any], pieces: Sequence[Any], n_threads: int) -> list[Any]:
    """The results of short pieces, for which a single thread need not be a new one."""
    if n_threads == 1 or len(pieces) <= 1:
        return [work(piece) for piece in pieces]
    return list(map_pieces(work, pieces, n_threads))
