"""The methods that the paper compares with, on the same learners as `OrderClassifier`.

>>> X, Y = [[0], [1], [2]] * 5, [[1, 0, 0], [1, 1, 0], [0, 0, 0]] * 5
>>> BinaryRelevance(n_jobs=1, random_state=0).fit(X, Y).predict([[1], [2]]).tolist()
[[1, 1, 0], [0, 0, 0]]
"""

from contextlib import AbstractContextManager
from itertools import combinations
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context, multioutput
from sklearn.base import clone
from sklearn.utils import (
    assert_all_finite,
    check_consistent_length,
    check_random_state,
    check_scalar,
    get_tags,
)
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted

from ._estimator import OrderClassifier
from ._learners import Learner, make_classifier
from ._learners.inputs import check_features, check_labels
from ._learners.multilabel import MultiLabelClassifier
from ._variants import check_option

__all__ = ["BinaryRelevance", "CalibratedLabelRanking", "ChainEnsemble", "ClassifierChain"]

_FORMS = ("original", "paper")
_Table = NDArray[np.float64]


class _Baseline(MultiLabelClassifier):
    """Validation and scikit-learn's conventions, around `_fit`, `_marginals` and `_labels`."""

    def __init__(
        self,
        estimator: Any = "forest",
        *,
        estimator_params: dict[str, Any] | None = None,
        n_jobs: int | None = -1,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.estimator_params = estimator_params
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Fit on features `(n, d)` and labels `(n, K)`: 0/1, boolean or -1/+1, dense or sparse."""
        Y = check_labels(y).toarray()
        self._dtype = self._learner().dtype
        X = self._check_features(X, reset=True)
        check_consistent_length(X, Y)
        self._fit(X, Y)
        self.classes_ = [np.arange(2) for _ in range(Y.shape[1])]
        return self

    def predict(self, X: Any) -> NDArray[np.int64]:
        """Label vectors of 0 and 1, `(n, K)`."""
        check_is_fitted(self, "classes_")
        return self._labels(self._check_features(X, reset=False)).astype(np.int64)

    def predict_proba(self, X: Any) -> list[_Table]:
        """K arrays `(n, 2)`, in scikit-learn's multi-output form."""
        check_is_fitted(self, "classes_")
        marginals = self._marginals(self._check_features(X, reset=False))
        return [np.column_stack([1 - column, column]) for column in marginals.T]

    def _check_features(self, X: Any, reset: bool) -> Any:
        X = check_features(self, X, self._dtype, reset=reset)
        if not get_tags(self).input_tags.allow_nan:
            assert_all_finite(X, input_name="X")
        return X

    def _learner(self) -> Learner:
        return Learner(self.estimator, self.estimator_params, self.random_state)

    def _classifier(self) -> Any:
        return make_classifier(self.estimator, self.random_state, self.estimator_params)

    def _fit(self, X: Any, Y: NDArray[np.uint8]) -> None:
        raise NotImplementedError

    def _marginals(self, X: Any) -> _Table:
        raise NotImplementedError

    def _labels(self, X: Any) -> NDArray[np.bool_]:
        return self._marginals(X) > 0.5


class BinaryRelevance(_Baseline):
    """BR: one binary model per label. With "joint-forest", that one forest's label frequencies.

    Parameters
    ----------
    estimator, estimator_params, n_jobs, random_state
        As in `OrderClassifier`.
    """

    def _fit(self, X: Any, Y: NDArray[np.uint8]) -> None:
        if self._learner().is_joint:
            self._model = OrderClassifier(
                self.estimator,
                estimator_params=self.estimator_params,
                n_jobs=self.n_jobs,
                random_state=self.random_state,
            )
        else:
            self._model = multioutput.MultiOutputClassifier(self._classifier(), n_jobs=self.n_jobs)
        self._model.fit(X, Y)

    def _marginals(self, X: Any) -> _Table:
        return _positive(self._model.predict_proba(X))


class CalibratedLabelRanking(BinaryRelevance):
    """CLR: one binary model per pair, on the rows where its two labels differ, and one per label.

    Label i scores the sum over j of P(i over j), and is relevant if that is at least the sum over
    k of P(y_k = 0). Two labels that never differ give each other no vote. `predict_proba` gives
    the score as a share of its largest possible value: good for ranking, but not a probability.

    Parameters
    ----------
    form : {"original", "paper"}
        "original" (Fürnkranz et al., 2008) adds P(y_i = 1) to the score of label i. "paper"
        (Nguyen et al., 2026) does not, and so predicts fewer labels. Changing it needs no refit.
    estimator, estimator_params, n_jobs, random_state
        As in `OrderClassifier`. With "joint-forest", all probabilities come from that one forest.
    """

    def __init__(
        self,
        estimator: Any = "forest",
        *,
        form: str = "original",
        estimator_params: dict[str, Any] | None = None,
        n_jobs: int | None = -1,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            estimator, estimator_params=estimator_params, n_jobs=n_jobs, random_state=random_state
        )
        self.form = form

    def _fit(self, X: Any, Y: NDArray[np.uint8]) -> None:
        check_option("form", self.form, _FORMS)
        super()._fit(X, Y)
        if not isinstance(self._model, OrderClassifier):
            pairs = [
                (i, j) for i, j in combinations(range(Y.shape[1]), 2) if any(Y[:, i] ^ Y[:, j])
            ]
            models = Parallel(self.n_jobs)(
                delayed(_fit_pair)(self._classifier(), X, Y[:, i], Y[:, j]) for i, j in pairs
            )
            self._pairs = dict(zip(pairs, models, strict=True))

    def _evidence(self, X: Any) -> tuple[_Table, _Table]:
        """Each label's probability, and its votes against the other labels."""
        marginals = super()._marginals(X)
        if isinstance(self._model, OrderClassifier):
            return marginals, _count_votes(self._model, X)
        votes = np.zeros_like(marginals)
        for pair, model in self._pairs.items():
            votes[:, pair] += model.predict_proba(X)
        return marginals, votes

    def _marginals(self, X: Any) -> _Table:
        scores, most = _rank(*self._evidence(X), self.form)
        return np.minimum(scores / most, 1)

    def _labels(self, X: Any) -> NDArray[np.bool_]:
        return _calibrate(*self._evidence(X), self.form)


class ClassifierChain(_Baseline):
    """CC: one binary model per label, which also sees the labels before it in the chain.

    Parameters
    ----------
    order : None, "random" or a permutation of the columns
        The order of the chain; None is column order. The output is always in column order.
    estimator, estimator_params, random_state
        As in `OrderClassifier`, except that a chain cannot use "joint-forest".
    """

    def __init__(
        self,
        estimator: Any = "forest",
        *,
        order: Any = None,
        estimator_params: dict[str, Any] | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.order = order
        self.estimator_params = estimator_params
        self.random_state = random_state

    def _fit(self, X: Any, Y: NDArray[np.uint8]) -> None:
        if self._learner().is_joint:
            raise ValueError("a chain needs one model per label, so it cannot use the joint forest")
        self._chain = multioutput.ClassifierChain(
            self._classifier(), order=self.order, random_state=self.random_state
        )
        with _letting_nan_through():
            self.order_ = np.array(self._chain.fit(X, Y).order_)

    def _marginals(self, X: Any) -> _Table:
        with _letting_nan_through():
            return self._chain.predict_proba(X)


class ChainEnsemble(_Baseline):
    """ECC: chains in random orders on bootstrap samples. A label needs half the votes or more.

    `predict_proba` gives the share of the votes.

    Parameters
    ----------
    n_chains : int
    estimator, estimator_params, n_jobs, random_state
        As in `OrderClassifier`, except that a chain cannot use "joint-forest".
    """

    def __init__(
        self,
        estimator: Any = "forest",
        *,
        n_chains: int = 10,
        estimator_params: dict[str, Any] | None = None,
        n_jobs: int | None = -1,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            estimator, estimator_params=estimator_params, n_jobs=n_jobs, random_state=random_state
        )
        self.n_chains = n_chains

    def _fit(self, X: Any, Y: NDArray[np.uint8]) -> None:
        check_scalar(self.n_chains, "n_chains", Integral, min_val=1)
        seeds = check_random_state(self.random_state).randint(2**31 - 1, size=self.n_chains)
        chain = ClassifierChain(
            self.estimator, order="random", estimator_params=self.estimator_params
        )
        self.chains_ = Parallel(self.n_jobs)(
            delayed(_fit_on_bootstrap)(chain, X, Y, int(seed)) for seed in seeds
        )

    def _marginals(self, X: Any) -> _Table:
        return np.mean([chain.predict(X) for chain in self.chains_], axis=0)

    def _labels(self, X: Any) -> NDArray[np.bool_]:
        return self._marginals(X) >= 0.5


def _letting_nan_through() -> AbstractContextManager[None]:
    """scikit-learn's chain refuses NaN even for a learner that takes it. X is already checked."""
    return config_context(assume_finite=True)


def _positive(proba: list[_Table]) -> _Table:
    return np.column_stack([label[:, 1] for label in proba])


def _fit_pair(model: Any, X: Any, first: NDArray[np.uint8], second: NDArray[np.uint8]) -> Any:
    """Class 0 is the first label over the second, as in the states of a pair."""
    rows = np.flatnonzero(first != second)
    return model.fit(X[rows], second[rows])


def _fit_on_bootstrap(chain: ClassifierChain, X: Any, Y: Any, seed: int) -> ClassifierChain:
    rows = np.random.RandomState([seed, 1]).randint(len(Y), size=len(Y))
    return clone(chain).set_params(random_state=seed).fit(X[rows], Y[rows])


def _count_votes(model: OrderClassifier, X: Any) -> _Table:
    """CLR's votes from the probabilities of pair states, given that the two labels differ."""
    votes = np.zeros((X.shape[0], len(model.classes_)))
    pairs = np.triu_indices(votes.shape[1], 1)
    for rows, proba in model._pair_proba_chunks(model._check_features(X)):
        differ = proba[:, :, 0] + proba[:, :, 1]
        differ[differ == 0] = 1
        for state, winners in enumerate(pairs):
            np.add.at(votes[rows].T, winners, (proba[:, :, state] / differ).T)
    return votes


def _rank(marginals: _Table, votes: _Table, form: str) -> tuple[_Table, int]:
    """CLR's scores, and their largest possible value. A single label has only its own model."""
    check_option("form", form, _FORMS)
    n_labels = marginals.shape[1]
    if form == "original" or n_labels == 1:
        return votes + marginals, n_labels
    return votes, n_labels - 1


def _calibrate(marginals: _Table, votes: _Table, form: str) -> NDArray[np.bool_]:
    scores, _ = _rank(marginals, votes, form)
    # Forests give multiples of 0.01, so the two sums often tie but for their rounding.
    return scores >= (1 - marginals).sum(axis=1, keepdims=True) - 1e-9
