"""Marginals of the training rows, each from models that have not seen that row."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import KFold

from ..._utils.threads import count_threads
from ..base import Learner, Model

_FOLDS = 5


def fit_held_out(
    learner: Learner, X: Any, Y: Any, weights: Any, guide: Any = None
) -> tuple[Model, NDArray[Any]]:
    """A model of the labels, and its marginals out of bag or else by cross-validation."""
    model, marginals = learner.fit_out_of_bag(X, Y, weights, guide) or (
        learner.fit_labels(X, Y, weights),
        _cross_validate(learner, X, Y, weights),
    )
    # A row that every tree has seen, or the only one, is told nothing but the frequencies.
    marginals[np.isnan(marginals).any(axis=1)] = Y.mean(axis=0)
    return model, marginals


def _cross_validate(learner: Learner, X: Any, Y: Any, weights: Any) -> NDArray[np.float64]:
    marginals = np.full(Y.shape, np.nan)
    if (n_folds := min(_FOLDS, Y.shape[0])) > 1:
        for seen, held in KFold(n_folds, shuffle=True, random_state=0).split(marginals):
            model = learner.fit_labels(X[seen], Y[seen], None if weights is None else weights[seen])
            marginals[held] = model.marginals(X[held], count_threads(learner.n_jobs))
    return marginals
