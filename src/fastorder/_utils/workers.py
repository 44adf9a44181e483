"""Where models are fitted: on threads, or on the processes or cluster that joblib is set to use."""

import os
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, nullcontext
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
from .processes import start_worker, starting_workers
from .progress import progress
from .threads import PIECES_PER_WORKER, count_threads, map_pieces

_PROCESS_BACKENDS = LokyBackend, MultiprocessingBackend
_LOCAL_BACKENDS = *_PROCESS_BACKENDS, SequentialBackend, ThreadingBackend

# Takes what all pieces share, a piece, and a flag that tells it to give up.
Work = Callable[[Any, Any, NDArray[np.uint8]], Any]


class Workers:
    """Where kernels run: on threads, unless joblib is set to use a cluster."""

    def __init__(self, n_jobs: int | None) -> None:
        self.n_jobs = n_jobs
        backend, configured = get_active_backend()
        self.is_local = isinstance(backend, _LOCAL_BACKENDS)
        self.n_threads = 1
        if self.is_local:
            self.n_threads = count_threads(configured if n_jobs is None else n_jobs)

    @property
    def min_pieces(self) -> int:
        """How many pieces keep all workers busy until nearly the end."""
        count = self.n_threads if self.is_local else effective_n_jobs(self.n_jobs)
        return PIECES_PER_WORKER * count if count > 1 else 1

    def run(self, work: Work, shared: Any, pieces: Iterable[Any]) -> Generator[Any]:
        """Yield the pieces' results in order. Closing the generator stops the work."""
        stop = np.zeros(1, np.uint8)
        if self.is_local:
            return map_pieces(
                lambda piece: work(shared, piece, stop),
                pieces,
                self.n_threads,
                lambda: stop.fill(1),
            )
        calls = (delayed(_run_aligned)(work, shared, piece, stop) for piece in pieces)
        return run_calls(calls, self.n_jobs)


def run_fits(
    calls: Iterable[Any], total: int, unit: str, n_jobs: int | None, verbose: int, **hints: str
) -> Iterator[Any]:
    """As `run_calls`, with a step of progress for each result."""
    results = run_calls(calls, n_jobs if total > 1 else 1, "generator", **hints)
    with progress("Fitting", total, unit, verbose) as advance, closing(results):
        for result in results:
            advance(1)
            yield result


def run_calls(
    calls: Iterable[Any], n_jobs: int | None, return_as: str = "generator", **options: Any
) -> Generator[Any]:
    """Yield the results of scikit-learn's delayed calls. Closing the generator cancels the rest."""
    backend, _ = get_active_backend()
    if backend.nesting_level and backend.uses_threads:
        n_jobs = count_threads(n_jobs)  # joblib would start a thread per core in every worker
    if isinstance(backend, _PROCESS_BACKENDS):
        # An initializer given here takes the place of the one from `parallel_config`.
        given = backend.backend_kwargs
        options["initializer"] = start_worker
        options["initargs"] = os.getpid(), given.get("initializer"), *given.get("initargs", ())
    if not backend.supports_return_generator:
        return_as = "list"
    is_spawning = isinstance(backend, LokyBackend) and effective_n_jobs(n_jobs) > 1
    results: Any = None
    try:
        with starting_workers() if is_spawning else nullcontext():
            results = Parallel(n_jobs, return_as=return_as, **options)(calls)
        yield from map(align, results)
    except BaseException:
        if isinstance(results, Generator):
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # joblib counts the calls that were cancelled
                results.close()
        raise


def _run_aligned(work: Work, *arguments: Any) -> Any:
    return work(*align(arguments))
