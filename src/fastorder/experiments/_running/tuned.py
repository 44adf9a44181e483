"""Binary relevance with a tuned threshold: the baseline to beat on F1."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._estimators.inputs import check_features, check_labels
from ...metrics import f_score
from .models import Models

# From the top, so that of equally good thresholds the one that predicts least is taken.
_THRESHOLDS = np.arange(38, 0, -1) / 40


def predict_tuned(models: Models, seed: int, X: Any, Y: Any, X_test: Any) -> NDArray[np.int8]:
    """Labels by one threshold for all, chosen for example F1 on held-out marginals of Y."""
    labels = check_labels(Y, unknown=True)
    plan = models.make_plan(labels, "labels", seed)
    X, X_test = (check_features(None, rows, plan.learner.dtype, reset=True) for rows in (X, X_test))
    model, held_out = plan.fit_held_out(X, labels)
    threshold = max(_THRESHOLDS, key=lambda value: f_score(Y, held_out > value))
    return (model.marginals(X_test, 1) > threshold).astype(np.int8)
