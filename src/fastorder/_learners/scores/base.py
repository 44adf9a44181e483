"""What the learners of scores have in common."""

from abc import abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._utils.aliases import FeatureMatrix, LabelMatrix, MatrixLike
from ..._utils.tables import get_names
from ..base import Holdout, Learner, Scored, Weights


class FixedLearner(Learner):
    """Its scores come from a model that is not fitted here, and so has seen no training row."""

    label_names: list[str] | None = None

    def check_tables(self, X: MatrixLike, Y: MatrixLike) -> None:
        self.label_names = get_names(Y)

    @abstractmethod
    def score(self, X: FeatureMatrix, Y: LabelMatrix) -> Scored:
        """That model's scores, paired with the labels, and what gives them."""

    def fit_held_out(
        self, X: FeatureMatrix, Y: LabelMatrix, weights: Weights, holdout: Holdout
    ) -> list[Scored]:
        return [self.score(X, Y)]


def check_finite(table: NDArray[Any], name: str) -> None:
    is_finite = np.isfinite(table)
    if not is_finite.all():
        row, column = np.argwhere(~is_finite)[0]
        raise ValueError(f"{name} must be finite, but column {column} holds {table[row, column]}")
