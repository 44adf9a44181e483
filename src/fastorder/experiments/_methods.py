"""One task: fit a family of models on a fold, and predict with every method that uses them."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from .. import baselines
from .._decisions import RULES, Predictor, Search, abstention
from .._decisions.votes import calibrate, count_votes
from .._learners import Fitted, Model, make_learner
from .._learners.inputs import check_features, check_labels
from .._variants import ORDER_RULES, VARIANTS
from ..datasets import Dataset
from ._folder import Predictions
from ._protocol import Settings, Task


def run_task(data: Dataset, task: Task, settings: Settings) -> Predictions:
    """The arrays of the task's file. Tasks run side by side, so each keeps to one core."""
    train, test = settings.split(len(data.Y), task)
    fit = data.X[train], settings.add_noise(data.Y[train], task)
    X = data.X[test]
    methods = [method for method in settings.methods if settings.family(method) == task.family]
    learner: dict[str, Any] = {"estimator": settings.learner, "random_state": settings.seed}
    if task.family == "chain":
        found = {"CC": baselines.ClassifierChain(**learner).fit(*fit).predict(X)}
    elif task.family == "chains":
        found = {"ECC": baselines.ChainEnsemble(**learner, n_jobs=1).fit(*fit).predict(X)}
    elif methods == ["BR"]:
        found = {"BR": baselines.BinaryRelevance(**learner, n_jobs=1).fit(*fit).predict(X)}
    else:
        found = _from_shared_models(methods, task.family, settings, *fit, X)
    # Labels are stored as int8, and whether an order is proven as bool.
    found = {k: v if k.endswith(".proven") else v.astype(np.int8) for k, v in found.items()}
    return {"rows": test.astype(np.int64), "truth": data.Y[test], **found}


def _from_shared_models(
    methods: list[str], family: str, settings: Settings, X: Any, Y: Any, X_test: Any
) -> Predictions:
    learner = make_learner(settings.learner, random_state=settings.seed, n_jobs=1)
    X, X_test = (check_features(None, part, learner.dtype, reset=True) for part in (X, X_test))
    Y = check_labels(Y)
    if family == "labels":
        return _from_votes(methods, learner.fit_contests(X, Y), X_test)
    order = "partial" if family == "partial" else "preorder"
    fitted = Fitted.fit(learner, X, Y, None, order, marginals=False)
    predictor = Predictor(fitted, X_test, Search(time_limit=settings.time_limit))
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
    decisions = {**{rule: RULES[rule] for rule in ORDER_RULES}, "abstain": abstention()}
    parts = defaultdict(list)
    for _, shared in predictor.chunks(with_pairs=True):
        for method in methods:
            chunk = shared.under(replace(shared.search, variant=VARIANTS[method]))
            for name, decision in decisions.items():
                parts[f"{method}.{name}"].append(decision.decide(chunk))
            parts[f"{method}.proven"].append(chunk.proven)
    return {key: np.concatenate(blocks) for key, blocks in parts.items()}
