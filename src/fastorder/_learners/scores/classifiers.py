"""A user's classifier as the source of scores: one for each label, or one for all."""

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from ..._labels import find_constants, has_unknown
from ..._saving import Groups, Stored, make_group
from ..._utils.aliases import FeatureMatrix, LabelMatrix
from ..._utils.arrays import require
from ..._utils.threads import count_threads
from ..base import Holdout, Learner, Scored, Scorer, Weights, score_in_folds, to_log_odds
from ..packed.importances import average_importances
from ..pairwise.coding import LABEL_CODING
from ..pairwise.costs import Forecast
from ..pairwise.estimators import EstimatorModels, as_matrix, run_members
from ..pairwise.learner import fit_model
from .base import check_finite

_PRESENT = ("1", "1.0", "+1", "true", "t", "yes", "y")


@dataclass(frozen=True, eq=False, repr=False)
class ClassifierScores(Scorer):
    """Each member is a fitted classifier and the labels that it scores."""

    members: list[tuple[Any, Any]]
    constants: NDArray[np.int8]
    kind: ClassVar[str] = "classifiers"

    def scores(self, X: FeatureMatrix, n_threads: int) -> NDArray[np.float64]:
        return self.score_rows(as_matrix(X), X.shape[0], n_threads)

    def score_rows(self, X: Any, n: int, n_threads: int) -> NDArray[np.float64]:
        scores = np.empty((n, len(self.constants)))
        # A label that a fold never saw vary is at the end of the scale: a margin's, or log-odds'.
        has_proba = all(hasattr(fitted, "predict_proba") for fitted, _ in self.members)
        scores[:] = to_log_odds(self.constants > 0) if has_proba else 2 * self.constants - 1

        def work(member: int) -> None:
            fitted, labels = self.members[member]
            scores[:, labels] = _score(fitted, X, n, len(labels))

        run_members(work, len(self.members), n_threads)
        return scores

    def feature_importances(self) -> NDArray[np.float64] | None:
        counted = ((fitted, len(labels)) for fitted, labels in self.members)
        return average_importances(counted, len(self.constants))

    def to_arrays(self) -> Groups:
        arrays = {"members": np.fromiter(self.members, object), "constants": self.constants}
        return make_group("labels", self.kind, arrays)

    @classmethod
    def from_arrays(cls, stored: Stored) -> Self:
        members, constants = stored.group("labels", "members", "constants")
        require(members.dtype == object, "only a pickle can hold estimators")
        return cls(list(members), constants)


class ClassifierLearner(Learner):
    def __init__(
        self, prototype: BaseEstimator, n_jobs: int | None = None, verbose: int = 0
    ) -> None:
        super().__init__(prototype, n_jobs, verbose)
        self.takes_weights = has_fit_parameter(prototype, "sample_weight")
        self.forecast = Forecast()
        self._refuses_table = False

    def fit_held_out(
        self, X: FeatureMatrix, Y: LabelMatrix, weights: Weights, holdout: Holdout
    ) -> list[Scored]:
        with self.forecast.repeating(holdout.n_folds):
            return [score_in_folds(self._fit, X, Y, weights, holdout, count_threads(self.n_jobs))]

    def _fit(self, X: FeatureMatrix, Y: LabelMatrix, weights: Weights) -> Scorer:
        constants = find_constants(Y)
        varied = np.flatnonzero(constants < 0)
        takes_table, takes_column = _find_targets(self.prototype)
        if not takes_column:
            return self._fit_table(clone(self.prototype), X, Y, weights, constants)
        if takes_table and not self._refuses_table and len(varied) > 1 and not has_unknown(Y):
            # The tags speak for the last step alone. A selector before it, class weights or a
            # search's scoring may still need a single label, and only a fit shows that.
            trial = clone(self.prototype)
            names = [name for name in trial.get_params() if name.split("__")[-1] == "error_score"]
            trial.set_params(**dict.fromkeys(names, "raise"))
            try:
                return self._fit_table(trial, X, Y, weights, constants)
            except ValueError:
                self._refuses_table = True
        fit = partial(fit_model, coding=LABEL_CODING)
        shared = EstimatorModels, self.prototype, X, Y, weights
        labels = [(label,) for label in varied.tolist()]
        fits = self.forecast.fit_each(fit, shared, labels, self.n_jobs, self.verbose)
        members = [(fitted, [label]) for (fitted, _), label in zip(fits, varied, strict=True)]
        return ClassifierScores(members, constants)

    @staticmethod
    def _fit_table(
        classifier: BaseEstimator,
        X: Any,
        Y: LabelMatrix,
        weights: Weights,
        constants: NDArray[np.int8],
    ) -> Scorer:
        require(
            not has_unknown(Y),
            f"{type(classifier).__name__} takes only whole tables of labels, but Y has unknown "
            "cells: pass the classifier of a single label instead",
        )
        varied = np.flatnonzero(constants < 0)
        if not len(varied):
            return ClassifierScores([], constants)
        options = {} if weights is None else {"sample_weight": weights}
        fitted = classifier.fit(X, Y[:, varied].toarray().astype(np.int64), **options)
        return ClassifierScores([(fitted, varied)], constants)


def _find_targets(classifier: BaseEstimator) -> tuple[bool, bool]:
    """Whether it takes a table of labels, and whether it takes a single label."""
    if hasattr(classifier, "steps"):
        return _find_targets(classifier.steps[-1][1])
    if hasattr(classifier, "refit") and hasattr(classifier, "estimator"):  # a search
        return _find_targets(classifier.estimator)
    if not hasattr(classifier, "__sklearn_tags__"):
        return False, True
    tags = get_tags(classifier)
    takes_column = tags.target_tags.single_output
    is_multi_label = tags.classifier_tags is not None and tags.classifier_tags.multi_label
    return is_multi_label or tags.target_tags.multi_output or not takes_column, takes_column


def _take_chance_of_one(table: NDArray[Any], classes: Any) -> NDArray[Any]:
    """From a label's probabilities, with a column for each class that its model has seen."""
    require(table.shape[1] <= 2, f"a label must have two classes; got {list(classes)}")
    # Classes are sorted, and "false", "no", "0" and -1 all come before their opposites.
    is_absent = len(classes) == 1 and str(classes[0]).strip().lower() not in _PRESENT
    return table[:, -1] * (not is_absent)


def _score(fitted: BaseEstimator, X: Any, n: int, n_labels: int) -> NDArray[np.float64]:
    """`(n, labels)` from any of the forms in which scikit-learn's classifiers answer."""
    has_proba = hasattr(fitted, "predict_proba")
    answer = fitted.predict_proba(X) if has_proba else fitted.decision_function(X)
    if isinstance(answer, list):  # a table for each label, with a column for each of its classes
        classes = getattr(fitted, "classes_", [range(table.shape[1]) for table in answer])
        answer = np.transpose(list(map(_take_chance_of_one, answer, classes)))
    table = np.asarray(answer, np.float64).reshape(n, -1)
    if n_labels == 1 and table.shape[1] == 2:
        table = table[:, 1:]
    name = type(getattr(fitted, "estimator", fitted)).__name__
    require(
        table.shape[1] == n_labels,
        f"{name} gives {table.shape[1]} scores for a row, but Y has {n_labels} labels",
    )
    check_finite(table, f"the scores of {name}")
    return to_log_odds(table) if has_proba else table
