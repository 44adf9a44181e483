"""What the user gives an experiment to fit: its learner, and estimators as further methods."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import clone

from ..._learners import make_learner
from .data import Fold
from .describe import describe, describe_params


@dataclass(frozen=True)
class Models:
    learner: Any = "forest"
    learner_params: Mapping[str, Any] | None = None
    estimators: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not isinstance(self.estimators, Mapping):
            raise ValueError(f"estimators must be a dict by name; got {self.estimators!r}")
        for name, estimator in self.estimators.items():
            complete = all(hasattr(estimator, part) for part in ("fit", "predict", "get_params"))
            if not complete or isinstance(estimator, type):
                raise ValueError(
                    f"the method {name} must be a scikit-learn estimator, an object with fit, "
                    f"predict and get_params; got {estimator!r}"
                )

    def as_settings(self) -> dict[str, Any]:
        """The fields of `Settings` that stand for these models."""
        try:
            learner = make_learner(self.learner, self.learner_params)
        except (ValueError, TypeError) as error:
            raise ValueError(f"cannot use this learner: {error}") from error
        return {
            "learner": self.learner if isinstance(self.learner, str) else describe(self.learner),
            "learner_params": describe_params(self.learner_params or {}),
            "one_model": learner.is_one_model,
            "learner_revision": learner.revision,
            "estimators": {name: describe(model) for name, model in self.estimators.items()},
        }

    def run_estimator(self, name: str, fold: Fold, seed: int) -> NDArray[Any]:
        """The labels that one of the user's estimators predicts on a fold."""
        model = clone(self.estimators[name])
        unseeded = [
            key
            for key, value in model.get_params().items()
            if key.split("__")[-1] == "random_state" and value is None
        ]
        try:
            if unseeded:
                model.set_params(**dict.fromkeys(unseeded, seed))
            # Wide integers, since arithmetic on int8 overflows without a word.
            model.fit(fold.X, fold.Y.astype(np.int64))
            labels = model.predict(fold.X_test)
        except Exception as error:
            error.add_note(f"in the method {name}, which must fit and predict (n, K) labels")
            raise
        labels = labels.toarray() if sparse.issparse(labels) else np.asarray(labels)
        if labels.shape != fold.truth.shape:
            raise ValueError(
                f"the method {name} must predict labels of shape {fold.truth.shape}; "
                f"got {labels.shape}"
            )
        if (wrong := labels[~np.isin(labels, (0, 1))]).size:
            raise ValueError(f"the method {name} must predict 0 and 1; got {wrong.item(0)!r}")
        return labels
