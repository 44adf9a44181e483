"""What the learners of scores have in common."""

from abc import abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..base import Holdout, Learner, Scored, Scorer, Weights


class FixedLearner(Learner):
    """Its scores come from a model that is not fitted here, and so has seen no training row."""

    @abstractmethod
    def make_scorer(self, X: Any, Y: Any) -> Scorer:
        """What gives that model's scores."""

    def fit_held_out(self, X: Any, Y: Any, weights: Weights, holdout: Holdout) -> list[Scored]:
        scorer = self.make_scorer(X, Y)
        return [Scored(scorer, scorer.scores(X, 1))]


def check_finite(table: NDArray[Any], name: str) -> None:
    is_finite = np.isfinite(table)
    if not is_finite.all():
        row, column = np.argwhere(~is_finite)[0]
        raise ValueError(f"{name} must be finite, but column {column} holds {table[row, column]}")
