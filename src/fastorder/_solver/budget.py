"""The time that a call may take, and what the caller is told about it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Real
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._utils.warn import warn_caller

# The early warning is for calls that have at least this many seconds, and time limits, to go.
_LONG_WAIT = 10.0
_MANY_LIMITS = 3


class TimeLimitWarning(UserWarning):
    """Some orders are not proven optimal in time."""


class Limits(NamedTuple):
    """For one run over some instances."""

    each: float = np.inf  # seconds for an instance
    deadline: float = np.inf  # for all of them, by time.monotonic
    grace: float = 0.02  # seconds for an instance's first order, whatever the other two say

    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()


class Budget:
    """The limits of one call, which may solve its `n_instances` in several batches.

    The total runs from the moment that this is made, so it covers the work between batches too.
    """

    def __init__(
        self, time_limit: float | None, total_time_limit: float | None, n_instances: int
    ) -> None:
        self.time_limit = read_time_limit(time_limit)
        self.total = read_time_limit(total_time_limit, "total_time_limit")
        self._named = f"time_limit={time_limit}"
        if total_time_limit is not None:
            self._named += f" and total_time_limit={total_time_limit}"
        self._n_instances = n_instances
        self._start = time.monotonic()
        self._n_done = 0
        self._seconds_solving = 0.0
        self._has_met_limit = self._has_warned = False

    @contextmanager
    def batch(self, size: int) -> Iterator[float]:
        """The deadline of the next batch, by time.monotonic.

        Later instances keep the time that earlier ones took between batches, and what is left
        goes to the batches by their size.
        """
        start = time.monotonic()
        n_seen = max(self._n_done + size, 1)
        n_later = max(self._n_instances - n_seen, 0)
        kept = (start - self._start - self._seconds_solving) * n_later / n_seen
        left = self._start + self.total - start - kept
        yield start + left * max(size, 1) / max(size + n_later, 1)
        self._n_done += size
        self._seconds_solving += time.monotonic() - start

    def watch(self, n_finished: int, n_unproven: int) -> None:
        """Take the current batch's counts, and warn once if a long wait lies ahead."""
        self._has_met_limit |= n_unproven > 0
        if self._has_warned or self.total < np.inf or not self._has_met_limit:
            return
        n_done = self._n_done + n_finished
        n_left = self._n_instances - n_done
        expected = (time.monotonic() - self._start) * n_left / max(n_done, 1)
        if n_done and expected > max(_LONG_WAIT, _MANY_LIMITS * self.time_limit):
            self._has_warned = True
            warn_caller(
                f"an order was not proven optimal within {self._named}, and at this pace the "
                f"other {n_left} of {self._n_instances} will take about {_spell(expected)}; "
                "total_time_limit caps the whole call",
                TimeLimitWarning,
            )

    def warn_unproven(self, proven: ArrayLike) -> None:
        """Give the one warning at the end of a call."""
        n = np.size(proven)
        n_unproven = n - np.count_nonzero(proven)
        if n_unproven:
            warn_caller(
                f"{n_unproven} of {n} orders are not proven optimal within {self._named}; "
                "each is the best order found, and its bound says how far it may fall short",
                TimeLimitWarning,
            )


def read_time_limit(seconds: float | None, name: str = "time_limit") -> float:
    if seconds is None:
        return np.inf
    if not isinstance(seconds, Real) or not seconds > 0:
        raise ValueError(f"{name} must be positive seconds, or None; got {seconds!r}")
    return float(seconds)


def _spell(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:.1f} hours"
