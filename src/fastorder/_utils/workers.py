"""Where models are fitted: on threads, or on the processes or cluster that joblib is set to use."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import islice
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from joblib.parallel import (
    LokyBackend,
    MultiprocessingBackend,
    SequentialBackend,
    ThreadingBackend,
    get_active_backend,
)
from numpy.typing import NDArray
from sklearn.utils.parallel import Parallel, delayed

from .alignment import align
from .processes import ending_with_parent
from .progress import progress
from .threads import count_threads

_LOCAL_BACKENDS = LokyBackend, MultiprocessingBackend, SequentialBackend, ThreadingBackend
_PIECES_PER_WORKER = 4
# Windows delivers no signal to a thread that waits without a timeout.
_WAKE_SECONDS = 0.1

# Takes what all pieces share, a piece, and a flag that tells it to give up.
Work = Callable[[Any, Any, NDArray[np.uint8]], Any]


class Workers:
    """The workers that `n_jobs` and joblib's active configuration ask for."""

    def __init__(self, n_jobs: int | None) -> None:
        self.n_jobs = n_jobs
        self.backend, configured = get_active_backend()
        self.is_local = isinstance(self.backend, _LOCAL_BACKENDS)
        self.n_threads = 1
        if self.is_local:
            self.n_threads = count_threads(configured if n_jobs is None else n_jobs)

    @property
    def min_pieces(self) -> int:
        """How many pieces keep all workers busy until nearly the end."""
        count = self.n_threads if self.is_local else effective_n_jobs(self.n_jobs)
        return _PIECES_PER_WORKER * count if count > 1 else 1

    def run(self, work: Work, shared: Any, pieces: Iterator[Any]) -> Generator[Any]:
        """Yield the pieces' results in order. Closing the generator stops the work."""
        stop = np.zeros(1, np.uint8)
        if not self.is_local:
            returned = "generator" if self.backend.supports_return_generator else "list"
            calls = (delayed(_run_remotely)(work, shared, piece, stop) for piece in pieces)
            yield from map(align, Parallel(self.n_jobs, return_as=returned)(calls))
            return

        # Even a single thread is not the caller's, which must stay free to see Ctrl-C.
        pool = ThreadPoolExecutor(self.n_threads, "fastorder")
        futures = (pool.submit(work, shared, piece, stop) for piece in pieces)
        try:
            waiting = deque(islice(futures, _PIECES_PER_WORKER * self.n_threads))
            while waiting:
                if wait([waiting[0]], _WAKE_SECONDS).done:
                    waiting.extend(islice(futures, 1))
                    yield waiting.popleft().result()
        finally:
            stop[0] = 1
            pool.shutdown(cancel_futures=True)


def _run_remotely(work: Work, *arguments: Any) -> Any:
    return work(*align(arguments))


def run_fits(
    calls: Iterable[Any], total: int, unit: str, n_jobs: int | None, verbose: int, **hints: str
) -> Iterator[Any]:
    """Yield the results of joblib's delayed calls in order, as they arrive."""
    backend, _ = get_active_backend()
    if backend.nesting_level and backend.uses_threads:
        n_jobs = count_threads(n_jobs)  # joblib would start a thread per core in every worker
    returned = "generator" if backend.supports_return_generator else "list"
    parallel = Parallel(
        n_jobs if total > 1 else 1, return_as=returned, **hints, **ending_with_parent()
    )
    with progress("Fitting", total, unit, verbose) as advance:
        for result in parallel(calls):
            advance(1)
            yield align(result)
