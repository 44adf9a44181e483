"""Forests that scikit-learn grows itself, and that are kept as packed trees."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit
from sklearn.base import BaseEstimator

from ..._utils.aliases import FeatureMatrix, LabelMatrix
from ..base import Holdout, Scored, Targets, Weights
from ..packed.forests import ForestModels, VotingForest, vote_out_of_bag
from ..pairwise.coding import LABEL_CODING, LEFT_OUT, Coding
from ..pairwise.costs import Columns
from ..pairwise.estimators import EstimatorModels
from ..pairwise.learner import SeparateLearner, fit_model
from ..pairwise.model import Models, SeparateModels
from ..tree_settings import with_bootstrap


class PlainForestLearner(SeparateLearner):
    """Extra trees, and the random forests that our own growers do not cover."""

    kind = ForestModels
    dtype = ForestModels.dtype

    def fit_models(
        self,
        X: FeatureMatrix,
        Y: Targets,
        weights: Weights,
        columns: Sequence[Columns],
        coding: Coding,
    ) -> Models:
        return super().fit_models(by_column(X), Y, weights, columns, coding)

    def fit_held_out(
        self, X: FeatureMatrix, Y: LabelMatrix, weights: Weights, holdout: Holdout
    ) -> list[Scored]:
        if holdout.groups is not None:
            # scikit-learn's bootstrap draws single rows, so few trees would lack a whole group.
            ((model, log_odds, _),) = super().fit_held_out(X, Y, weights, holdout)
            return [Scored(model, expit(log_odds), are_marginals=True)]
        forests, votes = zip(*with_bootstrap(self).fit_bagged(X, Y, weights), strict=True)
        labels = ForestModels.join(forests, X.shape[1], LABEL_CODING.n_states)
        model = SeparateModels(Y.shape[1], None, labels)
        return [Scored(model, np.column_stack(votes), are_marginals=True)]

    def fit_bagged(
        self, X: FeatureMatrix, Y: LabelMatrix, weights: Weights
    ) -> list[tuple[VotingForest, NDArray[Any]]]:
        """Each label's forest, with the training rows' out-of-bag marginals."""
        shared = self.prototype, X, by_column(X), Y, weights
        labels = [(label,) for label in range(Y.shape[1])]
        return list(self.forecast.fit_each(_fit_bagged, shared, labels, self.n_jobs, self.verbose))


def by_column(X: FeatureMatrix) -> NDArray[np.floating] | sparse.csc_matrix:
    """X as scikit-learn's trees read it fastest, converted once for all of them."""
    if isinstance(X, np.ndarray):
        return np.asfortranarray(X)
    # They take NaN only in dense X.
    return X.toarray(order="F") if np.isnan(X.data).any() else X.tocsc()


def _fit_bagged(
    prototype: BaseEstimator,
    X: FeatureMatrix,
    columns: Any,
    Y: LabelMatrix,
    weights: Weights,
    label: Columns,
) -> tuple[VotingForest, NDArray[np.float64]]:
    fitted, states = fit_model(EstimatorModels, prototype, columns, Y, weights, label, LABEL_CODING)
    if fitted is None:
        return ForestModels.certain(states, 2), np.full(X.shape[0], float(states))
    # A row whose label is unknown is out of bag for every tree.
    known = np.flatnonzero(LABEL_CODING.encode(Y, label) != LEFT_OUT)
    unseen = np.ones((X.shape[0], len(fitted)), bool)
    for tree, drawn in enumerate(fitted.estimators_samples_):
        unseen[known[drawn], tree] = False
    forest = ForestModels.keep(fitted, states, 2)
    return forest, vote_out_of_bag(forest, X, unseen)
