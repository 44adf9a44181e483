"""Marginals of the training rows, each from models that have not seen that row."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._learners import Learner, Model


def fit_held_out(
    learner: Learner, X: Any, Y: Any, weights: Any, guide: Any = None
) -> tuple[Model, NDArray[Any]]:
    """A model of the labels, and its marginals out of bag or else by cross-validation."""
    model, marginals = learner.fit_held_out(X, Y, weights, np.random.RandomState(0), guide)
    # A row that every tree has seen, or the only one, is told nothing but the frequencies.
    marginals[np.isnan(marginals).any(axis=1)] = Y.mean(axis=0)
    return model, marginals
