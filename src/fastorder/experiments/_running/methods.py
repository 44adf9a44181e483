"""One task: fit a family of models on a fold, and predict with the methods that use them."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ... import baselines
from ..._decisions import RULES, Fitted, Predictor, Search, abstention
from ..._decisions.votes import calibrate, count_votes
from ..._estimators import OrderClassifier
from ..._estimators.inputs import check_features, check_labels
from ..._labels import find_constants
from ..._learners import Model
from ..._variants import VARIANTS
from .data import Data, Fold, with_nan
from .folder import Predictions
from .models import Models
from .order_scores import tally_pairs
from .protocol import CORRECTED, STORED_RULES, Settings, Task
from .tuned import predict_tuned

_CHAINS: dict[str, Callable[..., Any]] = {
    "CC": baselines.ClassifierChain,
    "ECC": partial(baselines.ChainEnsemble, n_jobs=1),
}
_FORMS = {"CLR": "paper", "CLR-original": "original"}


def run_task(
    settings: Settings, models: Models, data: Data, task: Task, methods: list[str]
) -> Predictions:
    """The arrays of the task's file. Tasks run side by side, so each keeps to one core.

    A method's arrays do not depend on the other `methods`, which may have run earlier or later.
    """
    fold, first = data.fold(settings, task), methods[0]
    if first in settings.estimators:
        own = models.run_estimator(first, fold, settings.seed)
        found = {settings.key(first) + suffix: array for suffix, array in own.items()}
    elif first == "BR-tuned":
        found = {first: predict_tuned(models, settings.seed, fold.X, with_nan(fold.Y), fold.X_test)}
    elif first in _CHAINS or first in CORRECTED:
        found = _from_estimator(first, settings, models, fold)
    else:
        found = _from_learner(methods, task.family, models, settings, fold)
    return {"rows": fold.rows, "truth": fold.truth, **found}


def _from_estimator(method: str, settings: Settings, models: Models, fold: Fold) -> Predictions:
    make: Any = _CHAINS.get(method)
    make = make or partial(OrderClassifier, per=models.per, n_jobs=1, **CORRECTED[method])
    model = make(models.learner, estimator_params=models.learner_params, random_state=settings.seed)
    found = {method: model.fit(fold.X, with_nan(fold.Y)).predict(fold.X_test)}
    if method in CORRECTED and settings.recall is not None:
        found[f"{method}.abstain"] = model.predict_partial(fold.X_test, recall=settings.recall)
    return {key: labels.astype(np.int8) for key, labels in found.items()}


def _from_learner(
    methods: list[str], family: str, models: Models, settings: Settings, fold: Fold
) -> Predictions:
    Y = check_labels(with_nan(fold.Y), unknown=True)
    order = "partial" if family in ("partial", "labels") else "preorder"
    plan = models.make_plan(Y, "preferences" if family == "labels" else order, settings.seed)
    dtype = plan.learner.dtype
    X, X_test = (check_features(None, X, dtype, reset=True) for X in (fold.X, fold.X_test))
    found: Predictions = {}
    label_plan = models.make_plan(Y, "labels", settings.seed)
    if "BR" in methods and label_plan.calibrator is None and (plan.calibrator or len(methods) == 1):
        # Unknown cells make the other methods calibrate, but not BR.
        found = _from_votes(["BR"], label_plan.fit(X, Y), X_test)
        methods = [method for method in methods if method != "BR"]
    model = None
    if variants := [method for method in methods if method in VARIANTS]:
        order_plan = models.make_plan(Y, order, settings.seed, settings.rule)
        fitted = Fitted(order, find_constants(Y), order_plan.fit(X, Y))
        predictor = Predictor(fitted, X_test, Search(time_limit=settings.time_limit))
        found |= _from_orders(variants, settings.rule, predictor, fold.truth)
        if bool(order_plan.calibrator) == bool(plan.calibrator):
            model = fitted.model
    if others := [method for method in methods if method not in VARIANTS]:
        found |= _from_votes(others, model or plan.fit(X, Y), X_test)
    return found


def _from_votes(methods: list[str], model: Model, X: Any) -> Predictions:
    marginals = model.marginals(X, 1)
    labels = {"BR": marginals > 0.5}
    if methods != ["BR"]:
        votes = count_votes(model, X, marginals.shape[1], 1)
        labels |= {name: calibrate(marginals, votes, form) for name, form in _FORMS.items()}
    return {method: labels[method].astype(np.int8) for method in methods}


def _from_orders(
    methods: list[str], rule: str, predictor: Predictor, truth: NDArray[np.int8]
) -> Predictions:
    """Several variants from one pass over the pair probabilities."""
    decisions = {name: RULES[name] for name in (*STORED_RULES, rule)} | {"abstain": abstention()}
    parts = defaultdict(list)
    for rows, shared in predictor.chunks(with_pairs=True):
        for method in methods:
            chunk = shared.under(replace(shared.search, variant=VARIANTS[method]))
            for name, decision in decisions.items():
                labels = decision.decide(chunk).astype(np.int8)
                labels = labels.toarray() if sparse.issparse(labels) else labels
                parts[f"{method}.{name}"].append(labels)
            parts[f"{method}.pairs"].append(tally_pairs(truth[rows], chunk.orders))
            parts[f"{method}.proven"].append(chunk.proven)
    return {key: np.concatenate(blocks) for key, blocks in parts.items()}
