"""From held-out scores to a calibrated model."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.utils import check_random_state

from .._labels import find_frequencies, has_unknown
from .._learners import Learner, Model
from .._utils.threads import count_threads
from .._variants import MAX_PAIR_LABELS, N_STATES
from .held_out import HeldOut
from .model import CorrectedModel, Thresholds
from .noise import Noise
from .odds_ratios import fit_log_ratios
from .thresholds import find_macro_thresholds, find_recall_thresholds, share_of_recall

# A random sample of so many rows, or of so many cells if that is more, settles the recall.
_RECALL_ROWS, _RECALL_CELLS = 2**11, 2**21


def must_calibrate(learner: Learner, Y: Any) -> bool:
    """Whether pair probabilities can only come from calibrated marginals."""
    return not learner.has_pairs or has_unknown(Y)


def fit_corrected(
    learner: Learner, X: Any, Y: Any, weights: Any, order: str, noise: Noise = None
) -> CorrectedModel:
    random, n_labels = check_random_state(learner.seed), Y.shape[1]
    held = HeldOut.fit(learner, X, Y, weights, noise, random)
    marginals, rates = held.marginals(), held.calibration.rates

    pairs: Model | NDArray[np.float64]
    if not must_calibrate(learner, Y):
        has_pairs = learner.is_one_model or n_labels == 1
        pairs = held.scorers[-1] if has_pairs else learner.fit(X, Y, weights, "preorder")
    elif n_labels > MAX_PAIR_LABELS:
        pairs = np.empty(0)
    else:
        table, n_threads = np.zeros((n_labels, n_labels)), count_threads(learner.n_jobs)
        table[np.ix_(held.varied, held.varied)] = fit_log_ratios(
            marginals, held.observed, held.weights, rates, random, n_threads
        )
        pairs = table[np.triu_indices(n_labels, 1)]

    macro = np.full(n_labels, 0.5)
    macro[held.varied] = find_macro_thresholds(marginals, held.weights)
    if len(marginals) > (size := max(_RECALL_ROWS, _RECALL_CELLS // n_labels)):
        rows = random.choice(len(marginals), size, replace=False)
        held, marginals = held.take(rows), marginals[rows]
    # Without spurious 1s, the given ones are a fair sample of the true ones.
    truth = held.marginals(with_labels=True) if rates.spurious else held.observed == 1
    # The calibration has seen these rows' labels, so only scores from before it give a guarantee.
    scores = held.scores if learner.is_fixed else share_of_recall(marginals)
    recall = find_recall_thresholds(scores, truth, held.weights, not learner.is_fixed)
    return CorrectedModel(
        tuple(held.scorers),
        pairs,
        held.calibration,
        held.constants,
        N_STATES[order],
        held.link,
        Thresholds(macro, recall, learner.is_fixed),
    )


def fit_held_out(learner: Learner, X: Any, Y: Any, weights: Any) -> tuple[Model, NDArray[Any]]:
    """A model of the labels, and each row's marginals by models that have not seen that row."""
    random = check_random_state(learner.seed)
    if not learner.has_pairs:
        held = HeldOut.fit(learner, X, Y, weights, None, random)
        model: Model = CorrectedModel(
            tuple(held.scorers), np.empty(0), held.calibration, held.constants, 2, held.link
        )
        return model, held.spread(held.marginals(), held.constants)
    model, scores = learner.fit_held_out(X, Y, weights, random)
    marginals = scores if learner.tree_params else expit(scores)
    # A row that every tree has seen, or the only one, is told nothing but the frequencies.
    marginals[np.isnan(marginals).any(axis=1)] = find_frequencies(Y, weights)
    return model, marginals
