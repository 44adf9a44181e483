"""Spreading fits over joblib's workers."""

from collections.abc import Iterable, Iterator
from typing import Any

from sklearn.utils.parallel import Parallel

from .._utils.progress import progress


def run_fits(
    calls: Iterable[Any], total: int, unit: str, n_jobs: int | None, verbose: int, **hints: str
) -> Iterator[Any]:
    """Yield the results of joblib's delayed calls in order, as they arrive."""
    results = Parallel(n_jobs if total > 1 else 1, return_as="generator", **hints)(calls)
    with progress("Fitting", total, unit, verbose) as advance:
        for result in results:
            advance(1)
            yield result
