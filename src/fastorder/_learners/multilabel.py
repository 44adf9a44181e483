"""What this package's scikit-learn estimators have in common."""

from collections.abc import Iterable
from traceback import walk_stack
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import get_tags

from .._utils.alignment import align
from .._variants import MAX_PAIR_LABELS
from .inputs import check_labels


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
        truth = check_labels(y)
        if len(getattr(self, "classes_", ())) > MAX_PAIR_LABELS:
            tables = truth, self.predict(X, sparse_output=True)
        else:
            tables = truth.toarray(), self.predict(X)
        return accuracy_score(*tables, sample_weight=sample_weight)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(align(state))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = tags.classifier_tags.multi_label = True
        tags.target_tags.single_output = tags.classifier_tags.multi_class = False
        if hasattr(self.estimator, "__sklearn_tags__"):
            own = get_tags(self.estimator).input_tags
            tags.input_tags.sparse, tags.input_tags.allow_nan = own.sparse, own.allow_nan
        else:
            tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags


def list_classes(n_labels: int) -> list[NDArray[np.intp]]:
    """`classes_`: 0 and 1 for every label, also for one that was constant in training."""
    classes = [np.arange(2)] * n_labels
    for label in _find_single_class_labels(n_labels):
        classes[label] = np.arange(1)
    return classes


def split_by_label(marginals: NDArray[np.float64], classes: list[Any]) -> list[NDArray[np.float64]]:
    """`predict_proba`: for each label, the probabilities of its classes."""
    return [
        np.column_stack([1 - column, column][: len(own)])
        for column, own in zip(marginals.T, classes, strict=True)
    ]


def _find_single_class_labels(n_labels: int) -> Iterable[int]:
    """The labels of which a calling `cross_val_predict` accepts only a single class.

    It recodes a label that is constant in all of Y to 0, and then fails on a second column. Every
    other caller is promised two columns, and nothing but the call stack tells them apart.
    """
    for frame, _ in walk_stack(None):
        is_scikit_learns = frame.f_globals.get("__name__", "").startswith("sklearn.")
        if is_scikit_learns and frame.f_code.co_name == "_fit_and_predict":
            Y = frame.f_locals.get("y")
            is_recoded = frame.f_locals.get("method") == "predict_proba"
            if is_recoded and isinstance(Y, np.ndarray) and Y.shape[1:] == (n_labels,):
                return np.flatnonzero(~Y.any(axis=0))
    return ()
