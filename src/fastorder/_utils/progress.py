"""Progress bars."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress(title: str, total: int, unit: str, verbose: int) -> Iterator[Callable[[int], object]]:
    """A function that advances a progress bar. Even a disabled tqdm would leave a thread behind."""
    if not verbose:
        yield lambda count: None
        return
    from tqdm.auto import tqdm

    with tqdm(desc=title, total=total, unit=unit) as bar:
        yield bar.update
