"""What the learners of scores have in common."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ..base import Learner, Model

_UNCALIBRATED = "these scores give probabilities only through a calibration"


class ScoreModel(Model):
    """A model that is asked for scores only."""

    dtype: Any = np.float64, np.float32
    has_marginals = False

    @abstractmethod
    def scores(self, X: Any, n_threads: int) -> NDArray[np.float64]: ...

    def pair_proba(self, X: Any, n_threads: int) -> NDArray[np.float64]:
        raise ValueError(_UNCALIBRATED)

    def marginals(self, X: Any, n_threads: int) -> NDArray[np.float64]:
        raise ValueError(_UNCALIBRATED)


class ScoreLearner(Learner):
    dtype: ClassVar[Any] = ScoreModel.dtype
    has_pairs = False
    is_one_model = True

    def fit(self, X: Any, Y: Any, weights: Any, order: str, marginals: bool = True) -> Model:
        raise ValueError(_UNCALIBRATED)

    def fit_held_out(
        self, X: Any, Y: Any, weights: Any, random: np.random.RandomState, guide: Any = None
    ) -> tuple[Model, NDArray[Any]]:
        if not self.is_fixed:
            return super().fit_held_out(X, Y, weights, random)
        model = self.fit_labels(X, Y, weights)
        return model, model.scores(X, 1)


def check_finite(table: NDArray[Any], name: str) -> None:
    if not (is_finite := np.isfinite(table)).all():
        row, column = np.argwhere(~is_finite)[0]
        raise ValueError(f"{name} must be finite, but column {column} holds {table[row, column]}")
