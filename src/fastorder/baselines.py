"""The methods that the paper compares with, on the same learners as `OrderClassifier`.

>>> X, Y = [[0], [1], [2]] * 5, [[1, 0, 0], [1, 1, 0], [0, 0, 0]] * 5
>>> BinaryRelevance(n_jobs=1, random_state=0).fit(X, Y).predict([[1], [2]]).tolist()
[[1, 1, 0], [0, 0, 0]]
"""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.utils import check_consistent_length, check_random_state, check_scalar
from sklearn.utils.parallel import delayed
from sklearn.utils.validation import check_is_fitted

from ._calibration import read_model
from ._decisions.votes import FORMS, calibrate, count_votes, rank
from ._estimators.base import takes_own_params
from ._estimators.inputs import check_labels
from ._estimators.multilabel import MultiLabelClassifier, list_classes, split_by_label
from ._features import check_features
from ._learners import Model
from ._learners.pairwise.learner import SeparateLearner
from ._legacy import upgrade_state
from ._plan import Plan, make_plan
from ._saving import Stored
from ._utils.aliases import FeatureMatrix, Floats, LabelMatrix, MatrixLike, Seed
from ._utils.progress import progress
from ._utils.tables import get_names
from ._utils.threads import count_threads
from ._utils.workers import run_fits
from ._variants import check_option, check_pair_limit

__all__ = ["BinaryRelevance", "CalibratedLabelRanking", "ChainEnsemble", "ClassifierChain"]


class _Baseline(MultiLabelClassifier):
    """Validation and scikit-learn's conventions, around `_fit`, `_marginals` and `_labels`."""

    _goal = "labels"
    _takes_unknown = False

    @takes_own_params
    def __init__(
        self,
        estimator: str | BaseEstimator = "forest",
        *,
        estimator_params: dict[str, Any] | None = None,
        n_jobs: int | None = -1,
        random_state: Seed = None,
    ) -> None:
        self.estimator = estimator
        self.estimator_params = estimator_params
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: MatrixLike, y: MatrixLike) -> Self:
        """Fit on features `(n, d)` and labels `(n, K)`: 0/1 or boolean, dense or sparse."""
        Y = check_labels(y, unknown=self._takes_unknown, signs=False)
        if not isinstance(self, BinaryRelevance) or self._goal != "labels":
            check_pair_limit(Y.shape[1])
        plan = make_plan(
            self.estimator,
            Y,
            self._goal,
            estimator_params=self.estimator_params,
            per=getattr(self, "per", "pair"),
            n_jobs=getattr(self, "n_jobs", 1),
            random_state=self.random_state,
        )
        plan.learner.check_tables(X, y)
        self._dtype = plan.learner.dtype
        features = check_features(self, X, self._dtype, reset=True)
        check_consistent_length(features, Y)
        self._fit(plan, features, Y)
        self.classes_ = list_classes(Y.shape[1])
        names = get_names(y)
        if names is not None:
            self.label_names_in_ = np.array(names, object)
        elif hasattr(self, "label_names_in_"):
            del self.label_names_in_
        return self

    def predict(self, X: MatrixLike) -> NDArray[np.int64]:
        """Label vectors of 0 and 1, `(n, K)`."""
        return self._labels(self._check_features(X)).astype(np.int64)

    def predict_proba(self, X: MatrixLike) -> list[Floats]:
        """K arrays `(n, 2)`, in scikit-learn's multi-output form."""
        return split_by_label(self._marginals(self._check_features(X)), self.classes_)

    def __getstate__(self) -> dict[str, Any]:
        """The models go as arrays, so that a pickle names none of our private classes."""
        state = dict(super().__getstate__())
        if "classes_" in state:
            self._store(state)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(upgrade_state(state))
        if "classes_" in state:
            self._restore()

    def _store(self, state: dict[str, Any]) -> None:
        """Replace the models in `state` by their arrays."""

    def _restore(self) -> None:
        """Replace the arrays that `_store` left by their models."""

    def _read(self, groups: Any, n_labels: int, n_states: int, more_features: int = 0) -> Model:
        n_features = getattr(self, "n_features_in_", 0) + more_features  # texts have none
        return read_model(Stored(groups[0], groups[1], n_features, n_labels, n_states))

    def _check_features(self, X: MatrixLike) -> FeatureMatrix:
        check_is_fitted(self, "classes_")
        return check_features(self, X, self._dtype, reset=False)

    def _fit(self, plan: Plan, X: FeatureMatrix, Y: LabelMatrix) -> None:
        raise NotImplementedError

    def _marginals(self, X: FeatureMatrix) -> Floats:
        raise NotImplementedError

    def _labels(self, X: FeatureMatrix) -> NDArray[np.bool_]:
        return self._marginals(X) > 0.5


