"""Any learner as a scikit-learn classifier of one 0/1 target."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d

from .inputs import check_features, check_labels, check_weights
from .learner import Learner, predict_marginals, set_input_tags


class BinaryClassifier(ClassifierMixin, BaseEstimator):
    """The model that `OrderClassifier` fits for one label. `classes_` is always 0 and 1."""

    def __init__(
        self, estimator: Any = "forest", random_state: Any = None, estimator_params: Any = None
    ) -> None:
        self.estimator = estimator
        self.random_state = random_state
        self.estimator_params = estimator_params

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "BinaryClassifier":
        learner = Learner(self.estimator, self.estimator_params, self.random_state, n_jobs=1)
        X = check_features(self, X, learner.dtype, reset=True)
        Y = check_labels(column_or_1d(y)[:, None])
        self.models_ = learner.fit_labels(*check_weights(X, Y, sample_weight))
        self.classes_ = np.arange(2)
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        check_is_fitted(self, "models_")
        X = check_features(self, X, self.models_.dtype, reset=False)
        positive = predict_marginals(self.models_, X, n_threads=1)
        return np.hstack([1 - positive, positive])

    def predict(self, X: Any) -> NDArray[np.intp]:
        return self.predict_proba(X).argmax(axis=1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        set_input_tags(tags, self.estimator)
        return tags


def make_classifier(
    estimator: Any, random_state: Any = None, estimator_params: Any = None
) -> BinaryClassifier:
    """An unfitted classifier of one 0/1 target, which also fits a single class or a single row."""
    return BinaryClassifier(estimator, random_state, estimator_params)
