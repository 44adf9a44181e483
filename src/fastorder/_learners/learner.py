"""From the `estimator` argument to fitted models."""

from collections.abc import Callable, Mapping, Sequence
from itertools import combinations
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.utils import check_random_state, get_tags
from sklearn.utils.parallel import delayed

from .._orders import STATE_OF_LABELS
from .._utils.threads import count_threads
from .._variants import N_STATES, check_option
from .boosters import make_lightgbm
from .joint import JointForest, JointSettings, fit_joint_forest
from .models import BoostedModels, EstimatorModels, ForestModels, Models
from .workers import run_fits

LEARNERS: dict[str, Callable[[], Any]] = {
    "forest": RandomForestClassifier,
    "extra-trees": ExtraTreesClassifier,
    "lightgbm": make_lightgbm,
    "joint-forest": JointSettings,
}


class Learner:
    """A learner's name or a classifier, with its parameters and seed, ready to fit many targets.

    X and Y arrive validated: X is an array or a CSR matrix of `dtype`, and Y is uint8, dense or
    CSC. Every model gets the same seed, as in the paper.
    """

    def __init__(
        self,
        estimator: Any,
        params: Mapping[str, Any] | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        count_threads(n_jobs)
        self.n_jobs, self.verbose = n_jobs, verbose
        self.prototype = _make_prototype(estimator, params, random_state)
        self.is_joint = isinstance(self.prototype, JointSettings)
        # A subclass may predict in a way of its own, so only the exact types are packed.
        is_forest = type(self.prototype) in (RandomForestClassifier, ExtraTreesClassifier)
        self.kind: type[Models] = EstimatorModels
        if is_forest or self.is_joint:
            self.kind = ForestModels
        elif isinstance(estimator, str):
            self.kind = BoostedModels
        self.dtype = self.kind.dtype

    def fit_pairs(self, X: Any, Y: Any, weights: Any, order: str) -> Models | JointForest:
        pairs = list(combinations(range(Y.shape[1]), 2))
        return self._fit(X, Y, weights, pairs, STATE_OF_LABELS[order], N_STATES[order])

    def fit_labels(self, X: Any, Y: Any, weights: Any) -> Models | JointForest:
        labels = [(label,) for label in range(Y.shape[1])]
        return self._fit(X, Y, weights, labels, np.arange(2), 2)

    def _fit(
        self, X: Any, Y: Any, weights: Any, targets: Sequence[Any], coding: Any, n_states: int
    ) -> Models | JointForest:
        if self.kind is ForestModels:
            X = _by_column(X)
        if self.is_joint:
            return fit_joint_forest(
                self.prototype, X, Y, weights, n_states, self.n_jobs, self.verbose
            )
        # X, Y and the weights are arguments of their own, so that Dask sends each only once.
        calls = (
            delayed(_fit_target)(self.kind, self.prototype, X, Y, weights, labels, coding, n_states)
            for labels in targets
        )
        unit = "label" if n_states == 2 else "pair"
        parts = run_fits(calls, len(targets), unit, self.n_jobs, self.verbose)
        return self.kind.join(parts, X.shape[1], n_states)


def predict_marginals(models: Models | JointForest, X: Any, n_threads: int) -> NDArray[np.float64]:
    """P(y_k = 1), `(n, K)`, from a joint forest or from the result of `fit_labels`."""
    if isinstance(models, JointForest):
        return models.predict_marginals(X, n_threads)
    return models.predict(X, n_threads)[:, :, 1]


def set_input_tags(tags: Any, estimator: Any) -> None:
    """Say in scikit-learn's `tags` whether the learner takes sparse X and NaN."""
    own = get_tags(estimator).input_tags if hasattr(estimator, "__sklearn_tags__") else None
    tags.input_tags.sparse = own is None or own.sparse
    tags.input_tags.allow_nan = own is None or own.allow_nan


def _make_prototype(estimator: Any, params: Mapping[str, Any] | None, random_state: Any) -> Any:
    if isinstance(estimator, str):
        check_option("estimator", estimator, LEARNERS)
        prototype = LEARNERS[estimator]()
    elif hasattr(estimator, "fit") and hasattr(estimator, "predict_proba"):
        prototype = clone(estimator)
    else:
        raise ValueError(
            f"estimator must be one of {', '.join(map(repr, LEARNERS))}, or a classifier with "
            f"predict_proba (CalibratedClassifierCV adds it to one without); got {estimator!r}"
        )
    if not isinstance(params, Mapping | None):
        raise ValueError(f"estimator_params must be a dict or None; got {params!r}")
    if type(prototype).__module__.startswith("lightgbm") and prototype.n_jobs is None:
        # To LightGBM, None means every core, in each of joblib's workers.
        prototype.set_params(n_jobs=1)
    if random_state is not None:
        drawn = check_random_state(random_state).randint(2**31 - 1)
        seed = int(random_state if isinstance(random_state, Integral) else drawn)
        names = [name for name in prototype.get_params() if name.split("__")[-1] == "random_state"]
        prototype.set_params(**dict.fromkeys(names, seed))
    return prototype.set_params(**params) if params else prototype


def _by_column(X: Any) -> Any:
    """X as scikit-learn's trees read it fastest, converted once for all of them."""
    if not sparse.issparse(X):
        return np.asfortranarray(X)
    # They take NaN only in dense X.
    return X.toarray(order="F") if np.isnan(X.data).any() else X.tocsc()


def _fit_target(
    kind: type[Models],
    prototype: Any,
    X: Any,
    Y: Any,
    weights: NDArray[np.float64] | None,
    labels: tuple[int, ...],
    coding: NDArray[Any],
    n_states: int,
) -> Any:
    """Fit the model of one label or pair, whose state is `coding[its labels read in binary]`."""
    columns = Y[:, list(labels)] @ np.array([2, 1][-len(labels) :])
    # Some classifiers insist on classes that count from 0 without a gap.
    states, classes = np.unique(coding[columns], return_inverse=True)
    if len(states) == 1:
        return kind.certain(states[0], n_states)
    model = clone(prototype)
    if isinstance(by_state := getattr(model, "class_weight", None), dict):
        model.set_params(class_weight={c: by_state.get(s, 1) for c, s in enumerate(states)})
    try:
        model.fit(X, classes, **({} if weights is None else {"sample_weight": weights}))
    except Exception as error:
        error.add_note(
            f"while fitting the model of columns {list(labels)} of Y, whose states "
            f"{states.tolist()} have {np.bincount(classes).tolist()} rows"
        )
        raise
    return kind.keep(model, states, n_states)
