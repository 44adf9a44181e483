"""Cutting work into pieces, and spreading the pieces over threads or joblib's workers."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from sklearn.utils.parallel import Parallel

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
    with progress("Fitting", total, unit, verbose) as advance:
        for result in results:
            advance(1)
            yield result


@contextmanager
def progress(title: str, total: int, unit: str, verbose: int) -> Iterator[Callable[[int], object]]:
    """A function that advances a progress bar. Even a disabled tqdm would leave a thread behind."""
    if not verbose:
        yield lambda count: None
        return
    from tqdm.auto import tqdm

    with tqdm(desc=title, total=total, unit=unit) as bar:
        yield bar.update
