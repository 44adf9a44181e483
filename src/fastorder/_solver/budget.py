"""The time that a call may take."""

from numbers import Real

import numpy as np


def read_time_limit(time_limit: float | None) -> float:
    if time_limit is None:
        return np.inf
    if not isinstance(time_limit, Real) or not time_limit > 0:
        raise ValueError(f"time_limit must be positive seconds, or None; got {time_limit!r}")
    return float(time_limit)
