"""One task: fit a family of models on a fold, and predict with every method that uses them."""

from typing import Any

import numpy as np

from .. import baselines
from .._estimator import OrderClassifier
from .._variants import RULES, VARIANTS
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
    elif task.family == "labels":
        ranking = baselines.CalibratedLabelRanking(**learner, n_jobs=1).fit(*fit)
        found = _from_evidence(methods, *ranking._evidence(X))
    else:
        order = "partial" if task.family == "partial" else "preorder"
        model = OrderClassifier(**learner, order=order, time_limit=settings.time_limit, n_jobs=1)
        model._fit(*fit, label_models=False)
        found = _from_orders([method for method in methods if method in VARIANTS], model, X)
        if others := [method for method in methods if method not in VARIANTS]:
            marginals = baselines._positive(model.predict_proba(X))
            found |= _from_evidence(others, marginals, baselines._count_votes(model, X))
    # Labels are stored as int8, and whether an order is proven as bool.
    found = {k: v if k.endswith(".proven") else v.astype(np.int8) for k, v in found.items()}
    return {"rows": test.astype(np.int64), "truth": data.Y[test], **found}


def _from_evidence(methods: list[str], marginals: Any, votes: Any) -> Predictions:
    labels = {
        "BR": marginals > 0.5,
        "CLR": baselines._calibrate(marginals, votes, "paper"),
        "CLR-original": baselines._calibrate(marginals, votes, "original"),
    }
    return {method: labels[method] for method in methods}


def _from_orders(methods: list[str], model: OrderClassifier, X: Any) -> Predictions:
    results = model._predict_variants(X, [VARIANTS[method] for method in methods])
    found: Predictions = {}
    for method, orders in zip(methods, results, strict=True):
        found |= {f"{method}.{rule}": model._to_labels(orders, rule) for rule in RULES}
        found[f"{method}.abstain"] = orders.to_partial_labels()
        found[f"{method}.proven"] = orders.optimal
    return found
