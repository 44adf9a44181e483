"""The scikit-learn estimator: pair models, then the solver, then decoding."""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from ._learners.fitted import Fitted
from ._learners.inputs import check_features, check_labels, check_weights
from ._learners.learner import Learner
from ._learners.multilabel import MultiLabelClassifier
from ._orders import Orders
from ._saving import load_model, save_model
from ._solver import Task, solve_task, warn_unproven
from ._utils.threads import count_threads
from ._variants import RULES, Variant, check_option, count_pairs

_MANY_MODELS = 5000


class OrderClassifier(MultiLabelClassifier):
    """Multi-label classification by the optimal order over each instance's labels.

    One model per pair of labels estimates the probabilities of the pair's states. `solve` finds
    the best order for them, and the order gives the labels (Nguyen et al., 2026).

    Parameters
    ----------
    estimator : {"forest", "extra-trees", "lightgbm", "joint-forest"} or a classifier
        A classifier needs `predict_proba`, and is cloned for each pair. The joint forest is one
        model for all pairs, and the choice for many labels.
    estimator_params : dict, optional
        Parameters for the learner. `set_params(estimator__name=value)` adds to them, so a grid
        search reaches a named learner's parameters as it does a classifier's.
    order : {"preorder", "partial"}
    target, height, reward, time_limit
        As in `solve`. Changing them needs no refit.
    rule : {"consistent", "paper"}
        As in `Orders.to_labels`. Under "consistent", a label that is constant in training is
        predicted as that constant. Changing it needs no refit.
    n_jobs : int or None
        joblib workers for fitting and threads for predicting; -1 is every core.
    random_state : int, RandomState or None
        Every model gets this same seed. With None, a classifier keeps its own.
    verbose : int
        If nonzero, show progress and the time left.

    Attributes
    ----------
    classes_ : list of K arrays [0, 1]
    n_features_in_ : int
    feature_names_in_, label_names_in_ : arrays of str
        Present if X, or Y, had column names that are all strings.

    Examples
    --------
    >>> X, Y = [[0], [1], [2]] * 5, [[1, 0, 0], [1, 1, 0], [0, 0, 0]] * 5
    >>> model = OrderClassifier(n_jobs=1, random_state=0).fit(X, Y)
    >>> model.predict([[1], [2]]).tolist()
    [[1, 1, 0], [0, 0, 0]]
    >>> model.predict_partial([[1], [2]]).tolist()
    [[1, 1, 0], [-1, -1, -1]]
    """

    def __init__(
        self,
        estimator: Any = "forest",
        *,
        estimator_params: dict[str, Any] | None = None,
        order: str = "preorder",
        target: str = "hamming",
        height: int | None = None,
        reward: Any = None,
        rule: str = "consistent",
        time_limit: float | None = 30.0,
        n_jobs: int | None = -1,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.estimator_params = estimator_params
        self.order = order
        self.target = target
        self.height = height
        self.reward = reward
        self.rule = rule
        self.time_limit = time_limit
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "OrderClassifier":
        """Fit on features `(n, d)` and labels `(n, K)`: 0/1, boolean or -1/+1, dense or sparse."""
        return self._fit(X, y, sample_weight)

    def _fit(
        self, X: Any, y: Any, sample_weight: Any = None, label_models: bool = True
    ) -> "OrderClassifier":
        """`label_models=False` saves a partial order's K label fits, and loses `predict_proba`."""
        learner = Learner(
            self.estimator, self.estimator_params, self.random_state, self.n_jobs, self.verbose
        )
        Y = check_labels(y)
        n_labels = Y.shape[1]
        self._check_options(n_labels)
        # A fit that fails or is interrupted leaves the earlier one whole.
        fresh = OrderClassifier()
        X = check_features(fresh, X, learner.dtype, reset=True)
        X, Y, weights = check_weights(X, Y, sample_weight)
        if not learner.is_joint and count_pairs(n_labels) >= _MANY_MODELS:
            warnings.warn(
                f"{n_labels} labels need {count_pairs(n_labels):,} models, one per pair, which "
                'may take hours and many gigabytes; estimator="joint-forest" fits a single model',
                stacklevel=3,
            )

        fitted = Fitted.fit(learner, X, Y, weights, self.order, label_models)
        attributes = {name: value for name, value in vars(fresh).items() if name.endswith("_")}
        names = list(getattr(y, "columns", []))
        if names and all(isinstance(name, str) for name in names):
            attributes["label_names_in_"] = np.array(names, object)
        self._adopt(fitted, attributes)
        return self

    def _adopt(self, fitted: Fitted, attributes: dict[str, Any]) -> None:
        """Replace all that an earlier fit left."""
        for name in ("feature_names_in_", "label_names_in_", "metadata_"):
            if hasattr(self, name):
                delattr(self, name)
        for name, value in attributes.items():
            setattr(self, name, value)
        self.classes_ = [np.arange(2) for _ in range(fitted.n_labels)]
        self._fitted = fitted

    def predict(self, X: Any) -> NDArray[np.int64]:
        """Label vectors of 0 and 1, `(n, K)`."""
        check_option("rule", self.rule, RULES)
        labels, optimal = self._predict_labels(X, lambda orders: self._to_labels(orders, self.rule))
        warn_unproven(optimal, self.time_limit)
        return labels

    def predict_partial(self, X: Any) -> NDArray[np.int64]:
        """Label vectors, `(n, K)`, with -1 where the order leaves a label undecided."""
        labels, optimal = self._predict_labels(X, Orders.to_partial_labels)
        warn_unproven(optimal, self.time_limit)
        return labels

    def predict_orders(self, X: Any) -> Orders:
        """The optimal order of each row."""
        (orders,) = self._predict_variants(X, [self._variant])
        warn_unproven(orders.optimal, self.time_limit)
        return orders

    def predict_pair_proba(self, X: Any) -> NDArray[np.float64]:
        """The probabilities of each pair's states, `(n, pairs, 4 or 3)`, as `solve` takes them."""
        X = self._check_features(X)
        proba = np.empty((X.shape[0], self._fitted.n_pairs, self._fitted.n_states))
        for rows, chunk in self._pair_proba_chunks(X):
            proba[rows] = chunk
        return proba

    def predict_proba(self, X: Any) -> list[NDArray[np.float64]]:
        """Label marginals in scikit-learn's multi-output form: K arrays `(n, 2)`.

        For preorders, a label's marginal is the mean of those that its K - 1 pairs give. For
        partial orders it comes from one more model per label.
        """
        marginals = self._predict_marginals(self._check_features(X))
        return [np.column_stack([1 - column, column]) for column in marginals.T]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model for `fastorder.load`, replacing `path` only once the file is complete.

        This works for the named learners. The file also keeps `metadata_`, if you set that
        attribute to a dict that JSON can hold.
        """
        self._check_fitted()
        self._check_options(self._fitted.n_labels)
        save_model(self, path)

    @property
    def _variant(self) -> Variant:
        return Variant(self.order, self.target, self.height)

    def _check_options(self, n_labels: int) -> None:
        """Find a bad option now, not after hours of fitting."""
        check_option("rule", self.rule, RULES)
        self._solve(np.empty((0, count_pairs(n_labels), self._variant.n_states)), self._variant)

    def _check_fitted(self) -> None:
        check_is_fitted(self, "classes_")
        if self.order != self._fitted.order:
            raise ValueError(
                f"order is {self.order!r}, but the model was fitted with {self._fitted.order!r}: "
                "changing order needs a refit"
            )

    def _check_features(self, X: Any) -> Any:
        self._check_fitted()
        return check_features(self, X, self._fitted.dtype, reset=False)

    def _pair_proba_chunks(self, X: Any) -> Iterator[tuple[slice, NDArray[np.float64]]]:
        """Slices of rows with their pair probabilities, for an X from `_check_features`."""
        return self._fitted.pair_proba_chunks(X, count_threads(self.n_jobs), self.verbose)

    def _solve(self, proba: NDArray[np.float64], variant: Variant) -> Orders:
        task = Task.from_proba(proba, variant, self.reward)
        return solve_task(task, time_limit=self.time_limit, n_jobs=self.n_jobs)

    def _predict_variants(self, X: Any, variants: Sequence[Variant]) -> list[Orders]:
        """The orders of several variants from one pass over the pair probabilities; no warning."""
        X = self._check_features(X)
        n, n_pairs = X.shape[0], self._fitted.n_pairs
        results = [
            Orders(
                np.empty((n, n_pairs), np.uint8),
                np.empty(n),
                np.empty(n),
                np.empty(n, bool),
                v.order,
            )
            for v in variants
        ]
        for rows, proba in self._pair_proba_chunks(X):
            for variant, whole in zip(variants, results, strict=True):
                chunk = self._solve(proba, variant)
                for field in ("states", "objective", "bound", "optimal"):
                    getattr(whole, field)[rows] = getattr(chunk, field)
        return results

    def _predict_labels(
        self, X: Any, decode: Callable[[Orders], Any]
    ) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        """Labels, and which rows' orders are proven. Orders are dropped chunk by chunk."""
        X = self._check_features(X)
        optimal = np.ones(X.shape[0], bool)
        if self._fitted.n_labels == 1:
            return (self._predict_marginals(X) > 0.5).astype(np.int64), optimal
        labels = np.empty((X.shape[0], self._fitted.n_labels), np.int64)
        for rows, proba in self._pair_proba_chunks(X):
            orders = self._solve(proba, self._variant)
            labels[rows], optimal[rows] = decode(orders), orders.optimal
        return labels, optimal

    def _to_labels(self, orders: Orders, rule: str) -> NDArray[np.int8]:
        labels = orders.to_labels(rule)
        if rule == "consistent":
            # Some label vectors have no order of their own, such as all ones for partial orders.
            constants = self._fitted.constants
            np.copyto(labels, constants, where=constants >= 0)
        return labels

    def _predict_marginals(self, X: Any) -> NDArray[np.float64]:
        return self._fitted.marginals(X, count_threads(self.n_jobs), self.verbose)


def load(path: str | os.PathLike[str]) -> OrderClassifier:
    """Read a model that `OrderClassifier.save` wrote.

    Nothing in the file is run as code, and every index in it is checked. A file that is
    truncated, altered or of a newer format raises a ValueError.
    """
    return load_model(OrderClassifier, path)
