"""The learner "auto": the joint forest and a ridge regression, for the calibration to blend."""

from typing import Any, ClassVar

from sklearn.base import BaseEstimator

from .base import Holdout, Learner, Scored, Scorer, Weights
from .joint_forest.growth import JointSettings
from .joint_forest.learner import JointLearner
from .linear.learner import LinearLearner, LinearSettings


class AutoSettings(BaseEstimator):
    """There is nothing to tune."""

    def __init__(self, random_state: Any = None) -> None:
        self.random_state = random_state


class AutoLearner(Learner):
    dtype = JointLearner.dtype
    readers: ClassVar[dict[str, type[Scorer]]] = {}

    def fit_held_out(self, X: Any, Y: Any, weights: Weights, holdout: Holdout) -> list[Scored]:
        settings = JointSettings(
            n_components=32, min_samples_leaf=3, random_state=self.prototype.random_state
        )
        forest = JointLearner(settings, self.n_jobs, self.verbose)
        ridge = LinearLearner(LinearSettings())
        return [
            *forest.fit_held_out(X, Y, weights, holdout),
            *ridge.fit_held_out(X, Y, weights, holdout),
        ]
