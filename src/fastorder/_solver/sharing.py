"""Sharing one deadline among the instances of a batch."""

from collections.abc import Callable, Iterator

import numpy as np

from .budget import Limits
from .instances import Instances
from .results import Results

# A trial gives each open instance this part of its share, which is all that a restart wastes.
_TRIAL = 1 / 8


def share_time(
    run: Callable[[Instances, Limits], Results],
    instances: Instances,
    limits: Limits,
    n_threads: int,
) -> Results:
    """Solve in turns of growing length, each of which starts the open instances afresh."""
    if limits.deadline == np.inf:
        return run(instances, limits)
    unproven = np.arange(len(instances))
    turns = plan_turns(limits, n_threads, lambda: len(unproven))
    results = run(instances, next(turns))
    unproven = np.flatnonzero(results.stage == 0)
    for turn in turns:
        found = run(instances.take(unproven), turn)
        results.improve(unproven, found)
        unproven = unproven[found.stage == 0]
    return results


def plan_turns(limits: Limits, n_threads: int, count_open: Callable[[], int]) -> Iterator[Limits]:
    """The limits of a first turn, and of further ones while they are longer and instances open.

    Short trials prove the easy instances wherever they stand in the batch. Once a trial could
    no longer be twice as long as the last one, the open instances share all that is left.
    """
    given = -1.0
    while given < 0 or count_open():
        n_each = max(-(-count_open() // n_threads), 1)
        share = max(limits.seconds_left(), 0) / n_each
        seconds = min(share, limits.each)
        if n_each > 1 and 2 * given <= _TRIAL * share and share < limits.each:
            seconds = _TRIAL * share
        if seconds <= given:
            return
        yield Limits(seconds, limits.deadline, min(limits.grace, share / 2))
        given = seconds
