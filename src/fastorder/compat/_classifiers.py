"""Replacements that put native forests where preorder4mlc makes, fits and calls its classifiers.

Each takes the original method first. preorder4mlc sends its classifiers to and from worker
processes, but a pickled `NativeForest` is a plain one, so forests are kept in this process.
"""

from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np
from joblib import parallel_config
from sklearn.ensemble import RandomForestClassifier

from .._learners.pairwise.coding import PAIR_CODINGS
from ._forest import NativeForest

_FOREST = "RF"


def get_classifier(original: Callable[..., Any], self: Any) -> Any:
    classifier = original(self)
    if type(classifier) is RandomForestClassifier:
        return NativeForest(**classifier.get_params())
    return classifier


def fit_one_by_one(original: Callable[..., Any], self: Any, X: Any, Y: Any) -> Any:
    if self.name != _FOREST:
        return original(self, X, Y)
    # Each fit has threads of its own.
    with parallel_config("sequential"):
        return original(self, X, Y)


def fit_pairs(order: str, original: Callable[..., Any], self: Any, X: Any, Y: Any) -> Any:
    from preorder4mlc.estimator import Estimator

    if self.name != _FOREST or not _is_label_table(Y):
        return fit_one_by_one(original, self, X, Y)
    pairs = list(combinations(range(Y.shape[1]), 2))
    estimators = {f"{i}_{j}": Estimator(self.name) for i, j in pairs}
    forests = [estimator.clf for estimator in estimators.values()]
    if not (isinstance(forests[0], NativeForest) and forests[0].is_native()):
        return fit_one_by_one(original, self, X, Y)
    try:
        NativeForest.fit_pairs(forests, X, Y, pairs, PAIR_CODINGS[order])
    except (TypeError, ValueError) as error:
        raise ValueError(f"Error training {self.name}: {error}") from error
    return estimators


def predict_pairs(original: Callable[..., Any], self: Any, X: Any, n_labels: int) -> Any:
    if self.base_classifier.name != _FOREST:
        return original(self, X, n_labels)
    keys = [f"{i}_{j}" for i, j in combinations(range(n_labels), 2)]
    forests = [getattr(self.pairwise_classifier[key], "clf", None) for key in keys]
    outputs = NativeForest.predict_pairs(forests, X)
    if outputs is not None:
        return dict(zip(self.pairwise_classifier, outputs, strict=False))
    with parallel_config("threading"):
        return original(self, X, n_labels)


def _is_label_table(Y: Any) -> bool:
    is_table = type(Y) is np.ndarray and Y.ndim == 2 and Y.shape[1] > 1
    return is_table and bool(np.isin(Y, (0, 1)).all())
