"""What the user gives an experiment to fit: its learner, and estimators as further methods."""

import reprlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from ..._estimators import OrderClassifier
from ..._learners import make_learner
from ..._learners.pairwise.learner import SeparateLearner
from ..._orders import Orders
from ..._plan import Plan, make_plan
from ..._utils.threads import cut
from ..._variants import MAX_PAIR_LABELS, count_pairs
from .data import Fold, with_nan
from .describe import describe, describe_params
from .order_scores import tally_pairs
from .protocol import check_own_name

# Orders are asked for this many pairs at a time.
_BLOCK_PAIRS = 2**24


@dataclass(frozen=True)
class Models:
    learner: Any = "forest"
    learner_params: Mapping[str, Any] | None = None
    estimators: Mapping[str, Any] = field(default_factory=dict)
    per: str = "pair"

    def __post_init__(self) -> None:
        if not isinstance(self.estimators, Mapping):
            raise ValueError(f"estimators must be a dict by name; got {self.estimators!r}")
        for name, estimator in self.estimators.items():
            check_own_name(name)
            complete = all(hasattr(estimator, part) for part in ("fit", "predict", "get_params"))
            if not complete or isinstance(estimator, type):
                raise ValueError(
                    f"the method {name} must be a scikit-learn estimator, an object with fit, "
                    f"predict and get_params; got {estimator!r}"
                )

    def make_plan(self, Y: Any, goal: str, seed: int, rule: str | None = None) -> Plan:
        return make_plan(
            self.learner,
            Y,
            goal,
            estimator_params=self.learner_params,
            per=self.per,
            rule=rule,
            n_jobs=1,
            random_state=seed,
        )

    def as_settings(self) -> dict[str, Any]:
        """The fields of `Settings` that stand for these models."""
        try:
            learner = make_learner(self.learner, self.learner_params, per=self.per)
        except (ValueError, TypeError) as error:
            raise ValueError(f"cannot use this learner: {error}") from error
        return {
            "learner": self.learner if isinstance(self.learner, str) else describe(self.learner),
            "learner_params": describe_params(self.learner_params or {}),
            "per": self.per,
            "one_model": self.per == "label" or not isinstance(learner, SeparateLearner),
            "learner_revision": learner.revision,
            "estimators": {name: describe(own) for name, own in sorted(self.estimators.items())},
        }

    def run_estimator(self, name: str, fold: Fold, seed: int) -> dict[str, NDArray[Any]]:
        """What one of the user's estimators predicts on a fold, by the arrays' suffixes."""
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
            model.fit(fold.X, with_nan(fold.Y.astype(np.int64)))
            labels = model.predict(fold.X_test)
        except Exception as error:
            error.add_note(f"in the method {name}, which must fit and predict (n, K) labels")
            raise
        found: dict[str, NDArray[Any]] = {"": _check_labels(name, "predict", labels, fold, (0, 1))}

        last, X = _unwrap(model, fold.X_test)
        has_pairs = fold.truth.shape[1] <= MAX_PAIR_LABELS
        # Without a cost, ours reads its abstentions from orders.
        if hasattr(last, "predict_partial") and (has_pairs or type(last) is not OrderClassifier):
            labels = last.predict_partial(X)
            found[".abstain"] = _check_labels(name, "predict_partial", labels, fold, (0, 1, -1))
        if hasattr(last, "predict_orders") and has_pairs:
            found[".pairs"] = _tally_orders(name, last, X, fold.truth)
        return found


def _unwrap(model: Any, X: Any) -> tuple[Any, Any]:
    """A method's last step, and its input: pipelines and searches pass on only their own names."""
    last, steps = model, []
    while not _has_more(last):
        if isinstance(last, Pipeline):
            steps += [last[:-1]] * (len(last) > 1)
            last = last[-1]
        elif hasattr(last, "best_estimator_"):
            last = last.best_estimator_
        else:
            return model, X
    for step in steps:
        X = step.transform(X)
    return last, X


def _has_more(model: Any) -> bool:
    return hasattr(model, "predict_partial") or hasattr(model, "predict_orders")


def _check_labels(
    name: str, call: str, labels: Any, fold: Fold, allowed: tuple[int, ...]
) -> NDArray[np.int8]:
    labels = labels.toarray() if sparse.issparse(labels) else np.asarray(labels)
    if labels.shape != fold.truth.shape:
        raise ValueError(
            f"{call} of the method {name} must give labels of shape {fold.truth.shape}; "
            f"got {labels.shape}"
        )
    if (wrong := labels[~np.isin(labels, allowed)]).size:
        raise ValueError(
            f"{call} of the method {name} must give only {', '.join(map(str, allowed))}; "
            f"got {wrong.item(0)!r}"
        )
    return labels.astype(np.int8)


def _tally_orders(name: str, model: Any, X: Any, truth: NDArray[np.int8]) -> NDArray[np.int32]:
    n_pairs = count_pairs(truth.shape[1])
    blocks, tallies = cut(len(truth), _BLOCK_PAIRS // n_pairs), []
    for rows in blocks:
        orders = model.predict_orders(getattr(X, "iloc", X)[rows] if len(blocks) > 1 else X)
        if not isinstance(orders, Orders) or orders.states.shape != (len(truth[rows]), n_pairs):
            raise ValueError(
                f"predict_orders of the method {name} must give fastorder.Orders for "
                f"{len(truth[rows])} rows of {truth.shape[1]} labels; got {reprlib.repr(orders)}"
            )
        tallies.append(tally_pairs(truth[rows], orders))
    return np.concatenate(tallies)
