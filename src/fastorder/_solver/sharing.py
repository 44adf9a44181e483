"""Sharing one deadline among the instances of a batch."""

import time
from collections.abc import Callable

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
    """Solve in rounds of growing length, each of which starts the open instances afresh.

    Short trials prove the easy instances wherever they stand in the batch. Once a trial could
    no longer be twice as long as the last one, the open instances share all that is left.
    """
    if limits.deadline == np.inf:
        return run(instances, limits)
    results = None
    unproven = np.arange(len(instances))
    given = 0.0
    while results is None or len(unproven):
        n_turns = max(-(-len(unproven) // n_threads), 1)
        share = max(limits.deadline - time.monotonic(), 0) / n_turns
        seconds = min(share, limits.each)
        if n_turns > 1 and 2 * given <= _TRIAL * share and share < limits.each:
            seconds = _TRIAL * share
        if results is not None and seconds <= given:
            break
        grace = min(limits.grace, share / 2)
        found = run(instances.take(unproven), Limits(seconds, limits.deadline, grace))
        if results is None:
            results = found
        else:
            results.improve(unproven, found)
        unproven, given = unproven[found.stage == 0], seconds
    return results
