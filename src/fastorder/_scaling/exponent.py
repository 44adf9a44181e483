"""How fast a solver's time grows with K, and how sure that is."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from .study import Timing

_QUANTILE = 0.975  # for an interval of 95%
# A wider interval could not tell K^2 from K^3.
_WIDEST_MARGIN = 0.5


class Exponent(NamedTuple):
    """The mean time grows about as K to this power."""

    value: float
    margin: float


def fit_exponent(curve: Sequence[Timing]) -> Exponent | None:
    """The slope of log mean time against log K, or None if the points do not support one.

    The margin is the wider of two. One follows from how far the points lie from the line. The
    other follows from how unsure each point's mean is, which a few lucky points can hide.
    """
    if len(curve) < 3:
        return None
    sizes, means = np.log([(timing.n_labels, timing.seconds.mean()) for timing in curve]).T
    line = stats.linregress(sizes, means)
    margin = stats.t.ppf(_QUANTILE, len(curve) - 2) * line.stderr
    counts = np.array([len(timing.seconds) for timing in curve])
    freedom = (counts - 1).sum()
    if freedom:
        squares = np.array([((t.seconds / t.seconds.mean() - 1) ** 2).sum() for t in curve])
        # A few instances say little of their own spread, so it counts as at least that of all.
        spreads = np.maximum(squares / np.maximum(counts - 1, 1), squares.sum() / freedom)
        weights = (sizes - sizes.mean()) / (len(curve) * sizes.var())
        error = np.sqrt((weights**2 * spreads / counts).sum())
        margin = max(margin, stats.t.ppf(_QUANTILE, freedom) * error)
    return Exponent(float(line.slope), float(margin)) if margin <= _WIDEST_MARGIN else None
