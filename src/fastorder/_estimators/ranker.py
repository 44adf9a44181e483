"""The label ranker: pair probabilities, then the ranking of highest expected tau_x."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._decisions import Decision, Fitted
from .._plan import make_plan
from .._ranks import Levels, check_same_names, find_compared, read_votes
from .._utils.aliases import MatrixLike, Seed
from .._utils.warn import warn_caller
from ..metrics import tau_x
from .base import takes_own_params
from .inputs import check_weights
from .ordering import OrderEstimator

_RANKS = Decision(lambda chunk: chunk.orders.to_ranks(), reads_order=True)


class OrderRanker(OrderEstimator):
    """Label ranking with ties: each row gets the ranking of highest expected tau_x.

    A learner estimates, for each pair of labels, the chances that the first is ahead, behind or
    tied. The solver finds the best ranking for them, and proves it as `solve_scores` does.

    Parameters
    ----------
    estimator : str or classifier
        The learner. "joint-forest" is one model for all labels. "forest", "extra-trees" and
        "lightgbm" fit a model for each pair, and so does a classifier, which is cloned.
    ties : bool
        Whether predictions may tie labels. Without ties, each is the linear order of highest
        expected Kendall tau. Training ranks may be tied either way. Changing it needs no refit.
    estimator_params, time_limit, total_time_limit, n_jobs, random_state, verbose
        As in `OrderClassifier`.

    Attributes
    ----------
    n_features_in_, n_outputs_ : int
        The numbers of features and of labels.
    feature_names_in_, label_names_in_ : arrays of str
        Present if X, or the ranks, had column names that are all strings.

    Examples
    --------
    >>> X, ranks = [[0], [1]] * 5, [[1, 2, 3], [7.5, 0, 0]] * 5
    >>> OrderRanker(random_state=0).fit(X, ranks).predict([[0], [1]]).tolist()
    [[1, 2, 3], [2, 1, 1]]
    """

    __module__ = "fastorder"
    _saved_name = "OrderRanker"

    @takes_own_params
    def __init__(
        self,
        estimator: str | BaseEstimator = "joint-forest",
        *,
        ties: bool = True,
        estimator_params: dict[str, Any] | None = None,
        time_limit: float | None = 30.0,
        total_time_limit: float | None = None,
        n_jobs: int | None = -1,
        random_state: Seed = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.ties = ties
        self.estimator_params = estimator_params
        self.time_limit = time_limit
        self.total_time_limit = total_time_limit
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> "OrderRanker":
        """Fit on features `(n, d)` and ranks `(n, K)`.

        Smaller is better and equal values are tied. NaN, `pandas.NA` or a masked cell is not
        ranked: it says nothing of the label's place. Infinity is behind all other ranks, as for
        the labels that a top-three list leaves out. Two infinities say nothing about each other.
        """
        if y is None:
            raise ValueError("fit requires y to be passed, but the target y is None")
        plan = make_plan(
            self.estimator,
            y,
            "ranks",
            estimator_params=self.estimator_params,
            n_jobs=self.n_jobs,
            random_state=self.random_state,
            verbose=self.verbose,
        )
        X, attributes = self._check_features_to_fit(X, y, plan.learner.dtype)
        levels = read_votes(y, "y", {2: "(n, K)"})
        n_labels = levels.shape[1]
        self._check_options(n_labels)
        X, levels, weights = check_weights(X, levels, sample_weight)
        _check_compared(levels, attributes.get("label_names_in_", np.arange(n_labels)))
        model = plan.fit(X, levels, weights)
        self._adopt(Fitted("preorder", np.full(n_labels, -1, np.int8), model), attributes)
        return self

    @property
    def n_outputs_(self) -> int:
        """K, the number of labels."""
        check_is_fitted(self)
        return self._fitted.n_labels

    def predict(self, X: MatrixLike) -> NDArray[np.int64]:
        """Ranks, `(n, K)`, from 1 and without gaps. Tied labels have the same rank."""
        return self._predictor(X).decide(_RANKS)

    def score(self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The mean tau_x of the predictions, over the pairs that y ranks."""
        check_same_names(getattr(self, "label_names_in_", None), y, "y")
        return tau_x(y, self.predict(X), sample_weight=sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.target_tags.multi_output = True
        tags.target_tags.single_output = False
        return tags


def _check_compared(levels: Levels, names: NDArray[Any]) -> None:
    is_compared = find_compared(levels).any(axis=0)
    if len(names) == 1 or is_compared.all():
        return
    if not is_compared.any():
        raise ValueError(
            "no row of y ranks two labels, so there is nothing to learn. NaN means that a place "
            "is unknown: to put a label last, give it infinity"
        )
    warn_caller(
        f"no row of y ranks the labels {names[~is_compared].tolist()} beside another, so they "
        "are predicted last",
        UserWarning,
    )
