"""The interface of all learners, and of the models that they fit.

Every `Learner` scores labels, for the calibration. A `PairLearner` also fits probabilities itself.

X arrives as `check_features` gives it: an array or a CSR matrix of the learner's `dtype`, or
`GivenRows` if that is None. Y arrives as `_labels.py` describes it, and the weights are positive or
None.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._ext.orders.frequencies import Frequencies
from .._ext.orders.mixture import Mixture
from .._ranks import Levels
from .._saving import Groups, Stored
from .._utils.aliases import DenseOrSparse, FeatureMatrix, FeatureTypes, LabelMatrix, MatrixLike
from .._utils.threads import count_threads

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

    from .joint_forest.neighbours import Neighbours

Weights = NDArray[np.float64] | None
# What `PairLearner.fit` learns from: labels, or for the goal "ranks" rankings.
Targets: TypeAlias = LabelMatrix | Levels

# A probability of 0 or 1 counts as this far from it, which is as near as float32 gets to 1.
_LEAST_CHANCE = 2.0**-24


def to_log_odds(chances: NDArray[Any]) -> NDArray[np.float64]:
    chances = np.clip(chances, _LEAST_CHANCE, 1 - _LEAST_CHANCE, dtype=np.float64)
    return np.log(chances / (1 - chances))


class Mixtures(NamedTuple):
    """The distributions of some rows' labels. `make` gives a thread its own reader of them."""

    n_rows: int
    n_labels: int
    make: Callable[[], Mixture]

    @classmethod
    def of(cls, neighbours: "Neighbours") -> Self:
        return cls(len(neighbours), neighbours.n_labels, partial(Mixture, Frequencies(neighbours)))


class Scorer(ABC):
    """A fitted model that scores each label of a row. Only a calibration makes these chances."""

    dtype: Any = np.float64, np.float32  # what X must be converted to

    @abstractmethod
    def scores(self, X: FeatureMatrix, n_threads: int) -> NDArray[np.float64]:
        """Finite numbers that are higher for likelier labels, `(n, K)`."""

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


class Model(Scorer):
    """A fitted model that gives the probabilities of any row's pairs and labels."""

    has_neighbours: ClassVar[bool] = False

    @abstractmethod
    def pair_proba(self, X: FeatureMatrix, n_threads: int) -> NDArray[np.float64]:
        """The probabilities of the pairs' states, `(n, pairs, states)`, for K of 2 or more."""

    @abstractmethod
    def marginals(self, X: FeatureMatrix, n_threads: int) -> NDArray[np.float64]:
        """P(y_k = 1), `(n, K)`."""

    def scores(self, X: FeatureMatrix, n_threads: int) -> NDArray[np.float64]:
        return to_log_odds(self.marginals(X, n_threads))

    def sparse_marginals(self, X: FeatureMatrix, n_threads: int) -> sparse.csr_array:
        """The same numbers, for a model that can give them without writing the zeros."""
        return sparse.csr_array(self.marginals(X, n_threads))

    def marginals_and_empty(
        self, X: FeatureMatrix, n_threads: int
    ) -> tuple[DenseOrSparse, NDArray[np.float64]]:
        """Dense or sparse marginals, and each row's chance of no label: by default the least."""
        marginals = self.marginals(X, n_threads)
        return marginals, np.maximum(1 - marginals.sum(axis=1), 0)

    def neighbours(self, X: FeatureMatrix, n_threads: int) -> Iterator["Neighbours"]:
        """If `has_neighbours`: what the probabilities are frequencies among, for rows in turn."""
        raise NotImplementedError

    @property
    def has_mixtures(self) -> bool:
        """Whether it can give a row's pairs one at a time, so that few need to be listed."""
        return self.has_neighbours

    def list_mixtures(self, X: FeatureMatrix, n_threads: int) -> Iterator[Mixtures]:
        """If `has_mixtures`: those of the rows in turn."""
        for neighbours in self.neighbours(X, n_threads):
            yield Mixtures.of(neighbours)


class Scored(NamedTuple):
    """A scorer, and each training row's scores by models that have not seen it, or else NaN.

    A forest's are its marginals, which need no link.
    """

    scorer: Scorer
    scores: NDArray[Any]
    are_marginals: bool = False


@dataclass(frozen=True, eq=False)
class Holdout:
    """How rows are held out. Those with the same number in `groups`, from 0, go together."""

    random: np.random.RandomState
    n_folds: int
    groups: NDArray[np.intp] | None = None

    def draw_folds(self, n_rows: int, n_folds: int) -> NDArray[np.intp]:
        """Each row's fold. There are fewer folds if there are fewer groups."""
        from sklearn.model_selection import GroupKFold, KFold

        folds = np.zeros(n_rows, np.intp)
        n_groups = n_rows if self.groups is None else int(self.groups.max()) + 1
        if n_groups > 1:
            kind = KFold if self.groups is None else GroupKFold
            splitter = kind(min(n_folds, n_groups), shuffle=True, random_state=self.random)
            for fold, (_, held) in enumerate(splitter.split(folds, groups=self.groups)):
                folds[held] = fold
        return folds


class Learner(ABC):
    """A way to score labels. `prototype` has its parameters, as a scikit-learn estimator."""

    dtype: ClassVar[FeatureTypes] = Scorer.dtype
    # Rises when the same seed starts to give other models, so that experiments do not mix them.
    revision: ClassVar[int] = 1
    takes_weights = True
    # The estimator's `random_state`, for the folds and the calibration's samples.
    seed = 0

    def __init__(
        self, prototype: "BaseEstimator", n_jobs: int | None = None, verbose: int = 0
    ) -> None:
        count_threads(n_jobs)
        self.prototype = prototype
        self.n_jobs = n_jobs
        self.verbose = verbose

    def check_tables(self, X: MatrixLike, Y: MatrixLike) -> None:  # noqa: B027 - by default, any will do
        """Refuse what shows only in X and Y as the user gave them, such as column names."""

    @abstractmethod
    def fit_held_out(
        self, X: FeatureMatrix, Y: LabelMatrix, weights: Weights, holdout: Holdout
    ) -> list[Scored]:
        """The scorers that the calibration blends: usually one. Y may have unknown cells."""


class PairLearner(Learner):
    """A learner whose models give probabilities without a calibration."""

    @abstractmethod
    def fit(self, X: FeatureMatrix, Y: Targets, weights: Weights, goal: str) -> Model:
        """A model for one of these goals:

        - "preorder", "partial": marginals, and the states of that order.
        - "labels": marginals only. Y may have unknown cells only here.
        - "preferences": marginals, and states 0 and 1 at their odds where two labels differ.
        - "ranks": a preorder's states, where Y has rankings as `_ranks.py` describes them. The
          mass of state 2 is that of knowing nothing of the pair.
        """


def score_in_folds(
    fit: Callable[[FeatureMatrix, LabelMatrix, Weights], Scorer],
    X: FeatureMatrix,
    Y: LabelMatrix,
    weights: Weights,
    holdout: Holdout,
    n_threads: int,
) -> Scored:
    """What `fit` gives for all rows, with each row's scores by what it gives without its fold."""
    scores = np.full(Y.shape, np.nan)
    folds = holdout.draw_folds(Y.shape[0], holdout.n_folds)
    if folds.any():
        for fold in range(folds.max() + 1):
            seen = np.flatnonzero(folds != fold)
            held = np.flatnonzero(folds == fold)
            scorer = fit(X[seen], Y[seen], None if weights is None else weights[seen])
            scores[held] = scorer.scores(X[held], n_threads)
    return Scored(fit(X, Y, weights), scores)
