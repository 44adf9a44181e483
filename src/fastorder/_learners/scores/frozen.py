"""A model that the user has fitted, as the source of scores."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._utils.aliases import LabelMatrix
from ..base import Scored
from .base import FixedLearner
from .classifiers import ClassifierScores
from .pairing import pair_scores


class FrozenScores(ClassifierScores):
    dtype = None
    kind = "frozen"

    def scores(self, X: Any, n_threads: int) -> NDArray[np.float64]:
        """X is `GivenRows`, which no other scorer takes."""
        return self.score_rows(X.table, X.shape[0], n_threads)


class FrozenLearner(FixedLearner):
    dtype = None

    def score(self, X: Any, Y: LabelMatrix) -> Scored:
        n_labels = Y.shape[1]
        constants = np.zeros(n_labels, np.int8)
        scores = FrozenScores([(self.prototype, np.arange(n_labels))], constants).scores(X, 1)
        columns = pair_scores(scores, Y, None, self.label_names)
        scorer = FrozenScores([(self.prototype, np.argsort(columns))], constants)
        return Scored(scorer, scores.take(columns, axis=1))
