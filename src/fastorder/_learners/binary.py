"""The baselines' pickles of version 0.1: the class that they name, and their models."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from .base import Model
from .models import EstimatorModels, Models
from .separate import SeparateModels


class BinaryClassifier(BaseEstimator):
    """The model of one label or contest."""

    models_: Models

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        return self.models_.predict(X, n_threads=1)[:, 0]


def gather_classifiers(
    labels: Sequence[BinaryClassifier],
    contests: Mapping[tuple[int, int], BinaryClassifier] | None = None,
) -> Model:
    """What `Learner.fit_labels`, or with `contests` what `Learner.fit_contests`, would give."""
    pairs = None
    if contests is not None and len(labels) > 1:
        every = combinations(range(len(labels)), 2)
        members = [(contests[pair], [0, 1]) if pair in contests else (None, 2) for pair in every]
        pairs = EstimatorModels(members, 3)
    return SeparateModels(len(labels), pairs, EstimatorModels([(own, [0, 1]) for own in labels], 2))
