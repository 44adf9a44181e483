"""Spreading fits over joblib's workers."""

from collections.abc import Iterable, Iterator
from typing import Any

from joblib.parallel import get_active_backend
from sklearn.utils.parallel import Parallel

from .._utils.alignment import align
from .._utils.processes import ending_with_parent
from .._utils.progress import progress
from .._utils.threads import count_threads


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
