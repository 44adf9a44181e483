"""Cutting work into pieces, and spreading the pieces over threads or joblib's workers."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from sklearn.utils.parallel import Parallel
from tqdm.auto import tqdm

from .._threads import run_threads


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


def run_fits(
    calls: Iterable[Any], total: int, unit: str, n_jobs: int | None, verbose: int, **hints: str
) -> Iterator[Any]:
    """Yield the results of joblib's delayed calls in order, as they arrive."""
    results = Parallel(n_jobs if total > 1 else 1, return_as="generator", **hints)(calls)
    yield from tqdm(results, "fit", total, unit=unit, disable=not verbose)
