"""What the user gives an experiment to fit: its learner, and estimators as further methods."""

from collections.abc import Mapping
from dataclasses import dataclass
from inspect import signature
from typing import Any

from sklearn.base import BaseEstimator

from ..._estimators import OrderClassifier
from ..._estimators.base import LearnerEstimator
from ..._learners import Learner, PairLearner
from ..._learners.pairwise.learner import SeparateLearner
from ..._learners.registry import make_learner
from ..._plan import PER
from ..._variants import check_option
from .catalogue import check_method_name
from .data import Naming
from .describe import describe, describe_params
from .digest import digest


@dataclass(frozen=True)
class Models:
    learner: str | BaseEstimator
    learner_params: Mapping[str, Any] | None
    estimators: Mapping[str, BaseEstimator]
    per: str

    def __post_init__(self) -> None:
        check_option("per", self.per, PER)
        if not isinstance(self.estimators, Mapping):
            raise ValueError(f"estimators must be a dict by name; got {self.estimators!r}")
        for name, estimator in self.estimators.items():
            check_method_name(name)
            complete = all(hasattr(estimator, part) for part in ("fit", "predict", "get_params"))
            if not complete or isinstance(estimator, type):
                raise ValueError(
                    f"the method {name} must be a scikit-learn estimator, an object with fit, "
                    f"predict and get_params; got {estimator!r}"
                )

    @property
    def always_calibrates(self) -> bool:
        """Whether the learner gives only scores, which every built-in method calibrates."""
        return self.per == "label" or not isinstance(self._make_learner(), PairLearner)

    def make(self, kind: type, seed: int, **params: Any) -> BaseEstimator:
        """One of our estimators on this learner, and on one core."""
        for name, value in ("per", self.per), ("n_jobs", 1):
            if name in signature(kind).parameters:
                params[name] = value
        return kind(self.learner, estimator_params=self.learner_params, random_state=seed, **params)

    def choose_names(self, method: str) -> Naming:
        """Only our estimators get data frames in place of arrays: others may not take them."""
        estimator = self.estimators.get(method, OrderClassifier(self.learner))
        parts = [estimator, *estimator.get_params().values()]
        learners = [part.estimator for part in parts if isinstance(part, LearnerEstimator)]
        return Naming(scores="precomputed" in learners, labels=bool(learners))

    def as_settings(self) -> dict[str, Any]:
        """The fields of `Settings` that stand for these models."""
        learner = self._make_learner()
        estimators = sorted(self.estimators.items())
        return {
            "learner": self.learner if isinstance(self.learner, str) else describe(self.learner),
            "learner_params": describe_params(self.learner_params or {}),
            "learner_digest": digest([self.learner, dict(self.learner_params or {})]),
            "learner_revision": learner.revision,
            "per": self.per,
            "one_model": self.per == "label" or not isinstance(learner, SeparateLearner),
            "estimators": {name: describe(estimator) for name, estimator in estimators},
            "estimator_digests": {name: digest(estimator) for name, estimator in estimators},
        }

    def _make_learner(self) -> Learner:
        try:
            return make_learner(self.learner, self.learner_params, per=self.per)
        except (ValueError, TypeError) as error:
            raise ValueError(f"cannot use this learner: {error}") from error