class BinaryRelevance(_Baseline):
    """BR: one binary model per label. With "joint-forest", that one forest's label frequencies.

    Parameters
    ----------
    estimator, estimator_params, n_jobs, random_state
        As in `OrderClassifier`.
    """

    _n_states = 2
    _takes_unknown = True

    def _fit(self, plan: Plan, X: FeatureMatrix, Y: LabelMatrix) -> None:
        self._model = plan.fit(X, Y)

    def _marginals(self, X: FeatureMatrix) -> Floats:
        return self._model.marginals(X, count_threads(self.n_jobs))

    def _store(self, state: dict[str, Any]) -> None:
        state["_model"] = self._model.to_arrays()

    def _restore(self) -> None:
        self._model = self._read(self._model, len(self.classes_), self._n_states)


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

    _goal = "preferences"
    _n_states = 3

    @takes_own_params
    def __init__(
        self,
        estimator: str | BaseEstimator = "forest",
        *,
        form: str = "original",
        estimator_params: dict[str, Any] | None = None,
        n_jobs: int | None = -1,
        random_state: Seed = None,
    ) -> None:
        super().__init__(
            estimator, estimator_params=estimator_params, n_jobs=n_jobs, random_state=random_state
        )
        self.form = form

    def _fit(self, plan: Plan, X: FeatureMatrix, Y: LabelMatrix) -> None:
        check_option("form", self.form, FORMS)
        super()._fit(plan, X, Y)

    def _evidence(self, X: FeatureMatrix) -> tuple[Floats, Floats]:
        """Each label's probability, and its votes against the other labels."""
        votes = count_votes(self._model, X, len(self.classes_), count_threads(self.n_jobs))
        return super()._marginals(X), votes

    def _marginals(self, X: FeatureMatrix) -> Floats:
        scores, most = rank(*self._evidence(X), self.form)
        return np.minimum(scores / most, 1)

    def _labels(self, X: FeatureMatrix) -> NDArray[np.bool_]:
        return calibrate(*self._evidence(X), self.form)


