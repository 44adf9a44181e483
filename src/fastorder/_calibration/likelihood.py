"""Fitting a calibration, and the rates of noise, by the likelihood of the labels as observed.

Noisy or rare labels say little about their own calibration. So a label's slope and intercept are
those that all labels share, plus a part for that label alone, which a prior keeps small.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import Bounds, minimize
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning

from .._ext.labels.odds import find_residuals
from .._labels import UNKNOWN
from .._utils.warn import warn_caller
from .chances import FOREST_MARGIN, NEVER_EMPTY, Array, Calibration, to_features, to_odds
from .noise import LEAST_RATE, Noise, Rates, list_given

# An estimate leaves at least this much of a difference between two probabilities.
_LEAST_WIDTH = 0.1
# A sample of rows settles the weights. It has so many cells for each row of the whole, within these
# bounds, and so costs less than the learner does.
_CELLS_PER_ROW, _LEAST_CELLS, _MOST_CELLS = 16, 2**17, 2**19
_LEAST_ROWS = 128
# How near to the optimum the search ends, in standard errors.
_TOLERANCE = 0.1
# An estimate starts at this share of its bound. At the bound itself the likelihood is very steep.
_START = 0.8
# The search takes 10 to 50 steps.
_MAX_STEPS = 500
# The step of a numerical derivative by a rate.
_RATE_STEP = 1e-8
# Keeps the logarithm and the inverse of a constant feature's variance finite.
_LEAST_VARIANCE = 1e-3


class _Weights(NamedTuple):
    """What is fitted, besides the rates."""

    log_slope: Array  # of each model
    power: Array  # by which power of its features' deviation a label's slope grows, for each model
    label_slope: Array  # of each model and label
    shift: Array  # from the log-odds of a label's clean frequency
    label_shift: Array
    empty_slope: Array  # of an empty row's log-odds, on each model's standardised sum
    empty_shift: Array


# The weights' normal priors, each a mean and a deviation. The models share the means of slopes.
# A forest's marginals are too timid.
_SLOPE, _LOG_SLOPE_DEVIATION = 2, 1
_POWER_DEVIATION = 0.5
_SHIFT_DEVIATION = 2.5
# A label's parts are small enough not to follow chance flips.
_LABEL_SLOPE_DEVIATION, _LABEL_SHIFT_DEVIATION = 0.15, 0.5
# Empty rows have low marginals.
_EMPTY_SLOPE, _EMPTY_SLOPE_DEVIATION = -0.5, 0.5
# Most data has few empty rows. Where noise hides them, the prior decides alone. It then lies
# between data without such rows and data that is half empty, so that the F1 rule guesses labels
# only where some are likely.
_EMPTY_SHIFT, _HIDDEN_EMPTY_SHIFT, _EMPTY_SHIFT_DEVIATION = -3, -1.25, 1
# They go from seen to hidden as the error of a row's number of labels passes about 1.
_HIDING_ERRORS = 0.75, 1.25
# Less noise with weaker slopes explains the labels almost as well, and corrects too little. So the
# log-prior of a rate rises with this slope.
_NOISE_PREFERENCE = 3


def fit_calibration(
    marginals: Array,
    observed: NDArray[np.uint8],
    weights: NDArray[np.float64],
    noise: Noise,
    random: np.random.RandomState,
    margin: float | Array = FOREST_MARGIN,
    allow_empty: bool = True,
) -> Calibration:
    """The likeliest calibration of held-out `marginals`, `(models, n, K)`, and the rates."""
    n_models, _, n_labels = marginals.shape
    given = list_given(noise)
    if not n_labels:
        least = Rates(*(rate or 0.0 for rate in given))
        return Calibration(least, np.zeros((n_models, 0)), np.zeros(0), np.zeros(n_models + 1))
    posterior = Posterior(marginals, observed, weights, noise, random, margin, allow_empty)
    point, rates = _search(posterior, n_rates=2 if isinstance(noise, tuple) else 1)
    estimates = (
        round(float(found), 5) if rate is None else rate
        for found, rate in zip(rates, given, strict=True)
    )
    return Calibration(Rates(*estimates), *posterior.export(point, rates), margin)


def _search(posterior: "Posterior", n_rates: int) -> tuple[Array, Rates]:
    """The likeliest weights and rates: a pair, or one for both."""
    low, high = posterior.rate_bounds
    to_pair = np.eye(2) if n_rates == 2 else np.ones((2, 1))
    first = np.maximum(low, _START * high)
    # The variables are in standard errors, in which the search takes few steps. For a rate it
    # moves the square root, whose error hardly depends on the rate.
    errors = posterior.guess_errors(Rates(*first))
    root_errors = 0.5 / np.sqrt(posterior.n_cells @ to_pair + 1)

    def unpack(variables: Array) -> tuple[Array, Rates]:
        roots = variables[-n_rates:] * root_errors
        return posterior.means + variables[:-n_rates] * errors, Rates(*to_pair @ roots**2)

    def pack(offset: float, rates: Array) -> Array:
        return np.append(np.full(len(errors), offset), np.sqrt(rates[:n_rates]) / root_errors)

    def objective(variables: Array) -> tuple[float, Array]:
        loss, by_weight, by_rate = posterior.evaluate(*unpack(variables))
        by_root = by_rate @ to_pair * 2 * variables[-n_rates:] * root_errors
        return loss, np.append(by_weight * errors, by_root * root_errors)

    found = minimize(
        objective,
        pack(0, first),
        method="L-BFGS-B",
        jac=True,
        bounds=Bounds(pack(-np.inf, low), pack(np.inf, high)),
        options={"gtol": _TOLERANCE, "ftol": 0, "maxfun": _MAX_STEPS},
    )
    if found.nfev > _MAX_STEPS:
        warn_caller(
            f"the calibration has not converged in {_MAX_STEPS} steps, so probabilities and "
            "noise_ may be off",
            ConvergenceWarning,
        )
    return unpack(found.x)


class Posterior:
    """Minus the log-posterior of the rates and a point: the `_Weights` end to end."""

    def __init__(
        self,
        marginals: Array,
        observed: NDArray[np.uint8],
        weights: NDArray[np.float64],
        noise: Noise,
        random: np.random.RandomState,
        margin: float | Array = FOREST_MARGIN,
        allow_empty: bool = True,
    ) -> None:
        n_models, n_rows, n_labels = marginals.shape
        ones = np.einsum("n,nk->k", weights, observed == 1)
        known = np.einsum("n,nk->k", weights, observed != UNKNOWN)
        # A label without a known cell has the frequency that its marginals give it.
        self.is_known = known > 0
        self.n_rows = np.where(self.is_known, known, n_rows).clip(1)
        self.frequencies = np.minimum(ones / self.n_rows, 1)
        self.frequencies[~self.is_known] = marginals[:, :, ~self.is_known].mean(axis=(0, 1))
        self.rate_bounds = self._bound_rates(noise)

        n_cells = np.clip(_CELLS_PER_ROW * n_rows, _LEAST_CELLS, _MOST_CELLS)
        size = max(_LEAST_ROWS, n_cells // n_labels)
        if n_rows > size:
            rows = random.choice(n_rows, size, replace=False)
            marginals, observed, weights = marginals[:, rows], observed[rows], weights[rows]
        self.observed = np.ascontiguousarray(observed)
        self.weights = weights
        self.n_sampled = known * (len(weights) / n_rows)
        self.n_cells = np.array([weights @ (observed == value).sum(axis=1) for value in (0, 1)])

        features, sums = to_features(marginals, margin)
        self.centres = features.mean(axis=1, dtype=np.float64)
        self.features = features - self.centres[:, None].astype(np.float32)
        self.variances = self.features.var(axis=1)
        self.log_deviations = _compare_deviations(self.variances, ones * (ones < known))
        self.sum_means = sums.mean(axis=1)
        self.sum_deviations = np.sqrt(sums.var(axis=1) + _LEAST_VARIANCE)
        self.row_features = (sums - self.sum_means[:, None]) / self.sum_deviations[:, None]

        priors = [
            (n_models, np.log(_SLOPE / n_models), _LOG_SLOPE_DEVIATION),
            (n_models, 0, _POWER_DEVIATION),
            (n_models * n_labels, 0, _LABEL_SLOPE_DEVIATION),
            (1, 0, _SHIFT_DEVIATION),
            (n_labels, 0, _LABEL_SHIFT_DEVIATION),
            (n_models, _EMPTY_SLOPE / n_models, _EMPTY_SLOPE_DEVIATION),
            (1, self._expect_empty_rows() if allow_empty else NEVER_EMPTY, _EMPTY_SHIFT_DEVIATION),
        ]
        sizes, means, deviations = zip(*priors, strict=True)
        self.means = np.repeat(means, sizes)
        self.deviations = np.repeat(deviations, sizes)
        ends = np.cumsum(sizes)
        self.parts = [slice(end - size, end) for end, size in zip(ends, sizes, strict=True)]

    def guess_errors(self, rates: Rates) -> Array:
        """Approximate standard errors of a point."""
        by_label = self._find_information(*rates, self._clean_log_odds(*rates))
        by_slope = by_label * self.variances
        by_row = self.weights.sum() * expit(_EMPTY_SHIFT) * rates.width**2
        information = _Weights(
            log_slope=by_slope.sum(axis=1),
            power=(by_slope * self.log_deviations**2).sum(axis=1),
            label_slope=by_slope,
            shift=by_label.sum(),
            label_shift=by_label,
            empty_slope=np.full(len(self.row_features), by_row),
            empty_shift=by_row,
        )
        precision = np.concatenate(information, axis=None) + self.deviations**-2
        return precision**-0.5

    def evaluate(self, point: Array, rates: Rates) -> tuple[float, Array, Array]:
        """The loss and its gradients, which compare the labels before and after they are seen."""
        # The rates as they are, and with either one a step higher.
        spurious, missing = (np.array(rates) + _RATE_STEP * np.eye(3, 2, -1)).T[:, :, None]
        log_odds = self._clean_log_odds(spurious, missing)
        parts, shared_slopes, slopes, intercepts = self._read(point, log_odds[0])
        scores = np.einsum("mnk,mk->nk", self.features, slopes.astype(np.float32))
        scores += intercepts.astype(np.float32)
        residuals = to_odds(scores)
        gains = np.empty(len(scores))
        n_present = np.empty((len(scores), 2))
        find_residuals(residuals, self.observed, rates.ratios, gains, n_present)
        empty = parts.empty_slope @ self.row_features + parts.empty_shift
        # The chance of what was seen, as a multiple of its chance if no label is present.
        likelihood = self.weights @ (np.logaddexp(empty, gains) - np.logaddexp(0, empty))
        likelihood += self.n_cells @ np.log([1 - rates.spurious, rates.spurious])

        not_empty = self.weights * expit(gains - empty)
        residuals *= not_empty.astype(np.float32)[:, None]
        by_label = np.einsum("nk->k", residuals)
        by_slope = np.einsum("mnk,nk->mk", self.features, residuals)
        by_row = self.weights - not_empty - self.weights * expit(empty)
        gradient = _Weights(
            log_slope=(by_slope * shared_slopes).sum(axis=1),
            power=(by_slope * shared_slopes * self.log_deviations).sum(axis=1),
            label_slope=by_slope,
            shift=by_label.sum(),
            label_shift=by_label,
            empty_slope=self.row_features @ by_row,
            empty_shift=by_row.sum(),
        )
        present = not_empty @ n_present
        absent = self.n_cells - present
        wrong = np.array([absent[1], present[0]])
        right = np.array([absent[0], present[1]])
        by_rate = wrong / rates - right / (1 - np.array(rates))
        by_rate += (log_odds[1:] - log_odds[0]) @ by_label / _RATE_STEP

        # With less noise, each label's shift can follow its chance flips. Laplace's approximation
        # to integrating the shifts out charges for that.
        information = self._find_information(spurious, missing, log_odds)
        charges = np.log1p(_LABEL_SHIFT_DEVIATION**2 * information).sum(axis=1) / 2
        charges -= _NOISE_PREFERENCE * (spurious + missing)[:, 0]
        distances = (point - self.means) / self.deviations
        loss = distances @ distances / 2 + charges[0] - likelihood
        by_weight = distances / self.deviations - np.concatenate(gradient, axis=None)
        return loss, by_weight, (charges[1:] - charges[0]) / _RATE_STEP - by_rate

    def export(self, point: Array, rates: Rates) -> tuple[Array, Array, Array]:
        """A calibration's arrays, for features that are not centred."""
        parts, _, slopes, intercepts = self._read(point, self._clean_log_odds(*rates))
        empty_slopes = parts.empty_slope / self.sum_deviations
        return (
            slopes,
            intercepts - (slopes * self.centres).sum(axis=0),
            np.append(empty_slopes, parts.empty_shift - empty_slopes @ self.sum_means),
        )

    def _bound_rates(self, noise: Noise) -> tuple[Array, Array]:
        """Noise alone makes each value of each label at least as frequent as its rate."""
        shares = np.array([self.frequencies, 1 - self.frequencies])
        errors = np.sqrt((shares.prod(axis=0) + 1 / self.n_rows) / self.n_rows)
        # About the largest error among so many frequencies, in standard errors.
        largest = np.sqrt(2 * np.log(shares.size))
        high = (shares + largest * errors).min(axis=1, where=self.is_known, initial=1)
        given = list_given(noise)
        low = np.array([max(rate or 0, LEAST_RATE) for rate in given])
        high *= [rate is None for rate in given]
        if isinstance(noise, tuple):
            room = max(1 - _LEAST_WIDTH - low.sum(), 0)
            high *= min(1, room / max(high.sum(), LEAST_RATE))
        else:
            high[:] = min(*high, (1 - _LEAST_WIDTH) / 2)
        return low, np.maximum(low, high)

    def _expect_empty_rows(self) -> float:
        """The prior log-odds of an empty row.

        Spurious 1s add an error to each label's frequency. Once these errors sum to one label a
        row, the labels fit alike with few and with many empty rows.
        """
        rates = Rates(*self.rate_bounds[1])
        errors = np.sqrt(rates.spurious * (1 - rates.spurious) / self.n_rows) / rates.width
        return float(np.interp(errors.sum(), _HIDING_ERRORS, [_EMPTY_SHIFT, _HIDDEN_EMPTY_SHIFT]))

    def _read(self, point: Array, log_odds: Array) -> tuple[_Weights, Array, Array, Array]:
        """The weights, the shared part of the labels' slopes, their slopes and their intercepts."""
        parts = _Weights(*(point[part] for part in self.parts))
        log_slopes = parts.log_slope[:, None] + parts.power[:, None] * self.log_deviations
        # A line search may try a step that would overflow.
        shared_slopes = np.exp(np.minimum(log_slopes, 10))
        slopes = shared_slopes + parts.label_slope.reshape(shared_slopes.shape)
        return parts, shared_slopes, slopes, log_odds + parts.shift + parts.label_shift

    def _clean_log_odds(self, spurious: float | Array, missing: float | Array) -> Array:
        """Of each label's frequency less the noise, where a standard error stands in for zero."""

        def clean(frequencies: Array, rate: float | Array) -> Array:
            variance = (rate * (1 - rate) + 1 / self.n_rows) / self.n_rows
            return frequencies - rate + np.sqrt((frequencies - rate) ** 2 + variance)

        return np.log(clean(self.frequencies, spurious) / clean(1 - self.frequencies, missing))

    def _find_information(
        self, spurious: float | Array, missing: float | Array, log_odds: Array
    ) -> Array:
        """Fisher's information on each label's shift, if all rows were alike."""
        clean = expit(log_odds)
        width = 1 - spurious - missing
        noisy = spurious + width * clean
        return self.n_sampled * (width * clean * (1 - clean)) ** 2 / (noisy * (1 - noisy))


def _compare_deviations(variances: Array, counts: Array) -> Array:
    """The logarithm of each feature's deviation, less its mean over the labels that are present.

    A label with a count of 0 gets 0, and so the slope that the others share.
    """
    if not counts.any():
        return np.zeros(variances.shape)
    logs = np.log(variances + _LEAST_VARIANCE) / 2
    return (logs - np.average(logs, axis=1, weights=counts, keepdims=True)) * (counts > 0)
