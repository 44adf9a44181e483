"""The learner "auto": the joint forest and a ridge regression, for the calibration to blend."""

import math

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from .._labels import UNKNOWN
from .._utils.aliases import FeatureMatrix, Floats, LabelMatrix, Seed
from .._utils.threads import count_threads
from .base import Holdout, Learner, Scored, Weights
from .joint_forest.growth import JointSettings
from .joint_forest.learner import JointLearner
from .linear.features import Features
from .linear.kernel import fit_kernel
from .linear.learner import MAX_COEFFICIENTS, fill_weights, fit_linear
from .linear.problem import draw_rows, take_holdout

# The kernel's time is cubic in its rows, and its memory is 8 bytes for each pair of them.
_KERNEL_ROWS = 10_000
# It keeps these rows dense. More features are usually words, which a linear model suits.
_KERNEL_FEATURES = 4096
# Leaves grow with the root of the rows, which keeps the forest of a large table small.
_LEAST_LEAF = 3
_LEAF_PER_ROOT = 1 / 30
_COMPONENTS = 32


class AutoSettings(BaseEstimator):
    """There is nothing to tune."""

    def __init__(self, random_state: Seed = None) -> None:
        self.random_state = random_state


class AutoLearner(Learner):
    dtype = JointLearner.dtype

    def fit_held_out(
        self, X: FeatureMatrix, Y: LabelMatrix, weights: Weights, holdout: Holdout
    ) -> list[Scored]:
        settings = JointSettings(
            n_components=_COMPONENTS,
            max_features=2 * math.isqrt(X.shape[1]),
            min_samples_leaf=max(_LEAST_LEAF, round(_LEAF_PER_ROOT * math.sqrt(X.shape[0]))),
            random_state=self.prototype.random_state,
        )
        forest = JointLearner(settings, self.n_jobs, self.verbose)
        scorers = forest.fit_held_out(X, Y, weights, holdout)
        if X.shape[1] * Y.shape[1] <= MAX_COEFFICIENTS:
            scorers.append(self._fit_ridge(X, Y, fill_weights(weights, X.shape[0]), holdout))
        return scorers

    def _fit_ridge(
        self, X: FeatureMatrix, Y: LabelMatrix, weights: Floats, holdout: Holdout
    ) -> Scored:
        """A linear model of all rows, or a kernel on a sample if its held-out errors are less."""
        features = Features.of(X, weights)
        linear = fit_linear(features, Y, weights, holdout)
        rows = draw_rows(holdout, X.shape[0], _KERNEL_ROWS)
        if len(rows) > _KERNEL_ROWS or X.shape[1] > _KERNEL_FEATURES or not len(features.columns):
            return linear
        kernel = fit_kernel(X[rows], features, Y[rows], weights[rows], take_holdout(holdout, rows))
        labels = Y[rows].toarray(order="C")
        linear_loss = weights[rows] @ _find_losses(linear.scores[rows], labels)
        if linear_loss <= weights[rows] @ _find_losses(kernel.scores, labels):
            return linear
        scores = np.empty(Y.shape)
        scores[rows] = kernel.scores
        others = np.delete(np.arange(len(scores)), rows)
        scores[others] = kernel.scorer.scores(X[others], count_threads(self.n_jobs))
        return Scored(kernel.scorer, scores)


def _find_losses(scores: Floats, labels: NDArray[np.uint8]) -> Floats:
    """Each row's Brier score over its known cells."""
    return np.square(scores.clip(0, 1) - labels).sum(axis=1, where=labels != UNKNOWN)
