"""Binary relevance with a tuned threshold: the baseline to beat on F1."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from ..._plan import Plan
from ..._utils.aliases import FeatureMatrix, LabelMatrix, Seed
from ...baselines import BinaryRelevance
from ...metrics import f_score
from .data import with_nan

# From the top, so that of equally good thresholds the one that predicts least is taken.
_THRESHOLDS = np.arange(38, 0, -1) / 40


class TunedRelevance(BinaryRelevance):
    """One threshold for all labels, chosen for example F1 on held-out marginals."""

    def __init__(
        self,
        estimator: str | BaseEstimator = "forest",
        *,
        estimator_params: dict[str, Any] | None = None,
        per: str = "pair",
        n_jobs: int | None = -1,
        random_state: Seed = None,
    ) -> None:
        super().__init__(
            estimator, estimator_params=estimator_params, n_jobs=n_jobs, random_state=random_state
        )
        self.per = per

    def _fit(self, plan: Plan, X: FeatureMatrix, Y: LabelMatrix) -> None:
        self._model, held_out = plan.fit_held_out(X, Y)
        truth = with_nan(Y.toarray())
        self.threshold_ = max(_THRESHOLDS, key=lambda value: f_score(truth, held_out > value))

    def _labels(self, X: FeatureMatrix) -> NDArray[np.bool_]:
        return self._marginals(X) > self.threshold_
