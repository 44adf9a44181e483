"""What this package's scikit-learn estimators have in common."""

from typing import Any, Self

from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score

from .inputs import check_labels
from .learner import set_input_tags


class MultiLabelClassifier(ClassifierMixin, BaseEstimator):
    """A classifier of `(n, K)` labels, built on a learner with parameters of its own."""

    estimator: Any
    estimator_params: dict[str, Any] | None

    def set_params(self, **params: Any) -> Self:
        """Set parameters. For a named learner, `estimator__name` goes to `estimator_params`."""
        if isinstance(params.get("estimator", self.estimator), str):
            keys = [key for key in params if key.startswith("estimator__")]
            if nested := {key.removeprefix("estimator__"): params.pop(key) for key in keys}:
                earlier = params.get("estimator_params", self.estimator_params)
                params["estimator_params"] = {**(earlier or {}), **nested}
        return super().set_params(**params)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Subset accuracy: the share of rows with every label right."""
        truth = check_labels(y).toarray()
        return accuracy_score(truth, self.predict(X), sample_weight=sample_weight)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = tags.classifier_tags.multi_label = True
        tags.target_tags.single_output = tags.classifier_tags.multi_class = False
        set_input_tags(tags, self.estimator)
        return tags
