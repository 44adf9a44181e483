"""Calibrated label ranking: each label's votes against the others, and a threshold."""

import numpy as np
from numpy.typing import NDArray

from .._learners import Model
from .._utils.aliases import FeatureMatrix, Floats
from .._utils.threads import cut
from .._variants import check_option, count_pairs, count_rows_that_fit

FORMS = ("original", "paper")


def sum_votes(proba: Floats, n_labels: int) -> Floats:
    """Each label's sum of P(it is over another, given that the two differ), `(n, K)`."""
    votes = np.zeros((len(proba), n_labels))
    differ = proba[:, :, 0] + proba[:, :, 1]
    differ[differ == 0] = 1
    for state, winners in enumerate(np.triu_indices(n_labels, 1)):
        np.add.at(votes.T, winners, (proba[:, :, state] / differ).T)
    return votes


def count_votes(model: Model, X: FeatureMatrix, n_labels: int, n_threads: int) -> Floats:
    """`sum_votes` of a model's pairs, a few rows at a time."""
    votes = np.zeros((X.shape[0], n_labels))
    if n_labels > 1:
        for rows in cut(X.shape[0], count_rows_that_fit(4 * count_pairs(n_labels))):
            votes[rows] = sum_votes(model.pair_proba(X[rows], n_threads), n_labels)
    return votes


def rank(marginals: Floats, votes: Floats, form: str) -> tuple[Floats, int]:
    """The scores, and their largest possible value. A single label has only its own model."""
    check_option("form", form, FORMS)
    n_labels = marginals.shape[1]
    if form == "original" or n_labels == 1:
        return votes + marginals, n_labels
    return votes, n_labels - 1


def calibrate(marginals: Floats, votes: Floats, form: str) -> NDArray[np.bool_]:
    """The labels that score at least as much as the calibration label."""
    scores, _ = rank(marginals, votes, form)
    # Forests give multiples of 0.01, so the two sums often tie but for their rounding.
    return scores >= (1 - marginals).sum(axis=1, keepdims=True) - 1e-9
