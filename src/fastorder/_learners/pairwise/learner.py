"""Fitting a separate model for each pair or label."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial
from itertools import combinations
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import has_fit_parameter

from ..._utils.aliases import FeatureMatrix, LabelMatrix
from ..._utils.threads import count_threads
from ..._variants import N_STATES, check_pair_limit
from ..base import Holdout, Model, PairLearner, Scored, Targets, Weights, score_in_folds
from .coding import LABEL_CODING, LEFT_OUT, PAIR_CODINGS, PREFERENCE_CODING, RANK_CODING, Coding
from .costs import Columns, Forecast
from .estimators import EstimatorModels
from .model import Models, SeparateModels

_CODINGS = {**PAIR_CODINGS, "preferences": PREFERENCE_CODING, "ranks": RANK_CODING}
_FEW_ROWS = 10


class SeparateLearner(PairLearner):
    """Any classifier, cloned for each pair or label. All get the same seed, as in the paper."""

    kind: ClassVar[type[Models]] = EstimatorModels
    dtype = EstimatorModels.dtype

    def __init__(
        self, prototype: BaseEstimator, n_jobs: int | None = None, verbose: int = 0
    ) -> None:
        super().__init__(prototype, n_jobs, verbose)
        self.takes_weights = has_fit_parameter(prototype, "sample_weight")
        # A learner serves one `fit`, which may ask it and its copies for several groups of models.
        self.forecast = Forecast()

    def fit(self, X: FeatureMatrix, Y: Targets, weights: Weights, goal: str) -> Model:
        n_labels = Y.shape[1]
        if goal == "ranks" and n_labels == 1:
            # There is no pair, and a constant label's model costs nothing.
            Y = sparse.csc_array(Y.shape, dtype=np.uint8)
        pairs = None
        if goal != "labels" and n_labels > 1:
            check_pair_limit(n_labels)
            columns = list(combinations(range(n_labels), 2))
            pairs = self.fit_models(X, Y, weights, columns, _CODINGS[goal])
        labels = None
        # Only four states tell (0, 0) from (1, 1), and so give the marginals.
        if pairs is None or pairs.n_states < N_STATES["preorder"]:
            singles = [(label,) for label in range(n_labels)]
            labels = self.fit_models(X, Y, weights, singles, LABEL_CODING)
        return SeparateModels(n_labels, pairs, labels)

    def fit_held_out(
        self, X: FeatureMatrix, Y: LabelMatrix, weights: Weights, holdout: Holdout
    ) -> list[Scored]:
        fit = partial(self.fit, goal="labels")
        # The folds have all rows `n_folds - 1` times, and the last fit once more.
        with self.forecast.repeating(holdout.n_folds):
            return [score_in_folds(fit, X, Y, weights, holdout, count_threads(self.n_jobs))]

    def fit_models(
        self,
        X: FeatureMatrix,
        Y: Targets,
        weights: Weights,
        columns: Sequence[Columns],
        coding: Coding,
    ) -> Models:
        """One model for each pair or label in `columns`."""
        fit = partial(fit_model, coding=coding)
        shared = self.kind, self.prototype, X, Y, weights
        parts = self.forecast.fit_each(fit, shared, columns, self.n_jobs, self.verbose)
        with closing(parts):
            return self.kind.join(parts, X.shape[1], coding.n_states)


def fit_model(
    kind: type[Models],
    prototype: BaseEstimator,
    X: FeatureMatrix,
    Y: Targets,
    weights: NDArray[np.float64] | None,
    columns: Columns,
    coding: Coding,
) -> Any:
    """What `kind` keeps of the model of one pair or label."""
    y = coding.encode(Y, columns)
    kept = np.flatnonzero(y != LEFT_OUT)
    if len(kept) < len(y):
        X, y, weights = X[kept], y[kept], None if weights is None else weights[kept]
    # Some classifiers insist on classes that count from 0 without a gap.
    states, classes, counts = np.unique(y, return_inverse=True, return_counts=True)
    if len(states) < 2:
        return kind.certain(states[0] if len(states) else coding.default, coding.n_states)
    model = clone(prototype)
    for name, by_state in model.get_params().items():
        if name.split("__")[-1] == "class_weight" and isinstance(by_state, dict):
            model.set_params(**{name: {c: by_state.get(s, 1) for c, s in enumerate(states)}})
    try:
        model.fit(X, classes, **({} if weights is None else {"sample_weight": weights}))
    except Exception as error:
        where = (
            f"while fitting the model of columns {list(columns)} of Y, whose states "
            f"{states.tolist()} have {counts.tolist()} rows"
        )
        if type(error) is ValueError and counts.min() < _FEW_ROWS:
            raise ValueError(
                f"{error} ({where}. If a state is too rare for the learner's own validation, give "
                "it cv=KFold(3, shuffle=True) or no early stopping, or use a learner without "
                'inner folds, such as LogisticRegression or "forest")'
            ) from error
        # LightGBM reports a bad parameter or table by an exception of its own.
        if type(error).__name__ == "LightGBMError":
            raise ValueError(f"LightGBM refused to fit: {str(error).strip()} ({where})") from error
        error.add_note(where)
        raise
    return kind.keep(model, states, coding.n_states)
