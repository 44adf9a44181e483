"""From scores on any scale to rough probabilities, which the calibration then refines."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from .._labels import UNKNOWN
from .chances import Table

# Two numbers need no more cells than this.
_SAMPLE_CELLS = 2**13
# Scores further from their median than this many deviations are outliers, and count as that far.
_MAX_DEVIATIONS = 40
# The slope, per deviation, of scores that predict nothing.
_LEAST_SLOPE = 0.01
_STEPS = 20


class Link(NamedTuple):
    """A score's log-odds are `slope * z + shift`, for all labels alike (Platt, 1999).

    z is `(score - centre) * scale`, or with `bend` 1 the inverse hyperbolic sine of that. The bend
    suits scores such as a ridge regression's, whose far tails say less than their size suggests.
    """

    centre: float
    scale: float
    bend: float
    slope: float
    shift: float

    def apply(self, scores: NDArray[Any]) -> NDArray[np.float64]:
        with np.errstate(over="ignore"):
            z = (scores - self.centre) * self.scale
            return expit((np.arcsinh(z) if self.bend else z) * self.slope + self.shift)


def fit_link(
    scores: NDArray[Any],
    observed: NDArray[np.uint8],
    weights: NDArray[np.float64],
    random: np.random.RandomState,
) -> Link:
    """The likelier of a straight and a bent link."""
    cells = np.flatnonzero((observed != UNKNOWN) & np.isfinite(scores))
    if not len(cells):
        return Link(0.0, 1.0, 0.0, _LEAST_SLOPE, 0.0)
    masses, is_one = weights[cells // scores.shape[1]], observed.take(cells) == 1
    # Each value gets half of the sample, and keeps its mass.
    kept = []
    for own in (np.flatnonzero(is_one), np.flatnonzero(~is_one)):
        factor = max(2 * len(own) // _SAMPLE_CELLS, 1)
        kept.append(own if factor == 1 else random.choice(own, len(own) // factor))
        masses[own] *= factor
    chosen = np.concatenate(kept)
    values, masses, is_one = scores.take(cells[chosen]), masses[chosen], is_one[chosen]

    low, centre, high = np.quantile(values / 2, [0.05, 0.5, 0.95]) * 2
    with np.errstate(over="ignore"):
        # A quarter of this range is about a standard deviation, and ignores outliers.
        scale = 1 / max(high / 4 - low / 4 or np.ptp(values / 4) or 1, 1e-100)
        z = ((values - centre) * scale).clip(-_MAX_DEVIATIONS, _MAX_DEVIATIONS)
    fits = [_regress(own, masses, is_one) for own in (z, np.arcsinh(z))]
    bend = int(fits[1][0] < fits[0][0])
    return Link(float(centre), float(scale), float(bend), *fits[bend][1:])


def _regress(z: Table, masses: Table, is_one: Table) -> tuple[float, float, float]:
    """The loss, slope and shift of a logistic regression. scikit-learn's takes far longer."""
    features = np.array([z, np.ones(len(z))])
    # Newton's method, with a weak normal prior that keeps separable scores finite.
    point, precision = np.zeros(2), 0.1
    for _ in range(_STEPS):
        chances = expit(point @ features)
        curvature = features * (masses * chances * (1 - chances)) @ features.T
        gradient = features @ (masses * (is_one - chances)) - precision * point
        step = np.linalg.solve(curvature + precision * np.eye(2), gradient)
        point += step / max(1, abs(step).max() / 2)
        if abs(step).max() < 0.01:
            break
    loss = -masses @ np.log(abs(~is_one - chances) + 1e-12)
    return float(loss), float(max(point[0], _LEAST_SLOPE)), float(point[1])
