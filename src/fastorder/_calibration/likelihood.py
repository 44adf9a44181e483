"""Fitting a calibration, and the rates of noise, by the likelihood of the labels as observed.

Noisy or rare labels say little about their own calibration. So a label's slope and intercept are
those that all labels share, plus a part of its own that a prior keeps small.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import Bounds, minimize
from scipy.special import expit, ndtri
from sklearn.exceptions import ConvergenceWarning

from .._ext.labels.odds import find_residuals
from .._labels import UNKNOWN
from .._utils.warn import warn_caller
from .chances import FOREST_MARGIN, Calibration, Table, to_features, to_odds
from .noise import LEAST_RATE, Noise, Rates, bound_rates, list_given

# An estimate leaves at least this much of a difference between two probabilities.
_LEAST_WIDTH = 0.1
# A sample of rows settles the weights. It has the largest of these sizes, and so costs less than a
# forest does: so many rows, so many cells, or so many cells for each row of the whole.
_SAMPLE_ROWS, _SAMPLE_CELLS, _CELLS_PER_ROW = 128, 2**17, 16
# In standard errors: how near to the optimum the search aims, and what is too far to go unsaid.
_TOLERANCE, _MAX_DISTANCE = 0.25, 1.5
# Where the rates may sum to this much, they trade off against the slopes along a flat valley, so
# the search must aim nearer.
_MUCH_NOISE, _NOISY_TOLERANCE = 0.4, 0.05
# The search takes 10 to 50 steps.
_MAX_STEPS = 500
# An estimate starts at this share of its bound. At the bound itself the likelihood is very steep.
_START = 0.8
# The chance that some label's frequency bounds the rate below its true value.
_RISK = 0.25
# The missing rate is at most the share of 0s among the best cells, plus so many standard errors.
_TOP_ERRORS = 1
# In units of log-likelihood: what the most noise gains over none. It only settles near-ties.
_NOISE_BONUS = 5
# The step of a numerical derivative by the rate.
_NUDGE = 1e-8


class _Weights(NamedTuple):
    """What is fitted, besides the rates."""

    slope: Any  # the logarithm of each model's, which keeps it positive
    spread: Any  # by which power of its features' spread a label's slope grows, for each model
    own_slope: Any  # of each model and label
    shift: Any
    frequency: Any  # the slope on the log-odds of a label's clean frequency
    level: Any  # the slope on a label's mean feature, for each model
    own_shift: Any  # of each label
    empty_slope: Any  # the slope of an empty row's log-odds on each model's standardised sum
    empty_shift: Any


# The weights' normal priors. A forest's marginals are too timid, so the slopes sum to about 2. The
# frequency alone calibrates a label that no feature predicts. A label's own parts are small enough
# not to follow chance flips. Most data has few empty rows, and those have low marginals.
_MEANS = _Weights(2, 0, 0, 0, 1, 0, 0, -1, -3)
_DEVIATIONS = _Weights(1, 0.5, 0.1, 2.5, 0.5, 0.5, 0.5, 0.5, 1)

# The prior share of empty rows rises past a half as the error of a row's number of labels goes from
# the first of these to the second, and as the scores' evidence, in standard errors, falls.
_BLURS, _SIGNALS, _DOUBTFUL_EMPTY_SHIFT = (0.7, 1.1), (4.5, 6.5), 0
# It falls back as some label surely gets this frequent: guessing that label alone then scores well.
_TOP_FREQUENCIES = (0.24, 0.32)


def fit_calibration(
    marginals: Table,
    observed: NDArray[np.uint8],
    weights: NDArray[np.float64],
    noise: Noise,
    random: np.random.RandomState,
    margin: float | Table = FOREST_MARGIN,
    is_final: bool = True,
) -> Calibration:
    """The likeliest calibration of held-out `marginals`, `(models, n, K)`, and the rates.

    One that `is_final` leans toward empty rows where the labels leave them in doubt.
    """
    n_models, _, n_labels = marginals.shape
    given = list_given(noise)
    least = Rates(*(rate or 0.0 for rate in given))
    if not (observed != UNKNOWN).any():
        return Calibration(
            least, np.zeros((n_models, n_labels)), np.zeros(n_labels), np.zeros(n_models + 1)
        )
    problem = Posterior(marginals, observed, weights, random, margin)
    low = np.maximum(least, LEAST_RATE)
    high = np.where([rate is None for rate in given], problem.bound_rates(noise), low).clip(low)
    # A single rate is one variable of the search, and a pair is two.
    spread = np.eye(2) if isinstance(noise, tuple) else np.ones((2, 1))
    n_rates = spread.shape[1]
    first = np.maximum(low, _START * high)
    # The search moves a rate's square root, whose error hardly depends on the rate.
    n_cells = problem.n_cells.sum() if n_rates == 1 else problem.n_cells
    scales = np.append(problem.guess_errors(Rates(*first)), 0.5 / np.sqrt(n_cells + 1))

    def to_point(scaled: Table) -> tuple[Table, Rates]:
        point = scaled * scales
        return point[:-n_rates], Rates(*spread @ point[-n_rates:] ** 2)

    def objective(scaled: Table) -> tuple[float, Table]:
        loss, by_weight, by_rate = problem.evaluate(*to_point(scaled))
        by_root = by_rate @ spread * 2 * (scaled * scales)[-n_rates:]
        return loss, np.append(by_weight, by_root) * scales

    free = np.full(len(problem.means), np.inf)
    start, lower, upper = (
        np.append(part, np.sqrt(rates[:n_rates])) / scales
        for part, rates in ((problem.means, first), (-free, low), (free, high))
    )
    tolerance = _NOISY_TOLERANCE if high.sum() > _MUCH_NOISE else _TOLERANCE
    options = {"gtol": tolerance, "ftol": 0, "maxfun": _MAX_STEPS}
    search = partial(
        minimize, method="L-BFGS-B", jac=True, bounds=Bounds(lower, upper), options=options
    )
    found = search(objective, start)
    if is_final and (doubt := problem.expect_empty_rows(to_point(found.x)[1])):
        found = search(objective, found.x)
        if doubt > 0.5:
            warn_caller(
                "these rows are too few and too noisy to tell how many have no label, so the model "
                "may predict none for most rows. predict_marginals still ranks the labels"
            )
    # Rounding can end a line search near the optimum, so the gradient decides, not the status.
    if (distance := abs((found.x - found.jac).clip(lower, upper) - found.x).max()) > _MAX_DISTANCE:
        warn_caller(
            f"the calibration stopped about {distance:.1f} standard errors from its optimum "
            f"({found.message}), so probabilities and noise_ may be off",
            ConvergenceWarning,
        )
    point, rates = to_point(found.x)
    estimates = (
        round(float(own), 5) if rate is None else rate
        for own, rate in zip(rates, given, strict=True)
    )
    return Calibration(Rates(*estimates), *problem.export(point, rates), margin)


class Posterior:
    """Minus the log-posterior of the rates and a point: the `_Weights` end to end."""

    def __init__(
        self,
        marginals: Table,
        observed: NDArray[np.uint8],
        weights: NDArray[np.float64],
        random: np.random.RandomState,
        margin: float | Table = FOREST_MARGIN,
    ) -> None:
        n_models, n, n_labels = marginals.shape
        ones, known = (
            np.einsum("n,nk->k", weights, own) for own in (observed == 1, observed != UNKNOWN)
        )
        self.n_rows = known + 1e-9  # of each label
        self.frequencies = np.minimum(ones / self.n_rows, 1)
        whole = weights.sum()
        if n > (size := max(_SAMPLE_ROWS, max(_SAMPLE_CELLS, _CELLS_PER_ROW * n) // n_labels)):
            rows = random.choice(n, size, replace=False)
            marginals, observed, weights = marginals[:, rows], observed[rows], weights[rows]
        self.marginals = marginals
        features, sums = to_features(marginals, margin)
        self.observed, self.weights = np.ascontiguousarray(observed), weights
        self.n_cells = np.array([weights @ (observed == value).sum(axis=1) for value in (0, 1)])
        self.n_sampled = self.n_rows * weights.sum() / whole
        self.centres = features.mean(axis=1, dtype=np.float64)
        self.features = features - self.centres[:, None].astype(np.float32)
        self.variances = self.features.var(axis=1)
        self.log_spreads = np.log(self.variances + 1e-3) / 2
        self.log_spreads -= (
            self.log_spreads @ (self.frequencies + 1e-9)[:, None] / (self.frequencies + 1e-9).sum()
        )
        self.levels = self.centres - self.centres.mean(axis=1, keepdims=True)
        self.mean_sums, self.spreads = sums.mean(axis=1), sums.std(axis=1) + 0.01
        self.row_features = (sums - self.mean_sums[:, None]) / self.spreads[:, None]

        means = _Weights(
            slope=np.full(n_models, np.log(_MEANS.slope / n_models)),
            spread=np.full(n_models, _MEANS.spread),
            own_slope=np.full(n_models * n_labels, _MEANS.own_slope),
            shift=np.full(1, _MEANS.shift),
            frequency=np.full(1, _MEANS.frequency),
            level=np.full(n_models, _MEANS.level),
            own_shift=np.full(n_labels, _MEANS.own_shift),
            empty_slope=np.full(n_models, _MEANS.empty_slope / n_models),
            empty_shift=np.full(1, _MEANS.empty_shift),
        )
        self.means = np.concatenate(means, dtype=float)
        self.deviations = np.repeat(_DEVIATIONS, [len(part) for part in means])
        ends = np.cumsum([len(part) for part in means])
        self.parts = [*map(slice, [0, *ends], ends)]
        self.shift_freedom = _DEVIATIONS.own_shift

    def bound_rates(self, noise: Noise) -> Table:
        """Noise alone makes each value of each label at least as frequent as its rate."""
        shares = np.array([self.frequencies, 1 - self.frequencies])
        errors = np.sqrt((shares.prod(axis=0) + 1 / self.n_rows) / self.n_rows)
        bounds = (shares + ndtri(1 - _RISK / len(errors)) * errors).min(axis=1)
        if not isinstance(noise, tuple):
            return np.full(2, min(*bounds, (1 - _LEAST_WIDTH) / 2))
        by_score = bound_rates(
            self.marginals.mean(axis=0), self.observed, self.weights, _TOP_ERRORS
        )
        bounds[1] = min(bounds[1], by_score.missing)
        given = list_given(noise)
        bounds *= [rate is None for rate in given]
        room = max(1 - _LEAST_WIDTH - sum(rate or 0 for rate in given), 0)
        return bounds * min(1, room / max(bounds.sum(), LEAST_RATE))

    def expect_empty_rows(self, rates: Rates) -> float:
        """Raise the prior share of empty rows where the labels cannot say whether there are any.

        Spurious 1s blur each label's frequency. Once these errors add up to more than a label a
        row, and the features hardly predict the labels, these fit alike with few and with many
        empty rows. Guessed labels then score little even if no row is empty, so it costs less to
        expect too many than too few. The frequencies are then mostly chance too, and the shifts
        follow them, which `_penalise` must charge for. Returns the doubt, from 0 to 1.
        """
        variances = rates.spurious * (1 - rates.spurious) / np.maximum(self.n_rows, 1)
        errors = np.sqrt(variances) / rates.width
        top = ((self.frequencies - rates.spurious) / rates.width - 2 * errors).max()
        doubt = np.interp(errors.sum(), _BLURS, [0, 1]) * np.interp(top, _TOP_FREQUENCIES, [1, 0])
        if doubt:
            residuals = (self.observed - self.frequencies) * (self.observed != UNKNOWN)
            by_row = self.features.sum(axis=0) * residuals @ expit(self._clean_log_odds(*rates))
            signal = self.weights @ by_row / np.sqrt(self.weights @ by_row**2 + 1e-12)
            doubt *= np.interp(signal, _SIGNALS, [1, 0])
        self.means[-1] += doubt * (_DOUBTFUL_EMPTY_SHIFT - _MEANS.empty_shift)
        self.deviations[-1] /= 1 + doubt
        self.shift_freedom *= 1 + doubt
        return float(doubt)

    def guess_errors(self, rates: Rates) -> Table:
        """Rough standard errors of a point: in these units the search takes few steps."""
        log_odds = self._clean_log_odds(*rates)
        by_label = self._inform(*rates, log_odds)
        by_slope = by_label * self.variances
        by_row = 0.04 * self.weights.sum() * rates.width**2  # as if 4% of the rows were empty
        information = _Weights(
            by_slope.sum(axis=1),
            (by_slope * self.log_spreads**2).sum(axis=1),
            by_slope,
            by_label.sum(),
            by_label @ log_odds**2,
            self.levels**2 @ by_label,
            by_label,
            np.full(len(self.row_features), by_row),
            by_row,
        )
        precision = np.concatenate(information, axis=None) + self.deviations**-2
        return precision**-0.5

    def evaluate(self, point: Table, rates: Rates) -> tuple[float, Table, Table]:
        """The loss and its gradients, which compare the labels before and after they are seen."""
        # The rates as they are, and with either one nudged.
        spurious, missing = (np.array(rates) + _NUDGE * np.eye(3, 2, -1)).T[:, :, None]
        all_log_odds = self._clean_log_odds(spurious, missing)
        log_odds = all_log_odds[0]
        own, shared, slopes, intercepts = self._read(point, log_odds)
        scores = np.einsum("mnk,mk->nk", self.features, slopes.astype(np.float32))
        scores += intercepts.astype(np.float32)
        residuals, gains, n_present = (
            to_odds(scores),
            np.empty(len(scores)),
            np.empty((len(scores), 2)),
        )
        find_residuals(residuals, self.observed, rates.ratios, gains, n_present)
        empty = own.empty_slope @ self.row_features + own.empty_shift
        # The chance of what was seen, as a multiple of its chance if no label is present.
        likelihood = self.weights @ (np.logaddexp(empty, gains) - np.logaddexp(0, empty))
        likelihood += self.n_cells @ np.log([1 - rates.spurious, rates.spurious])

        shares = self.weights * expit(gains - empty)
        residuals *= shares.astype(np.float32)[:, None]
        by_label = np.einsum("nk->k", residuals)
        by_slope = np.einsum("mnk,nk->mk", self.features, residuals)
        by_row = self.weights - shares - self.weights * expit(empty)
        gradient = _Weights(
            (by_slope * shared).sum(axis=1),
            (by_slope * shared * self.log_spreads).sum(axis=1),
            by_slope,
            by_label.sum(),
            by_label @ log_odds,
            self.levels @ by_label,
            by_label,
            self.row_features @ by_row,
            by_row.sum(),
        )
        present = shares @ n_present
        absent = self.n_cells - present
        wrong, right = np.array([[absent[1], present[0]], [absent[0], present[1]]])
        by_rate = wrong / rates - right / (1 - np.array(rates))
        by_rate += own.frequency * ((all_log_odds[1:] - log_odds) @ by_label) / _NUDGE

        distances = (point - self.means) / self.deviations
        penalties = self._penalise(spurious, missing, all_log_odds)
        loss = distances @ distances / 2 + penalties[0] - likelihood
        by_weight = distances / self.deviations - np.concatenate(gradient, axis=None)
        return loss, by_weight, (penalties[1:] - penalties[0]) / _NUDGE - by_rate

    def export(self, point: Table, rates: Rates) -> tuple[Table, Table, Table]:
        """A calibration's arrays, for features that are not centred."""
        own, _, slopes, intercepts = self._read(point, self._clean_log_odds(*rates))
        empty_slopes = own.empty_slope / self.spreads
        return (
            slopes,
            intercepts - (slopes * self.centres).sum(axis=0),
            np.append(empty_slopes, own.empty_shift - empty_slopes @ self.mean_sums),
        )

    def _read(self, point: Table, log_odds: Table) -> tuple[_Weights, Table, Table, Table]:
        """The weights, the shared part of the labels' slopes, their slopes and their intercepts."""
        own = _Weights(*(point[part] for part in self.parts))
        log_slopes = own.slope[:, None] + own.spread[:, None] * self.log_spreads
        shared = np.exp(np.minimum(log_slopes, 10))
        intercepts = own.shift + own.frequency * log_odds + own.level @ self.levels + own.own_shift
        return own, shared, shared + own.own_slope.reshape(shared.shape), intercepts

    def _clean_log_odds(self, spurious: Any, missing: Any) -> Table:
        """Of each label's frequency less the noise, where a standard error stands in for zero."""

        def clean(frequencies: Table, rate: Any) -> Table:
            variance = (rate * (1 - rate) + 1 / self.n_rows) / self.n_rows
            return frequencies - rate + np.sqrt((frequencies - rate) ** 2 + variance)

        return np.log(clean(self.frequencies, spurious) / clean(1 - self.frequencies, missing))

    def _inform(self, spurious: Any, missing: Any, log_odds: Table) -> Table:
        """Fisher's information on each label's shift, if all rows were alike."""
        clean, width = expit(log_odds), 1 - spurious - missing
        noisy = spurious + width * clean
        return self.n_sampled * (width * clean * (1 - clean)) ** 2 / (noisy * (1 - noisy))

    def _penalise(self, spurious: Table, missing: Table, log_odds: Table) -> Table:
        """What rates cost besides their likelihood. Both terms favour noise.

        Less noise with weaker slopes explains the labels almost as well, and corrects too little.
        And with less noise, each label's own shift can follow its chance flips: Laplace's
        approximation to integrating it out charges for that.
        """
        volumes = np.log1p(self.shift_freedom**2 * self._inform(spurious, missing, log_odds))
        return _NOISE_BONUS * (1 - spurious - missing)[:, 0] ** 2 + volumes.sum(axis=1) / 2
