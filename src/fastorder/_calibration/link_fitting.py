"""Fitting a link to the labels as given.

The link knows nothing of noise. The calibration refits its slope and shift, but keeps its shape.
So the shape is not fitted to the labels: it would take up the plateau that shows a rate of noise.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, logit

from .._labels import UNKNOWN
from .link import Link
from .noise import LEAST_RATE

Floats = NDArray[np.float64]

# Two numbers need no more cells than this.
_SAMPLE_CELLS = 2**13
# The link is nearly straight up to this many times a typical high score's distance from the centre.
_STRAIGHT_DISTANCES = 3
# At least this share of the distinct scores counts as high, even if the scores predict nothing.
_LEAST_HIGH_SHARE = 0.05
# A trend of so many standard errors is taken for real.
_TREND_ERRORS = 2
# A score is masked if it lies below 0 by so many times a typical high score's size, or by this much
# if that size is under 1.
_MASK_SIZE = 20
# A scaled score beyond this is an outlier, and is fitted as if it lay here.
_OUTLIER = 40
# The slope of scores that predict nothing.
_LEAST_SLOPE = 0.01
# A weak normal prior keeps the slope of separable scores finite.
_PRECISION = 0.1


def fit_link(
    scores: NDArray[Any],
    observed: NDArray[np.uint8],
    weights: Floats,
    random: np.random.RandomState,
) -> Link:
    cells = np.flatnonzero((observed != UNKNOWN) & np.isfinite(scores))
    masses = weights[cells // max(scores.shape[1], 1)]
    if not masses.any():
        return Link(0.0, 1.0, 1.0, _LEAST_SLOPE, 0.0)
    is_one = observed.take(cells) == 1
    # Each value gets half of the sample, and keeps its mass.
    samples = []
    for places in (np.flatnonzero(is_one), np.flatnonzero(~is_one)):
        factor = max(2 * len(places) // _SAMPLE_CELLS, 1)
        masses[places] *= factor
        samples.append(places if factor == 1 else random.choice(places, len(places) // factor))
    chosen = np.concatenate(samples)

    values, places = np.unique(scores.take(cells[chosen]), return_inverse=True)
    values = values.astype(np.float64)
    totals = np.bincount(places, masses[chosen]).astype(np.float64)
    ones = np.bincount(places, masses[chosen] * is_one[chosen]).astype(np.float64)
    centre, scale = _find_centre_and_scale(values, ones, totals)
    with np.errstate(over="ignore"):
        z = np.arcsinh(((values - centre) * scale).clip(-_OUTLIER, _OUTLIER))
    return Link(centre, scale, 1.0, *_regress(z, ones, totals))


def _find_centre_and_scale(values: Floats, ones: Floats, totals: Floats) -> tuple[float, float]:
    """The cut that best parts the 1s from the 0s, and a scale from the scores above it.

    The lower scores may be masked, by any value, so only their order matters. The exception is
    where the higher scores do not differ in what they predict. The two sides may then lie far
    apart, and a new score between them should go with the nearer one.
    """
    if len(values) == 1:
        return float(values[0]), 1.0
    share = ones.sum() / totals.sum()
    n_cuts = int((1 - _LEAST_HIGH_SHARE) * len(values))
    excess = np.cumsum(ones - totals * share)[:n_cuts]
    cut = 1 + int(excess.argmin())
    # Halves of two floats have a finite sum and difference.
    halves = values / 2
    half_size = max(abs(np.median(halves[cut:])), 0.5)
    n_masked = int(np.count_nonzero(halves / _MASK_SIZE < -half_size))
    cut = max(cut, n_masked)
    centre = values[cut]

    # The widest gap whose cut is as good, within a standard error.
    error = np.sqrt(abs(share * (1 - share)) * totals.sum()) / 2
    as_good = np.flatnonzero(excess <= excess.min() + error)
    widest = as_good[np.diff(halves)[as_good].argmax()]
    if widest >= n_masked and not _rises(ones[cut:], totals[cut:]):
        cut = widest + 1
        centre = halves[widest] + halves[cut]
    typical = (cut + len(values)) // 2 if cut + 1 < len(values) else cut - 1
    half_distance = max(abs(halves[typical] - centre / 2), 1e-100)
    return float(centre), float(0.5 / _STRAIGHT_DISTANCES / half_distance)


def _rises(ones: Floats, totals: Floats) -> bool:
    """Whether the share of 1s grows along the scores, by Cochran and Armitage's test."""
    mass = max(totals.sum(), 1e-100)
    ranks = np.arange(len(totals), dtype=np.float64)
    ranks -= ranks @ totals / mass
    share = ones.sum() / mass
    variance = share * (1 - share) * (ranks**2 @ totals)
    return bool(variance > 0 and ranks @ ones > _TREND_ERRORS * np.sqrt(variance))


def _regress(z: Floats, ones: Floats, totals: Floats) -> tuple[float, float]:
    """The slope and shift of a logistic regression that starts from a floor.

    The floor takes up the 1s that no score foretells, such as masked or spurious ones. Far out in
    the tail, those would flatten the slope.
    """
    features = np.array([z, np.ones(len(z))])
    zeros = totals - ones
    share = np.clip(ones.sum() / totals.sum(), LEAST_RATE, 1 - LEAST_RATE)

    def objective(point: Floats) -> tuple[float, Floats]:
        line, floor = point[:2], point[2] * share
        log_odds = line @ features
        above, below = expit(log_odds), expit(-log_odds) + np.finfo(float).tiny
        chances = floor + (1 - floor) * above
        likelihood = ones @ np.log(chances) + zeros @ np.log((1 - floor) * below)
        by_odds = (ones * (1 - floor) * below / chances - zeros) * above
        by_floor = ones @ (below / chances) - zeros.sum() / (1 - floor)
        gradient = np.append(_PRECISION * line - features @ by_odds, -by_floor * share)
        return _PRECISION * (line @ line) / 2 - likelihood, gradient

    bounds = [(_LEAST_SLOPE, None), (None, None), (LEAST_RATE, 1)]
    start = [1, logit(share), 0.5]
    found = minimize(objective, start, method="L-BFGS-B", jac=True, bounds=bounds, tol=1e-5)
    return float(found.x[0]), float(found.x[1])
