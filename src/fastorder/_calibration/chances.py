"""From a learner's marginals to the distribution of a row's clean labels.

A row is empty with a chance that is logistic in the sum of its marginals. Otherwise its labels are
independent, given that one is present, with log-odds that are linear in those of the marginals.
With small odds that is a choice of a single label, so labels that exclude each other are covered.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from .._ext.labels.odds import condition_on_any
from .._utils.arrays import check_layout, check_range, require
from .noise import Rates

Array = NDArray[Any]

# How far from 0 and 1 a marginal counts as being, at least. A forest says 0 or 1 where it has seen
# too few rows to know, while scores through a link keep telling rows apart much further out.
FOREST_MARGIN, LINK_MARGIN = 0.02, 0.002
# The log-odds of an empty row where there is none. Seeing all of a row's labels absent cannot make
# up for it, even at the least rate of noise.
NEVER_EMPTY = -5e5
_MAX_SCORE = 50
_MAX_WEIGHT = 1e6


class Chances(NamedTuple):
    """Each row's chance of having no label, and its marginals given that it has some."""

    empty: Array
    given_any: Array
    log_mass: Array

    @property
    def marginals(self) -> Array:
        return np.minimum(self.given_any * (1 - self.empty)[:, None], 1)


def weigh(odds: Array, empty_scores: Array) -> Chances:
    """The distribution that has these log-odds of an empty row. It overwrites `odds`."""
    log_mass = np.empty(len(odds))
    condition_on_any(odds, log_mass)
    return Chances(expit(empty_scores), odds, log_mass)


def to_odds(scores: Array) -> Array:
    return np.exp(scores.clip(-_MAX_SCORE, _MAX_SCORE, out=scores), out=scores)


def find_margins(links: Sequence[object]) -> Array:
    """Each scorer's margin, `(scorers, 1, 1)`, from its link or None."""
    margins = [FOREST_MARGIN if link is None else LINK_MARGIN for link in links]
    return np.reshape(margins, (-1, 1, 1))


def to_features(marginals: Array, margin: float | Array) -> tuple[Array, Array]:
    """What the scores of the labels and of the empty row are linear in, for each model."""
    margin = np.asarray(margin, marginals.dtype)
    shifted = np.ascontiguousarray(marginals) + margin
    return np.log(shifted / (1 + 2 * margin - shifted)), marginals.sum(axis=2)


@dataclass(frozen=True, eq=False, repr=False)
class Calibration:
    """`slopes` has a row for each model; `empty_weights` a slope for each, then an intercept."""

    rates: Rates
    slopes: Array
    intercepts: Array
    empty_weights: Array
    margin: float | Array = FOREST_MARGIN

    def __post_init__(self) -> None:
        is_valid = all(rate >= 0 for rate in self.rates) and self.rates.width > 0
        require(is_valid, "the rates of noise must be at least 0, and sum to less than 1")
        for name, ndim in (("slopes", 2), ("intercepts", 1), ("empty_weights", 1)):
            check_layout(name, getattr(self, name), np.float64, ndim)
            check_range(name, getattr(self, name), -_MAX_WEIGHT, _MAX_WEIGHT)
        require(len(self.slopes), "there must be a model to calibrate")
        shape = len(self.empty_weights) - 1, len(self.intercepts)
        require(self.slopes.shape == shape, f"slopes must have shape {shape}")

    def predict(self, marginals: Array) -> Chances:
        """The clean labels' distribution, from the models' marginals, `(models, n, K)`."""
        return weigh(*self.score(marginals))

    def infer(self, marginals: Array, observed: NDArray[np.uint8]) -> Chances:
        """The same for rows whose noisy labels are known.

        Bayes' rule multiplies each label's odds by a likelihood ratio, and so keeps the family.
        """
        odds, empty_scores = self.score(marginals)
        ratios = self.rates.ratios[observed]
        after = weigh(np.multiply(odds, ratios, order="C"), empty_scores)
        gains = after.log_mass - weigh(odds, empty_scores).log_mass
        return after._replace(empty=expit(empty_scores - gains))

    def score(self, marginals: Array) -> tuple[Array, Array]:
        """The labels' odds in a row that has some, and the log-odds that it has none."""
        features, sums = to_features(marginals, self.margin)
        scores = np.einsum("mnk,mk->nk", features, self.slopes) + self.intercepts
        return to_odds(scores), self.empty_weights[:-1] @ sums + self.empty_weights[-1]
