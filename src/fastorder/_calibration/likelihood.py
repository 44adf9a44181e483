"""Fitting a calibration, and the rate of noise, by the likelihood of the labels as observed.

Noisy or rare labels say little about their own calibration. So a label's slope and intercept are
those that all labels share, plus a part of its own that a prior keeps small.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import Bounds, minimize
from scipy.special import expit, ndtri

from .._ext.labels.odds import find_surprise
from .calibration import LEAST_RATE, Calibration, Table, to_features, to_odds

_MAX_RATE = 0.45
# A sample of rows settles the weights. It has the largest of these sizes, and so costs less than a
# forest does: so many rows, so many cells, or so many cells for each row of the whole.
_SAMPLE_ROWS, _SAMPLE_CELLS, _CELLS_PER_ROW = 128, 2**17, 16
_TOLERANCE = 1e-7
_MAX_STEPS = 30
# The chance that some label's frequency bounds the rate below its true value.
_RISK = 0.25
# The prior standard deviation of a label's own shift.
_OWN_SHIFT = 0.5
# The step of a numerical derivative by the rate.
_NUDGE = 1e-8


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
    first = max(low, 0.8 * high)
    # The search moves the rate's square root, whose error hardly depends on the rate.
    scales = np.append(problem.guess_errors(first), 0.5 / np.sqrt(problem.n_cells + 1))

    def to_point(scaled: Table) -> Table:
        point = scaled * scales
        point[-1] **= 2
        return point

    def objective(scaled: Table) -> tuple[float, Table]:
        loss, gradient = problem.evaluate(to_point(scaled))
        gradient[-1] *= 2 * scaled[-1] * scales[-1]
        return loss, gradient * scales

    free = np.full(len(problem.means), np.inf)
    start, lower, upper = (
        np.append(part, np.sqrt(value)) / scales
        for part, value in ((problem.means, first), (-free, low), (free, high))
    )
    options = {"ftol": _TOLERANCE, "maxfun": _MAX_STEPS}
    found = minimize(
        objective, start, (), "L-BFGS-B", True, bounds=Bounds(lower, upper), options=options
    )
    point = to_point(found.x)
    return Calibration(round(float(point[-1]), 5) if rate is None else rate, *problem.export(point))


class _Posterior:
    """Minus the log-posterior of a point: the `_Weights` end to end, and then the rate."""

    def __init__(self, marginals: Table, observed: NDArray[np.bool_], weights: Any) -> None:
        n_models, n, n_labels = marginals.shape
        weights = np.ones(n) if weights is None else weights / weights.sum() * n
        self.frequencies = np.minimum(np.einsum("n,nk->k", weights, observed) / n, 1)
        self.n_rows = n**2 / (weights @ weights)  # Kish's effective number
        if n > (size := max(_SAMPLE_ROWS, max(_SAMPLE_CELLS, _CELLS_PER_ROW * n) // n_labels)):
            rows = np.random.default_rng(0).choice(n, size, replace=False)
            marginals, observed, weights = marginals[:, rows], observed[rows], weights[rows]
        # Leaving a row out moves its marginals away from its own labels, by its share of all rows.
        restored = marginals + (observed - marginals) * (weights / n)[:, None]
        features, sums = to_features(restored.astype(np.float32))
        self.observed = np.ascontiguousarray(observed, np.uint8)
        self.weights = weights * (self.n_rows / n)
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
        deviations = _Weights(1, 0.1, 2.5, 0.5, _OWN_SHIFT, np.append(np.full(n_models, 0.5), 1))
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
        by_label = self._inform(rate, log_odds)
        by_slope = by_label * self.features.var(axis=1)
        by_row = np.full(len(self.row_features), 0.04 * n * (1 - 2 * rate) ** 2)
        information = _Weights(
            by_slope.sum(axis=1), by_slope, by_label.sum(), by_label @ log_odds**2, by_label, by_row
        )
        precision = np.concatenate(information, axis=None) + self.deviations**-2
        return precision**-0.5

    def evaluate(self, point: Table) -> tuple[float, Table]:
        """The loss and its gradient, which compares the labels before and after they are seen."""
        (own, slopes, intercepts), rate = self._read(point), point[-1]
        scores = np.einsum("mnk,mk->nk", self.features, slopes.astype(np.float32))
        scores += intercepts.astype(np.float32)
        surprise, (gains, flips) = to_odds(scores), np.empty((2, len(scores)))
        find_surprise(surprise, self.observed, 1 / rate - 1, gains, flips)
        empty = own.empty @ self.row_features
        # The chance of what was seen, as a multiple of its chance if no label is present.
        likelihood = self.weights @ (np.logaddexp(empty, gains) - np.logaddexp(0, empty))
        likelihood += self.n_ones * np.log(rate) + (self.n_cells - self.n_ones) * np.log1p(-rate)

        shares = self.weights * expit(gains - empty)
        n_flips = self.n_ones + shares @ flips
        surprise *= shares.astype(np.float32)[:, None]
        by_label = np.einsum("nk->k", surprise)
        by_slope = np.einsum("mnk,nk->mk", self.features, surprise)
        log_odds = self._clean_log_odds(rate)
        gradient = _Weights(
            by_slope.sum(axis=1) * _exp(own.slope),
            by_slope,
            by_label.sum(),
            by_label @ log_odds,
            by_label,
            self.row_features @ (self.weights * (expit(empty - gains) - expit(empty))),
        )
        moved = self._clean_log_odds(rate + _NUDGE)
        by_rate = n_flips / rate - (self.n_cells - n_flips) / (1 - rate)
        by_rate += own.frequency[0] * by_label @ (moved - log_odds) / _NUDGE

        distances = (point[:-1] - self.means) / self.deviations
        penalty = self._penalise(rate, log_odds)
        penalty_slope = (self._penalise(rate + _NUDGE, moved) - penalty) / _NUDGE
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

    def _inform(self, rate: float, log_odds: Table) -> Table:
        """Fisher's information on each label's shift, if all rows were alike."""
        clean, width = expit(log_odds), 1 - 2 * rate
        noisy = rate + width * clean
        return self.weights.sum() * (width * clean * (1 - clean)) ** 2 / (noisy * (1 - noisy))

    def _penalise(self, rate: float, log_odds: Table) -> float:
        """What a rate costs besides its likelihood. Both terms favour noise.

        Less noise with weaker slopes explains the labels almost as well, and corrects too little.
        And with less noise, each label's own shift can follow its chance flips: Laplace's
        approximation to integrating it out charges for that.
        """
        volumes = np.log1p(_OWN_SHIFT**2 * self._inform(rate, log_odds))
        return 5 * (1 - 2 * rate) ** 2 + volumes.sum() / 2


def _exp(log_slopes: Table) -> Table:
    return np.exp(np.minimum(log_slopes, 10))
