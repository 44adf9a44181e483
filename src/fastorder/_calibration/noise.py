"""The noise model: each true 0 is given as 1, and each true 1 as 0, at a rate of its own."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._labels import UNKNOWN
from .._utils.warn import warn_caller

# What a user may pass, with a pair as a tuple.
Noise = float | str | tuple[float | str, float | str] | None

# Stands in for a rate of 0, at which one unexpected label would have no likelihood.
LEAST_RATE = 1e-6
# A rate is called contradicted at this many standard errors, which chance hardly ever reaches.
_SURE_ERRORS = 4.5
_FEWEST_CELLS = 8


class Rates(NamedTuple):
    spurious: float
    missing: float

    @property
    def width(self) -> float:
        """What is left of a difference between two probabilities."""
        return 1 - self.spurious - self.missing

    @property
    def ratios(self) -> NDArray[np.float64]:
        """By how much seeing 0, 1 or an unknown cell multiplies the odds of a label."""
        spurious, missing = np.maximum(self, LEAST_RATE)
        return np.array([missing / (1 - spurious), (1 - missing) / spurious, 1])


def read_noise(noise: Any) -> Noise:
    """The parameter `noise`, checked."""

    def is_rate(value: Any, limit: float) -> bool:
        if isinstance(value, str):
            return value == "auto"
        return isinstance(value, Real) and not isinstance(value, bool) and 0 <= float(value) < limit

    if noise is None or is_rate(noise, 0.5):
        return noise
    pair = noise.tolist() if isinstance(noise, np.ndarray) else noise
    if not (isinstance(pair, tuple | list) and len(pair) == 2 and all(is_rate(r, 1) for r in pair)):
        raise ValueError(
            'noise must be None, "auto", or the share of flipped training labels, at least 0 and '
            'below 0.5; or a pair (spurious, missing), each "auto" or a share below 1; '
            f"got {noise!r}"
        )
    if "auto" not in pair and sum(pair) >= 1:
        raise ValueError(
            f"the rates of noise={noise!r} must sum to less than 1: otherwise a given 1 is no "
            "sign of a true 1, and the true labels cannot be identified"
        )
    return tuple(pair)


def list_given(noise: Noise) -> list[float | None]:
    """The spurious and the missing rate, each None if it is to be estimated."""
    pair = noise if isinstance(noise, tuple) else (noise or 0.0,) * 2
    return [None if isinstance(rate, str) else float(rate) for rate in pair]


def bound_rates(
    marginals: NDArray[Any], observed: NDArray[np.uint8], weights: NDArray[Any], n_errors: float
) -> Rates:
    """Upper confidence bounds on the rates, from cells' held-out marginals and given labels.

    Any set of cells that was chosen without seeing their labels has at least the spurious rate of
    1s, and the missing rate of 0s. The sets tried are those of the lowest and highest marginals.
    """
    known = observed != UNKNOWN
    order = marginals[known].argsort()
    ones = observed[known][order]
    masses = np.broadcast_to(weights[:, None], known.shape)[known][order]
    sizes = np.unique(np.geomspace(min(_FEWEST_CELLS, len(ones)), len(ones), 24).astype(int)) - 1

    def bound(is_wrong: NDArray[Any], masses: NDArray[Any]) -> float:
        totals = masses.cumsum()[sizes] + np.finfo(float).tiny
        shares = (masses * is_wrong).cumsum()[sizes] / totals
        # Wilson's bound, at Kish's effective number of cells.
        slack = n_errors**2 * ((masses**2).cumsum()[sizes] / totals / totals).clip(1e-12, 1)
        spread = np.sqrt(slack * (shares * (1 - shares)).clip(0) + slack**2 / 4)
        return float(((shares + slack / 2 + spread) / (1 + slack)).min())

    return Rates(bound(ones, masses), bound(1 - ones[::-1], masses[::-1]))


def warn_if_contradicted(
    noise: Noise, marginals: NDArray[Any], observed: NDArray[np.uint8], weights: NDArray[Any]
) -> None:
    given = list_given(noise)
    if not any(given):
        return
    bounds = bound_rates(marginals, observed, weights, _SURE_ERRORS)
    for rate, bound, (true, seen) in zip(given, bounds, [(0, 1), (1, 0)], strict=True):
        if rate is not None and rate > bound:
            way_out = 'Use "auto" in its place to estimate it'
            if not isinstance(noise, tuple):
                way_out = (
                    "A single rate flips both 0s and 1s. For tags that were left out, use "
                    f'noise=(0, {noise}) or (0, "auto") (--noise 0:auto)'
                )
            warn_caller(
                f"the labels contradict noise={noise!r}: at most {bound:.1%} of the true {true}s "
                f"can have been given as {seen}, not {rate:.1%}. {way_out}"
            )
            return
