"""Progress bars."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Told the title of a step, how much of it is done, and its total.
Listener = Callable[[str, int, int], object]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listen(listener: Listener | None) -> Iterator[None]:
    """Send the progress of the steps that this thread starts to `listener`, and not to a bar."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def progress(title: str, total: int, unit: str, verbose: int) -> Iterator[Callable[[int], object]]:
    """A function that advances a progress bar. Even a disabled tqdm would leave a thread behind."""
    if listener := _listener.get():
        done = 0

        def advance(count: int) -> None:
            nonlocal done
            done += count
            listener(title, done, total)

        advance(0)
        with listen(None):  # the steps within a step are part of it
            yield advance
    elif verbose:
        from tqdm.auto import tqdm

        with tqdm(desc=title, total=total, unit=unit) as bar:
            yield bar.update
    else:
        yield lambda count: None
