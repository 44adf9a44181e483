"""The interface of all learners, and of the models that they fit.

X arrives as `check_features` gives it: an array or a CSR matrix of the learner's `dtype`, or
`GivenRows` if that is None. Y arrives as `_labels.py` describes it, and the weights are positive or
None.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.model_selection import KFold

from .._ranks import Levels
from .._saving import Groups, Stored
from .._utils.threads import count_threads

if TYPE_CHECKING:
    from .joint_forest.neighbours import Neighbours

# A probability of 0 or 1 counts as this far from it, which is as near as float32 gets to 1.
_LEAST_CHANCE = 2.0**-24


def to_log_odds(chances: NDArray[Any]) -> NDArray[np.float64]:
    chances = np.clip(chances, _LEAST_CHANCE, 1 - _LEAST_CHANCE, dtype=np.float64)
    return np.log(chances / (1 - chances))


class Model(ABC):
    """What a learner has fitted: the probabilities of any row's pairs and labels."""

    dtype: Any  # what X must be converted to
    has_marginals: ClassVar[bool] = True
    has_neighbours: ClassVar[bool] = False

    @abstractmethod
    def pair_proba(self, X: Any, n_threads: int) -> NDArray[np.float64]:
        """The probabilities of the pairs' states, `(n, pairs, states)`, for K of 2 or more."""

    @abstractmethod
    def marginals(self, X: Any, n_threads: int) -> NDArray[np.float64]:
        """P(y_k = 1), `(n, K)`."""

    def scores(self, X: Any, n_threads: int) -> NDArray[np.float64]:
        """Finite numbers that rise with the marginals, `(n, K)`: by default their log-odds."""
        return to_log_odds(self.marginals(X, n_threads))

    def sparse_marginals(self, X: Any, n_threads: int) -> sparse.csr_array:
        """The same numbers, for a model that can give them without writing the zeros."""
        return sparse.csr_array(self.marginals(X, n_threads))

    def marginals_and_empty(self, X: Any, n_threads: int) -> tuple[Any, NDArray[np.float64]]:
        """Dense or sparse marginals, and each row's chance of no label: by default the least."""
        marginals = self.marginals(X, n_threads)
        return marginals, np.maximum(1 - marginals.sum(axis=1), 0)

    def neighbours(self, X: Any, n_threads: int) -> Iterator["Neighbours"]:
        """If `has_neighbours`: what the probabilities are frequencies among, for rows in turn."""
        raise NotImplementedError

    def feature_importances(self) -> NDArray[np.float64] | None:
        """Each feature's share of the trees' decrease in impurity, if the model knows that."""
        return None

    def coefficients(self) -> NDArray[np.float64] | None:
        """If the scores are linear: each label's coefficients and then its intercept."""
        return None

    @abstractmethod
    def to_arrays(self) -> Groups:
        """What `from_arrays` reads. A user's estimators stand in arrays of objects."""

    @classmethod
    @abstractmethod
    def from_arrays(cls, stored: Stored) -> Self:
        """The model again. Nothing in `stored` is trusted."""


class Learner(ABC):
    """A way to fit models. `prototype` has its parameters and seed, as a scikit-learn estimator.

    Y may have unknown cells only in `fit_labels` and `fit_held_out`.
    """

    dtype: ClassVar[Any]
    # The class that reads each kind of group that this learner's models store.
    readers: ClassVar[dict[str, type[Model]]]
    # Whether one fit serves both orders and the baselines, for want of a model per label.
    is_one_model = False
    # Rises when the same seed starts to give other models, so that experiments do not mix them.
    revision: ClassVar[int] = 1
    # Without models of pairs, the calibration makes pair probabilities from the labels' scores.
    has_pairs = True
    # Whether the scores come from a model that is not fitted here, and so has seen no row.
    is_fixed = False
    takes_weights = True
    n_folds = 5
    # The estimator's `random_state`, for the folds and the calibration's samples.
    seed = 0

    def __init__(self, prototype: Any, n_jobs: int | None = None, verbose: int = 0) -> None:
        count_threads(n_jobs)
        self.prototype, self.n_jobs, self.verbose = prototype, n_jobs, verbose

    @property
    def tree_params(self) -> dict[str, Any] | None:
        """The parameters of its trees, if its models are forests on bootstrap samples."""
        return None

    def check_tables(self, X: Any, Y: Any) -> None:  # noqa: B027 - by default, any will do
        """Refuse what shows only in X and Y as the user gave them, such as column names."""

    def check_size(self, n_labels: int) -> None:  # noqa: B027 - by default, any K will do
        """Refuse too many labels for `fit`, or warn of a long wait."""

    @abstractmethod
    def fit(self, X: Any, Y: Any, weights: Any, order: str, marginals: bool = True) -> Model:
        """A model of the pairs. Without `marginals`, it may lack what only they need."""

    @abstractmethod
    def fit_labels(self, X: Any, Y: Any, weights: Any) -> Model:
        """A model that is asked for marginals only."""

    def fit_preferences(self, X: Any, Y: Any) -> Model:
        """A model for CLR: marginals, and states 0 and 1 at their odds where two labels differ."""
        return self.fit(X, Y, None, "preorder")

    def fit_ranks(self, X: Any, levels: Levels, weights: Any) -> Model:
        """A model of the pairs of rankings, which arrive as `_ranks.py` describes them.

        It has a preorder's states. The mass of state 2 is that of knowing nothing of the pair.
        """
        raise ValueError(
            'this learner does not learn rankings: use "joint-forest", "forest", "extra-trees", '
            '"lightgbm" or a classifier that is not frozen'
        )

    def fit_held_out(
        self, X: Any, Y: Any, weights: Any, random: np.random.RandomState, guide: Any = None
    ) -> tuple[Model, NDArray[Any]]:
        """As `fit_labels`, with each training row's scores by models that have not seen it.

        Those of a learner with `tree_params` are its marginals. A row that all models have seen
        gets NaN. If there is a `guide`, a second table like Y, a joint forest chooses its splits
        for that, while the leaves keep the labels of Y.
        """
        scores = np.full(Y.shape, np.nan)
        if (n_folds := min(self.n_folds, Y.shape[0])) > 1:
            for seen, held in KFold(n_folds, shuffle=True, random_state=random).split(scores):
                own_weights = None if weights is None else weights[seen]
                model = self.fit_labels(X[seen], Y[seen], own_weights)
                scores[held] = model.scores(X[held], count_threads(self.n_jobs))
        return self.fit_labels(X, Y, weights), scores