class ClassifierChain(_Baseline):
    """CC: one binary model per label, which also sees the labels before it in the chain.

    Parameters
    ----------
    order : None, "random" or a permutation of the columns
        The order of the chain; None is column order. The output is always in column order.
    estimator, estimator_params, random_state
        As in `OrderClassifier`, except that a chain cannot use "joint-forest".
    """

    @takes_own_params
    def __init__(
        self,
        estimator: str | BaseEstimator = "forest",
        *,
        order: str | Sequence[int] | NDArray[np.integer] | None = None,
        estimator_params: dict[str, Any] | None = None,
        random_state: Seed = None,
    ) -> None:
        self.estimator = estimator
        self.order = order
        self.estimator_params = estimator_params
        self.random_state = random_state

    def _fit(self, plan: Plan, X: FeatureMatrix, Y: LabelMatrix) -> None:
        if not isinstance(plan.learner, SeparateLearner):
            raise ValueError(
                "a chain needs one model per label, so it cannot use the joint forest, "
                '"linear" or given scores'
            )
        order = self._read_order(Y.shape[1])
        known = Y[:, order].toarray()
        links = []
        with progress("Fitting", len(order), "label", verbose=0) as advance:
            for place, label in enumerate(order):
                links.append(plan.fit(_extend(X, known[:, :place]), Y[:, [label]]))
                advance(1)
        self._links, self.order_ = links, order

    def _read_order(self, n_labels: int) -> NDArray[np.intp]:
        if self.order is None:
            return np.arange(n_labels)
        if isinstance(self.order, str) and self.order == "random":
            return check_random_state(self.random_state).permutation(n_labels)
        if np.ndim(self.order) != 1 or sorted(self.order) != list(range(n_labels)):
            raise ValueError(
                f'order must be None, "random" or a permutation of the {n_labels} columns; '
                f"got {self.order!r}"
            )
        return np.array(self.order, np.intp)

    def _marginals(self, X: FeatureMatrix) -> Floats:
        chained = np.empty((X.shape[0], len(self._links)))
        for place, link in enumerate(self._links):
            chained[:, [place]] = link.marginals(_extend(X, chained[:, :place] > 0.5), 1)
        return chained[:, np.argsort(self.order_)]

    def _store(self, state: dict[str, Any]) -> None:
        state["_links"] = [link.to_arrays() for link in self._links]

    def _restore(self) -> None:
        self._links = [self._read(link, 1, 2, place) for place, link in enumerate(self._links)]


class ChainEnsemble(_Baseline):
    """ECC: chains in random orders on bootstrap samples. A label needs half the votes or more.

    `predict_proba` gives the share of the votes.

    Parameters
    ----------
    n_chains : int
    estimator, estimator_params, n_jobs, random_state
        As in `OrderClassifier`, except that a chain cannot use "joint-forest".
    """

    @takes_own_params
    def __init__(
        self,
        estimator: str | BaseEstimator = "forest",
        *,
        n_chains: int = 10,
        estimator_params: dict[str, Any] | None = None,
        n_jobs: int | None = -1,
        random_state: Seed = None,
    ) -> None:
        super().__init__(
            estimator, estimator_params=estimator_params, n_jobs=n_jobs, random_state=random_state
        )
        self.n_chains = n_chains

    def _fit(self, plan: Plan, X: FeatureMatrix, Y: LabelMatrix) -> None:
        check_scalar(self.n_chains, "n_chains", Integral, min_val=1)
        seeds = check_random_state(self.random_state).randint(2**31 - 1, size=self.n_chains)
        chain = ClassifierChain(
            self.estimator, order="random", estimator_params=self.estimator_params
        )
        calls = (delayed(_fit_on_bootstrap)(chain, X, Y, int(seed)) for seed in seeds)
        self.chains_ = list(run_fits(calls, len(seeds), "chain", self.n_jobs, verbose=0))

    def _marginals(self, X: FeatureMatrix) -> Floats:
        return np.mean([chain.predict(X) for chain in self.chains_], axis=0)

    def _labels(self, X: FeatureMatrix) -> NDArray[np.bool_]:
        return self._marginals(X) >= 0.5


def _extend(X: FeatureMatrix, labels: NDArray[Any]) -> FeatureMatrix:
    """X with the labels as further features."""
    labels = labels.astype(X.dtype)
    if sparse.issparse(X):
        return sparse.hstack([X, sparse.csr_matrix(labels)], "csr")
    return np.hstack([X, labels])


def _fit_on_bootstrap(
    chain: ClassifierChain, X: FeatureMatrix, Y: LabelMatrix, seed: int
) -> ClassifierChain:
    rows = np.random.RandomState([seed, 1]).randint(Y.shape[0], size=Y.shape[0])
    return clone(chain).set_params(random_state=seed).fit(X[rows], Y[rows])
