"""The calibration stage: from a learner to held-out scores, and from those to a model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._labels import UNKNOWN, find_constants
from .._learners import Holdout, Learner, Model, Scored, Scorer, Weights
from .._utils.threads import count_threads, cut
from .._variants import MAX_PAIR_LABELS
from .chances import Calibration, find_margins
from .forests import make_second, relabel
from .groups import TrainingRows
from .held_out import BLOCK_CELLS, HeldOut
from .likelihood import fit_calibration
from .link import Link
from .link_fitting import fit_link
from .model import MAX_LABELS, CalibratedModel
from .noise import Noise, warn_if_contradicted
from .odds_ratios import fit_log_ratios
from .thresholds import (
    Thresholds,
    find_macro_thresholds,
    find_recall_thresholds,
    share_of_recall,
)

# The training rows' marginals are held in dense tables.
_MAX_CELLS = 2**27
# A random sample of so many rows, or of so many cells if that is more, settles the recall.
_RECALL_ROWS = 2**11
_RECALL_CELLS = 2**21


@dataclass(frozen=True)
class Calibrator:
    """The calibration of one plan.

    With `has_second_forest`, a joint forest on the relabelled rows is a further scorer. Scores are
    fixed if they come from a model that has seen none of the rows.
    """

    learner: Learner
    noise: Noise
    allow_empty: bool
    n_folds: int
    has_second_forest: bool
    has_fixed_scores: bool

    def check_size(self, n_rows: int, n_labels: int) -> None:
        if n_labels > MAX_LABELS or n_rows * n_labels > _MAX_CELLS:
            raise ValueError(
                f"{n_rows} rows of {n_labels} labels is past the limit for noise and calibration, "
                f'of {MAX_LABELS} labels and {_MAX_CELLS} cells; "joint-forest" with rule="f1" '
                "works without them"
            )

    def hold_out(self, X: Any, Y: Any, weights: Weights, groups: Any) -> HeldOut:
        """Score each row by models that have not seen it, and calibrate those scores."""
        self.check_size(*Y.shape)
        constants = find_constants(Y)
        if self.has_fixed_scores:
            # Their model may know a label that does not vary in these rows.
            constants[:] = -1
            rows = TrainingRows.apart(X, Y, weights)
        else:
            rows = TrainingRows.gather(X, Y, weights, groups)
        varied = np.flatnonzero(constants < 0)
        # A label that every row has leaves the others free to be absent.
        allow_empty = self.allow_empty or bool((constants == 1).any())
        is_weighted = np.ptp(rows.masses) > 0 and (
            weights is not None or self.learner.takes_weights
        )
        fit_weights = rows.masses if is_weighted else None
        random = np.random.RandomState(self.learner.seed)
        holdout = Holdout(random, self.n_folds, rows.groups)
        tables = _Tables(rows, varied, random)

        for scored in self.learner.fit_held_out(rows.X, rows.Y, fit_weights, holdout):
            tables.add(scored)
        calibration = tables.calibrate(self.noise, allow_empty)
        if self.has_second_forest and len(varied):
            # The inferred labels only choose the splits. In the leaves they would hand each row its
            # own noise back through its neighbours, and the calibration would trust it.
            guide = None
            if any(calibration.rates) or UNKNOWN in rows.Y.data:
                guide = relabel(calibration, tables.uncalibrated, tables.observed)
            second = make_second(self.learner, len(rows.masses), X.shape[1], calibration.rates)
            (scored,) = second.fit_held_out(rows.X, rows.Y, fit_weights, holdout, guide)
            tables.add(scored)
            calibration = tables.calibrate(self.noise, allow_empty)
        if len(varied):
            mean_marginals = tables.uncalibrated.mean(axis=0)
            warn_if_contradicted(self.noise, mean_marginals, tables.observed, tables.weights)
        return HeldOut(
            self.noise,
            allow_empty,
            tables.scorers,
            tables.links,
            calibration,
            constants,
            rows.places,
            tables.weights,
            tables.observed,
            tables.first_scores,
            tables.uncalibrated,
            random,
        )

    def make_model(self, held_out: HeldOut, pairs: Scorer | None, n_states: int) -> CalibratedModel:
        """The model, with the correlations of `pairs`, or else with odds ratios."""
        marginals = held_out.marginals()
        source = pairs if isinstance(pairs, Model) else self._fit_odds_ratios(held_out, marginals)
        return CalibratedModel(
            tuple(held_out.scorers),
            tuple(held_out.links),
            held_out.calibration,
            held_out.constants,
            source,
            n_states,
            self._fit_thresholds(held_out, marginals),
        )

    def _fit_odds_ratios(self, held_out: HeldOut, marginals: NDArray[Any]) -> NDArray[np.float64]:
        n_labels = len(held_out.constants)
        if n_labels > MAX_PAIR_LABELS:
            return np.empty(0)
        table = np.zeros((n_labels, n_labels))
        table[np.ix_(held_out.varied, held_out.varied)] = fit_log_ratios(
            marginals,
            held_out.observed,
            held_out.weights,
            held_out.calibration.rates,
            held_out.random,
            count_threads(self.learner.n_jobs),
        )
        return table[np.triu_indices(n_labels, 1)]

    def _fit_thresholds(self, held_out: HeldOut, marginals: NDArray[Any]) -> Thresholds:
        n_labels = len(held_out.constants)
        macro_f1 = np.full(n_labels, 0.5)
        macro_f1[held_out.varied] = find_macro_thresholds(marginals, held_out.weights)

        sample_size = max(_RECALL_ROWS, _RECALL_CELLS // n_labels)
        if len(marginals) > sample_size:
            sample = held_out.random.choice(len(marginals), sample_size, replace=False)
            held_out = held_out.take(sample)
            marginals = marginals[sample]
        truth = _estimate_truth(held_out)
        # The calibration has seen these rows' labels: only scores from before it give a guarantee.
        scores = held_out.scores if self.has_fixed_scores else share_of_recall(marginals)
        recall = find_recall_thresholds(scores, truth, held_out.weights, not self.has_fixed_scores)
        return Thresholds(macro_f1, recall, self.has_fixed_scores)


def _estimate_truth(held_out: HeldOut) -> NDArray[Any]:
    """Each cell's chance of being a true 1, erring high, so that a recall is not overrated."""
    is_given = held_out.observed == 1
    rates = held_out.calibration.rates
    # Without spurious 1s, the given ones are a fair sample of the true ones.
    if not rates.spurious:
        return is_given
    # True 1s with low scores hide among the spurious ones, whose number is known only up to its
    # standard error. So that many more of the given 1s count as true.
    n_spurious = rates.spurious * max(held_out.weights.sum() * is_given.shape[1], 1)
    hidden_share = min(np.sqrt((1 - rates.spurious) / n_spurious) / rates.width, 1)
    truth = held_out.marginals(with_labels=True)
    truth[is_given] += hidden_share * (1 - truth[is_given])
    return truth


