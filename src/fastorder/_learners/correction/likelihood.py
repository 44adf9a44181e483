"""Fitting a calibration, and the rate of noise, by the likelihood of the labels as observed.

Noisy or rare labels say little about their own calibration. So a label's slope and intercept are
those that all labels share, plus a part of its own that a prior keeps small.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import Bounds, minimize
from scipy.special import expit, ndtri

from .calibration import LEAST_RATE, Calibration, Table, observe, to_features, to_odds, to_ratios

_MAX_RATE = 0.45
# A sample of rows with this many cells settles the weights.
_MAX_CELLS = 2**20
_TOLERANCE = 1e-7
# The chance that some label's frequency bounds the rate below its true value.
_RISK = 0.25


class _Weights(NamedTuple):
    """What is fitted, besides the rate."""

    slope: Any  # of each model
    own_slope: Any  # of each model and label
    shift: Any
    frequency: Any  # the slope on the log-odds of a label's clean frequency
    own_shift: Any  # of each label
    empty: Any  # a slope for each model, then a shift


def fit_calibration(
    marginals: Table, observed: NDArray[np.bool_], weights: Any, rate: float | None
) -> Calibration:
    """The likeliest calibration of held-out `marginals`, `(models, n, K)`, and if None the rate."""
    n_models, _, n_labels = marginals.shape
    if n_labels == 0:
        return Calibration(
            rate or 0.0, np.empty((n_models, 0)), np.empty(0), np.zeros(n_models + 1)
        )
    problem = _Posterior(marginals, observed, weights)
    low = max(rate or 0, LEAST_RATE)
    high = max(low, problem.bound_rate()) if rate is None else low
    start = np.append(problem.means, max(low, 0.8 * high))
    scales = problem.guess_errors(start[-1])

    def objective(scaled: Table) -> tuple[float, Table]:
        loss, gradient = problem.evaluate(scaled * scales)
        return loss, gradient * scales

    free = np.full(len(problem.means), np.inf)
    bounds = Bounds(np.append(-free, low) / scales, np.append(free, high) / scales)
    options = {"ftol": _TOLERANCE}
    found = minimize(
        objective, start / scales, jac=True, method="L-BFGS-B", bounds=bounds, options=options
    )
    point = found.x * scales
    return Calibration(round(float(point[-1]), 5) if rate is None else rate, *problem.export(point))


class _Posterior:
    """Minus the log-posterior of a point: the `_Weights` end to end, and then the rate."""

    def __init__(self, marginals: Table, observed: NDArray[np.bool_], weights: Any) -> None:
        n_models, n, n_labels = marginals.shape
        weights = np.ones(n) if weights is None else weights / weights.sum() * n
        self.frequencies = np.minimum(weights @ observed / n, 1)
        self.n_rows = n**2 / (weights @ weights)  # Kish's effective number
        if n * n_labels > _MAX_CELLS:
            rows = np.random.default_rng(0).choice(n, _MAX_CELLS // n_labels, replace=False)
            marginals, observed, weights = marginals[:, rows], observed[rows], weights[rows]
        # Leaving a row out moves its marginals away from its own labels, by its share of all rows.
        features, sums = to_features(marginals + (observed - marginals) * (weights / n)[:, None])
        self.observed, self.weights = observed, weights * (self.n_rows / n)
        self.signs = 1.0 - 2 * observed
        self.n_ones, self.n_cells = (
            self.weights @ observed.sum(axis=1),
            self.weights.sum() * n_labels,
        )
        self.centres = features.mean(axis=1)
        self.features = features - self.centres[:, None]
        self.mean_sums, self.spreads = sums.mean(axis=1), sums.std(axis=1) + 0.01
        standard_sums = (sums - self.mean_sums[:, None]) / self.spreads[:, None]
        self.row_features = np.vstack([standard_sums, np.ones(len(weights))])

        # Each weight's normal prior. That of `slope` is on its logarithm, which keeps it positive.
        means = _Weights(
            slope=np.full(n_models, np.log(2 / n_models)),
            own_slope=np.zeros(n_models * n_labels),
            shift=np.zeros(1),
            frequency=np.ones(1),
            own_shift=np.zeros(n_labels),
            empty=np.append(np.full(n_models, -1 / n_models), -3),
        )
        deviations = _Weights(1, 0.1, 2.5, 0.5, 0.5, np.append(np.full(n_models, 0.5), 1))
        self.means = np.concatenate(means)
        self.deviations = np.concatenate([*map(np.full_like, means, deviations)])
        self.ends = np.cumsum([len(part) for part in means])

    def bound_rate(self) -> float:
        """Flips alone make each value of each label at least as frequent as they are."""
        rare = np.minimum(self.frequencies, 1 - self.frequencies)
        errors = np.sqrt((rare * (1 - rare) + 1 / self.n_rows) / self.n_rows)
        return min((rare + ndtri(1 - _RISK / len(rare)) * errors).min(), _MAX_RATE)

    def guess_errors(self, rate: float) -> Table:
        """Rough standard errors of a point: in these units the search takes few steps."""
        log_odds, n = self._clean_log_odds(rate), self.weights.sum()
        clean = expit(log_odds)
        noisy = rate + (1 - 2 * rate) * clean
        by_label = n * ((1 - 2 * rate) * clean * (1 - clean)) ** 2 / (noisy * (1 - noisy))
        by_slope = by_label * self.features.var(axis=1)
        by_row = np.full(len(self.row_features), 0.04 * n * (1 - 2 * rate) ** 2)
        information = _Weights(
            by_slope.sum(axis=1), by_slope, by_label.sum(), by_label @ log_odds**2, by_label, by_row
        )
        precision = np.concatenate(information, axis=None) + self.deviations**-2
        return np.append(precision**-0.5, 0.3 / np.sqrt(self.n_cells + 1))

    def evaluate(self, point: Table) -> tuple[float, Table]:
        """The loss and its gradient, which compares the labels before and after they are seen."""
        (own, slopes, intercepts), rate = self._read(point), point[-1]
        scores = np.einsum("mnk,mk->nk", self.features, slopes) + intercepts
        empty = own.empty @ self.row_features
        before, after = observe(to_odds(scores), empty, to_ratios(self.observed, rate))
        # The chance of what was seen, as a multiple of its chance if no label is present.
        gains = np.logaddexp(empty, after.log_mass - before.log_mass) - np.logaddexp(0, empty)
        likelihood = self.weights @ gains + self.n_ones * np.log(rate)
        likelihood += (self.n_cells - self.n_ones) * np.log1p(-rate)

        shares = self.weights * (1 - after.empty)
        n_flips = self.n_ones + shares @ np.einsum("nk,nk->n", after.given_any, self.signs)
        surprise = (after.given_any - before.given_any) * shares[:, None]
        by_label, by_slope = surprise.sum(axis=0), np.einsum("mnk,nk->mk", self.features, surprise)
        log_odds = self._clean_log_odds(rate)
        gradient = _Weights(
            by_slope.sum(axis=1) * _exp(own.slope),
            by_slope,
            by_label.sum(),
            by_label @ log_odds,
            by_label,
            self.row_features @ (self.weights * (after.empty - before.empty)),
        )
        drift = (self._clean_log_odds(rate + 1e-8) - log_odds) / 1e-8
        by_rate = n_flips / rate - (self.n_cells - n_flips) / (1 - rate)
        by_rate += own.frequency[0] * by_label @ drift

        distances = (point[:-1] - self.means) / self.deviations
        penalty, penalty_slope = _penalise_rate(rate, len(by_label))
        loss = distances @ distances / 2 + penalty - likelihood
        by_weight = distances / self.deviations - np.concatenate(gradient, axis=None)
        return loss, np.append(by_weight, penalty_slope - by_rate)

    def export(self, point: Table) -> tuple[Table, Table, Table]:
        """A calibration's arrays, for features that are not centred."""
        own, slopes, intercepts = self._read(point)
        empty_slopes = own.empty[:-1] / self.spreads
        return (
            slopes,
            intercepts - (slopes * self.centres).sum(axis=0),
            np.append(empty_slopes, own.empty[-1] - empty_slopes @ self.mean_sums),
        )

    def _read(self, point: Table) -> tuple[_Weights, Table, Table]:
        """The weights, and the labels' slopes and intercepts."""
        own = _Weights(*np.split(point, self.ends)[:-1])
        slopes = _exp(own.slope)[:, None] + own.own_slope.reshape(self.centres.shape)
        log_odds = self._clean_log_odds(point[-1])
        return own, slopes, own.shift + own.frequency * log_odds + own.own_shift

    def _clean_log_odds(self, rate: float) -> Table:
        """Of each label's frequency less the flips, where a standard error stands in for zero."""
        excess = np.array([self.frequencies, 1 - self.frequencies]) - rate
        variance = (rate * (1 - rate) + 1 / self.n_rows) / self.n_rows
        present, absent = excess + np.sqrt(excess**2 + variance)
        return np.log(present / absent)


def _penalise_rate(rate: float, n_labels: int) -> tuple[float, float]:
    """Minus the log-prior of the rate, and its derivative. It favours noise, for two reasons.

    Less noise with weaker slopes explains the labels almost as well, and corrects too little. And
    noise confines each label's frequency to a range of width 1 - 2 rate, so frequencies that all
    lie within it are evidence, which fitting them would otherwise throw away.
    """
    width = 1 - 2 * rate
    return 10 * width**2 + n_labels / 2 * np.log(width), -40 * width - n_labels / width


def _exp(log_slopes: Table) -> Table:
    return np.exp(np.minimum(log_slopes, 10))
