"""One task: fit a family of models on a fold, and predict with the methods that use them."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator

from ..._decisions import Search
from ..._decisions.votes import calibrate, sum_votes
from ..._estimators import OrderClassifier
from ..._features.texts import find_texts, read_features, read_new_features
from ..._orders import Orders
from ..._utils.aliases import MatrixLike
from ..._variants import VARIANTS
from ...baselines import BinaryRelevance, CalibratedLabelRanking, ChainEnsemble, ClassifierChain
from ...metrics._orders import tally_pairs
from .catalogue import CLR_FORMS, CORRECTED, FAMILIES, STORED_RULES
from .data import Data, Fold, with_nan
from .folder import Predictions
from .models import Models
from .settings import Settings
from .tasks import Task
from .tuned import TunedRelevance
from .user_methods import run_estimator

_BASELINES = {"CC": ClassifierChain, "ECC": ChainEnsemble, "BR-tuned": TunedRelevance}


class _Orderer(OrderClassifier):
    """One fit and one table of pair probabilities for several variants."""

    def read_consistently(self, orders: Orders) -> NDArray[np.int8]:
        """What `predict` makes of these orders under the rule "consistent"."""
        constants = self._fitted.constants
        return np.where(constants >= 0, constants, orders.to_labels("consistent"))


class _Voter(CalibratedLabelRanking):
    """One fit and one prediction for both forms of CLR, and for BR."""

    def predict_evidence(self, X: MatrixLike) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        return self._evidence(self._check_features(X))


def run_task(
    settings: Settings, models: Models, data: Data, task: Task, methods: list[str]
) -> Predictions:
    """The arrays of the task's file. Tasks run side by side, so each keeps to one core.

    A method's arrays do not depend on the other `methods`, which may have run earlier or later.
    """
    method = methods[0]
    fold = data.fold(settings, task, models.choose_names(method))
    if method in settings.estimators:
        arrays = run_estimator(method, models.estimators[method], fold, settings.seed)
        found = {settings.key(method) + suffix: array for suffix, array in arrays.items()}
    else:
        # A frozen model reads the texts itself.
        if not isinstance(models.learner, FrozenEstimator) and find_texts(fold.X) is not None:
            fold = _vectorize(fold)
        found = _Family(settings, models, fold).run(methods)
    return {"rows": fold.rows, "truth": fold.truth, **found}


def _vectorize(fold: Fold) -> Fold:
    """With the features that `OrderClassifier` makes of texts, which the baselines do not take."""
    columns = BaseEstimator()
    X, vocabulary = read_features(columns, fold.X, np.float64)
    X_test = read_new_features(columns, fold.X_test, np.float64, vocabulary)
    return fold._replace(X=X, X_test=X_test)


class _Family:
    """Built-in methods on one fold, from as few fits as give each its estimator's result."""

    def __init__(self, settings: Settings, models: Models, fold: Fold) -> None:
        self.settings = settings
        self.models = models
        self.fold = fold

    def run(self, methods: list[str]) -> Predictions:
        method = methods[0]
        if method in _BASELINES:
            return {method: self._predict(self._fit(_BASELINES[method]))}
        if method in CORRECTED:
            return self._run_corrected(method)

        found: Predictions = {}
        variants = [method for method in methods if method in VARIANTS]
        voters = [method for method in methods if method not in VARIANTS]
        shared = None
        if variants:
            # A preorder's four states serve partial orders too.
            order = "preorder" if self.settings.one_model else FAMILIES[variants[0]]
            model = self._fit(_Orderer, order=order, rule=self.settings.rule)
            found |= self._run_variants(variants, model)
            # A calibration that only the rule asked for is not that of BR and CLR.
            if model.per_ == "label" or not model.calibrated_:
                shared = model
        is_alone = voters == ["BR"] and shared is None
        # Unknown cells make the other methods calibrate, but not BR.
        is_apart = is_alone or self.fold.has_unknown
        if "BR" in voters and is_apart and not self.models.always_calibrates:
            found["BR"] = self._predict(self._fit(BinaryRelevance))
            voters.remove("BR")
        if voters:
            found |= self._run_voters(voters, shared)
        return found

    def _fit(self, kind: type, **params: Any) -> BaseEstimator:
        model = self.models.make(kind, self.settings.seed, **params)
        return self.fold.fit(model)

    def _predict(self, model: BaseEstimator) -> NDArray[np.int8]:
        return model.predict(self.fold.X_test).astype(np.int8)

    def _run_corrected(self, method: str) -> Predictions:
        model = self._fit(OrderClassifier, **CORRECTED[method])
        found = {method: self._predict(model)}
        if self.settings.recall is not None:
            labels = model.predict_partial(self.fold.X_test, recall=self.settings.recall)
            found[f"{method}.abstain"] = labels.astype(np.int8)
        return found

    def _run_variants(self, methods: list[str], model: _Orderer) -> Predictions:
        """Each order is solved once, from pair probabilities that all variants share."""
        parts: dict[str, list[NDArray[Any]]] = defaultdict(list)
        for X, truth in self.fold.cut_test_rows():
            proba = model.predict_pair_proba(X)
            for method in methods:
                orders = Search(VARIANTS[method], time_limit=self.settings.time_limit).solve(proba)
                parts[f"{method}.consistent"].append(model.read_consistently(orders))
                parts[f"{method}.paper"].append(orders.to_labels("paper"))
                parts[f"{method}.abstain"].append(orders.to_partial_labels())
                parts[f"{method}.pairs"].append(tally_pairs(with_nan(truth), orders))
                parts[f"{method}.proven"].append(orders.optimal)
        found = {key: np.concatenate(blocks) for key, blocks in parts.items()}
        if self.settings.rule not in STORED_RULES:
            labels = self._predict(model)  # this rule reads no order
            found |= {f"{method}.{self.settings.rule}": labels for method in methods}
        return found

    def _run_voters(self, methods: list[str], model: OrderClassifier | None) -> Predictions:
        """BR and CLR. With one model for everything, they read the variants' `model`."""
        if self.settings.one_model:
            if model is None:
                model = self._fit(OrderClassifier, rule="f1")
            marginals = model.predict_marginals(self.fold.X_test)
            if methods != ["BR"]:
                blocks = (model.predict_pair_proba(X) for X, _ in self.fold.cut_test_rows())
                votes = np.vstack([sum_votes(proba, marginals.shape[1]) for proba in blocks])
        else:
            marginals, votes = self._fit(_Voter).predict_evidence(self.fold.X_test)
        found = {}
        for method in methods:
            if method == "BR":
                labels = marginals > 0.5
            else:
                labels = calibrate(marginals, votes, CLR_FORMS[method])
            found[method] = labels.astype(np.int8)
        return found
