"""One task: fit a family of models on a fold, and predict with the methods that use them."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import baselines
from ..._decisions import RULES, Fitted, Predictor, Search, abstention
from ..._decisions.votes import calibrate, count_votes
from ..._estimators import OrderClassifier
from ..._estimators.inputs import check_features, check_labels
from ..._learners import Learner, Model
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
        learner = models.make_learner(settings.seed)
        found = {first: predict_tuned(learner, fold.X, with_nan(fold.Y), fold.X_test)}
    elif first in _CHAINS or first in CORRECTED:
        make: Any = _CHAINS.get(first) or partial(OrderClassifier, n_jobs=1, **CORRECTED[first])
        model = make(
            models.learner, estimator_params=models.learner_params, random_state=settings.seed
        )
        found = {first: model.fit(fold.X, with_nan(fold.Y)).predict(fold.X_test).astype(np.int8)}
    else:
        learner, search = models.make_learner(settings.seed), Search(time_limit=settings.time_limit)
        found = _from_learner(methods, task.family, learner, search, fold)
    return {"rows": fold.rows, "truth": fold.truth, **found}


def _from_learner(
    methods: list[str], family: str, learner: Learner, search: Search, fold: Fold
) -> Predictions:
    X, X_test = (check_features(None, X, learner.dtype, reset=True) for X in (fold.X, fold.X_test))
    Y = check_labels(with_nan(fold.Y))
    if methods == ["BR"]:
        return _from_votes(methods, learner.fit_labels(X, Y, None), X_test)
    if family == "labels":
        return _from_votes(methods, learner.fit_preferences(X, Y), X_test)
    order = "partial" if family == "partial" else "preorder"
    fitted = Fitted.fit(learner, X, Y, None, order, marginals=False)
    variants = [method for method in methods if method in VARIANTS]
    found = _from_orders(variants, Predictor(fitted, X_test, search), fold.truth)
    return found | _from_votes([m for m in methods if m not in VARIANTS], fitted.model, X_test)


def _from_votes(methods: list[str], model: Model, X: Any) -> Predictions:
    if not methods:
        return {}
    marginals = model.marginals(X, 1)
    labels = {"BR": marginals > 0.5}
    if methods != ["BR"]:
        votes = count_votes(model, X, marginals.shape[1], 1)
        labels |= {name: calibrate(marginals, votes, form) for name, form in _FORMS.items()}
    return {method: labels[method].astype(np.int8) for method in methods}


def _from_orders(methods: list[str], predictor: Predictor, truth: NDArray[np.int8]) -> Predictions:
    """Several variants from one pass over the pair probabilities."""
    decisions = {**{rule: RULES[rule] for rule in STORED_RULES}, "abstain": abstention()}
    parts = defaultdict(list)
    for rows, shared in predictor.chunks(with_pairs=True) if methods else ():
        for method in methods:
            chunk = shared.under(replace(shared.search, variant=VARIANTS[method]))
            for name, decision in decisions.items():
                parts[f"{method}.{name}"].append(decision.decide(chunk).astype(np.int8))
            parts[f"{method}.pairs"].append(tally_pairs(truth[rows], chunk.orders))
            parts[f"{method}.proven"].append(chunk.proven)
    return {key: np.concatenate(blocks) for key, blocks in parts.items()}
