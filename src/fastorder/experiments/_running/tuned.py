"""Binary relevance with a tuned threshold: the baseline to beat on F1."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._calibration import fit_held_out
from ..._learners import Learner
from ...baselines import BinaryRelevance
from ...metrics import f_score

# From the top, so that of equally good thresholds the one that predicts least is taken.
_THRESHOLDS = np.arange(38, 0, -1) / 40


class TunedBinaryRelevance(BinaryRelevance):
    """BR with one threshold for all labels, `threshold_`, chosen for example F1.

    It is chosen on the training labels as given, from marginals that are out of bag for forests
    and cross-validated otherwise.
    """

    def _fit(self, learner: Learner, X: Any, Y: Any) -> None:
        self._model, marginals = fit_held_out(learner, X, Y, None)
        truth = Y.toarray()
        self.threshold_ = max(_THRESHOLDS, key=lambda value: f_score(truth, marginals > value))

    def _labels(self, X: Any) -> NDArray[np.bool_]:
        return self._marginals(X) > self.threshold_
