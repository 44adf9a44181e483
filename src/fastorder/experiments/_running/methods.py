"""One task: fit a family of models on a fold, and predict with every method that uses them."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ... import baselines
from ..._decisions import RULES, Fitted, Predictor, Search, abstention
from ..._decisions.votes import calibrate, count_votes
from ..._estimators import OrderClassifier
from ..._estimators.inputs import check_features, check_labels
from ..._learners import Learner, Model, make_learner
from ..._variants import VARIANTS
from .data import Data, Fold
from .folder import Predictions
from .models import Models
from .protocol import STORED_RULES, Settings, Task
from .tuned import TunedBinaryRelevance

# The methods that, when a task has no other, are one estimator's predictions.
_ESTIMATORS: dict[str, Callable[..., Any]] = {
    "BR": partial(baselines.BinaryRelevance, n_jobs=1),
    "CC": baselines.ClassifierChain,
    "ECC": partial(baselines.ChainEnsemble, n_jobs=1),
    "BR-tuned": partial(TunedBinaryRelevance, n_jobs=1),
    "corrected": partial(OrderClassifier, noise="auto", rule="f1", n_jobs=1),
}


def run_task(settings: Settings, models: Models, data: Data, task: Task) -> Predictions:
    """The arrays of the task's file. Tasks run side by side, so each keeps to one core."""
    fold = data.fold(settings, task)
    methods = [name for name in settings.all_methods if settings.family(name) == task.family]
    first = methods[0]
    if first in settings.estimators:
        found = {task.family: models.run_estimator(first, fold, settings.seed)}
    elif len(methods) == 1 and first in _ESTIMATORS:
        model = _ESTIMATORS[first](
            models.learner, estimator_params=models.learner_params, random_state=settings.seed
        )
        found = {first: model.fit(fold.X, fold.Y).predict(fold.X_test)}
    else:
        learner = make_learner(models.learner, models.learner_params, settings.seed, n_jobs=1)
        search = Search(time_limit=settings.time_limit)
        found = _from_shared_models(methods, task.family, learner, search, fold)
    # Labels are stored as int8, and whether an order is proven as bool.
    found = {k: v if k.endswith(".proven") else v.astype(np.int8) for k, v in found.items()}
    return {"rows": fold.rows, "truth": fold.truth, **found}


def _from_shared_models(
    methods: list[str], family: str, learner: Learner, search: Search, fold: Fold
) -> Predictions:
    X, X_test = (check_features(None, X, learner.dtype, reset=True) for X in (fold.X, fold.X_test))
    Y = check_labels(fold.Y)
    if family == "labels":
        return _from_votes(methods, learner.fit_preferences(X, Y), X_test)
    order = "partial" if family == "partial" else "preorder"
    fitted = Fitted.fit(learner, X, Y, None, order, marginals=False)
    predictor = Predictor(fitted, X_test, search)
    found = _from_orders([method for method in methods if method in VARIANTS], predictor)
    if others := [method for method in methods if method not in VARIANTS]:
        found |= _from_votes(others, fitted.model, X_test)
    return found


def _from_votes(methods: list[str], model: Model, X: Any) -> Predictions:
    marginals = model.marginals(X, 1)
    votes = count_votes(model, X, marginals.shape[1], 1)
    labels = {
        "BR": marginals > 0.5,
        "CLR": calibrate(marginals, votes, "paper"),
        "CLR-original": calibrate(marginals, votes, "original"),
    }
    return {method: labels[method] for method in methods}


def _from_orders(methods: list[str], predictor: Predictor) -> Predictions:
    """Several variants from one pass over the pair probabilities."""
    decisions = {**{rule: RULES[rule] for rule in STORED_RULES}, "abstain": abstention()}
    parts = defaultdict(list)
    for _, shared in predictor.chunks(with_pairs=True):
        for method in methods:
            chunk = shared.under(replace(shared.search, variant=VARIANTS[method]))
            for name, decision in decisions.items():
                parts[f"{method}.{name}"].append(decision.decide(chunk))
            parts[f"{method}.proven"].append(chunk.proven)
    return {key: np.concatenate(blocks) for key, blocks in parts.items()}