class _Tables:
    """The scorers so far, and their held-out marginals, as `HeldOut` describes them."""

    def __init__(
        self, rows: TrainingRows, varied: NDArray[np.intp], random: np.random.RandomState
    ) -> None:
        self.varied = varied
        self.random = random
        self.masses = rows.masses
        self.weights = rows.masses * (rows.n_effective / rows.masses.sum())
        self.observed = rows.Y[:, varied].toarray(order="C")
        self.frequencies = rows.frequencies[varied]
        self.scorers: list[Scorer] = []
        self.links: list[Link | None] = []
        self.uncalibrated = np.empty((0, *self.observed.shape), np.float32)

    def add(self, scored: Scored) -> None:
        scores = scored.scores
        if len(self.varied) < scores.shape[1]:
            scores = scores.take(self.varied, axis=1)
        link = None
        if not scored.are_marginals:
            link = fit_link(scores, self.observed, self.weights, self.random)
        table = np.empty(scores.shape, np.float32)
        for rows in cut(len(scores), BLOCK_CELLS // max(len(self.varied), 1)):
            marginals = (
                self._restore_share(scores, rows) if link is None else link.apply(scores[rows])
            )
            is_seen = np.isnan(marginals).any(axis=1)
            marginals[is_seen] = self.frequencies
            self.weights[rows][is_seen] = 0
            table[rows] = marginals
        if not self.scorers:
            self.first_scores = table if link is None else scores
        self.scorers.append(scored.scorer)
        self.links.append(link)
        self.uncalibrated = np.concatenate([self.uncalibrated, table[None]])

    def calibrate(self, noise: Noise, allow_empty: bool) -> Calibration:
        margins = find_margins(self.links)
        return fit_calibration(
            self.uncalibrated, self.observed, self.weights, noise, self.random, margins, allow_empty
        )

    def _restore_share(self, marginals: NDArray[Any], rows: slice) -> NDArray[Any]:
        """Leaving a row out moves its marginals away from its own labels, by its share."""
        observed = self.observed[rows]
        shares = (observed != UNKNOWN) * self.masses[rows, None] / len(self.masses)
        return marginals[rows] + (observed - marginals[rows]) * shares
