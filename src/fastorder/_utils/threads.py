"""Running kernels on threads that Ctrl-C can stop."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from itertools import islice
from numbers import Integral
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


def run_threads(
    work: Callable[[], object],
    n_threads: int,
    stop: Callable[[], object],
    tick: Callable[[], object] = lambda: None,
    patience: float | None = None,
) -> None:
    """Call `work` once on each of `n_threads` new threads, and wait for all of them.

    The calling thread only waits and calls `tick` now and then, so it sees Ctrl-C at once. On
    that, or on an error in any thread, `stop` must make the remaining work end early; the error
    is then raised here. No thread outlives the call, which keeps a later fork safe, unless it
    takes more than `patience` seconds to stop: it then ends in the background.
    """
    errors: list[BaseException] = []

    def guarded(done: threading.Event) -> None:
        try:
            work()
        except BaseException as error:
            errors.append(error)
            stop()
        finally:
            done.set()

    # Ctrl-C inside Thread.join can mark a running thread as ended, so the waiting is on events.
    threads = {}
    try:
        for _ in range(n_threads):
            done = threading.Event()
            thread = threading.Thread(target=guarded, args=[done], name="fastorder", daemon=True)
            thread.start()
            threads[thread] = done
        for done in threads.values():
            while not done.wait(_WAKE_SECONDS):
                tick()
    except BaseException:
        stop()
        raise
    finally:
        start = time.monotonic()
        for thread in threads:
            thread.join(None if patience is None else max(0, start + patience - time.monotonic()))
    if errors:
        raise errors[0]
    tick()


def cut(length: int, step: int) -> list[slice]:
    """Consecutive slices of `step` items, at least one, that cover `length`."""
    step = max(step, 1)
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def run_pieces(work: Callable[[Any], object], pieces: Iterable[Any], n_threads: int) -> None:
    """Call `work` on every piece. Ctrl-C takes effect between pieces."""
    waiting = deque(pieces)

    def drain() -> None:
        while True:
            try:
                piece = waiting.popleft()
            except IndexError:
                return
            work(piece)

    if min(n_threads, len(waiting)) <= 1:
        drain()
    else:
        run_threads(drain, min(n_threads, len(waiting)), waiting.clear)


def map_pieces(
    work: Callable[[Any], Any], pieces: Iterable[Any], n_threads: int, stop: Callable[[], object]
) -> Generator[Any]:
    """Yield the results of long pieces in order, working only a few pieces ahead.

    Even a single thread is not the caller's, which must stay free to see Ctrl-C. On that, on an
    error, or when the generator is closed, `stop` must make the running pieces end early.
    """
    pool = ThreadPoolExecutor(n_threads, "fastorder")
    futures = (pool.submit(work, piece) for piece in pieces)
    try:
        waiting = deque(islice(futures, PIECES_PER_WORKER * n_threads))
        while waiting:
            if wait([waiting[0]], _WAKE_SECONDS).done:
                waiting.extend(islice(futures, 1))
                yield waiting.popleft().result()
    finally:
        stop()
        pool.shutdown(cancel_futures=True)
