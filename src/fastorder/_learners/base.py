"""The interface of all learners, and of the models that they fit.

X arrives as `check_features` gives it: an array or a CSR matrix of the learner's `dtype`. Y
arrives as `check_labels` gives it, a uint8 CSC array, and the weights are positive or None.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._utils.threads import count_threads
from .neighbours import Neighbours

Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Stored:
    """A model as a file holds it. The arrays of a group are named `group/name`."""

    kinds: dict[str, str]  # of each group; the first one says which class reads them all
    arrays: Arrays
    n_features: int
    n_labels: int
    n_states: int

    def group(self, group: str, *names: str) -> list[NDArray[Any]]:
        return [self.arrays[f"{group}/{name}"] for name in names]


class Model(ABC):
    """What a learner has fitted: the probabilities of any row's pairs and labels."""

    dtype: Any  # what X must be converted to
    has_neighbours: ClassVar[bool] = False

    @abstractmethod
    def pair_proba(self, X: Any, n_threads: int) -> NDArray[np.float64]:
        """The probabilities of the pairs' states, `(n, pairs, states)`, for K of 2 or more."""

    @abstractmethod
    def marginals(self, X: Any, n_threads: int) -> NDArray[np.float64]:
        """P(y_k = 1), `(n, K)`."""

    def sparse_marginals(self, X: Any, n_threads: int) -> sparse.csr_array:
        """The same numbers, for a model that can give them without writing the zeros."""
        return sparse.csr_array(self.marginals(X, n_threads))

    def marginals_and_empty(
        self, X: Any, n_threads: int
    ) -> tuple[sparse.csr_array, NDArray[np.float64]]:
        """Sparse marginals, and each row's chance of no label: by default the least they allow."""
        marginals = self.sparse_marginals(X, n_threads)
        return marginals, np.maximum(1 - marginals.sum(axis=1), 0)

    def neighbours(self, X: Any, n_threads: int) -> Iterator[Neighbours]:
        """If `has_neighbours`: what the probabilities are frequencies among, for rows in turn."""
        raise NotImplementedError

    @abstractmethod
    def to_arrays(self) -> tuple[dict[str, str], Arrays]:
        """The `kinds` and `arrays` of a `Stored`, or a ValueError if arrays cannot hold it."""

    @classmethod
    @abstractmethod
    def from_arrays(cls, stored: Stored) -> Self:
        """The model again. Nothing in `stored` is trusted."""


class Learner(ABC):
    """A way to fit models. `prototype` has its parameters and seed, as a scikit-learn estimator."""

    dtype: ClassVar[Any]
    # Whether one fit serves both orders and the baselines, for want of a model per label.
    is_one_model: ClassVar[bool] = False
    # Rises when the same seed starts to give other models, so that experiments do not mix them.
    revision: ClassVar[int] = 1

    def __init__(self, prototype: Any, n_jobs: int | None = None, verbose: int = 0) -> None:
        count_threads(n_jobs)
        self.prototype, self.n_jobs, self.verbose = prototype, n_jobs, verbose

    def check_size(self, n_labels: int) -> None:  # noqa: B027 - by default, any K will do
        """Refuse too many labels for `fit`, or warn the caller's caller of a long wait."""

    @abstractmethod
    def fit(self, X: Any, Y: Any, weights: Any, order: str, marginals: bool = True) -> Model:
        """A model of the pairs. Without `marginals`, it may lack what only they need."""

    @abstractmethod
    def fit_labels(self, X: Any, Y: Any, weights: Any) -> Model:
        """A model that is asked for marginals only."""

    @abstractmethod
    def fit_contests(self, X: Any, Y: Any) -> Model:
        """A model for CLR: marginals, and states 0 and 1 at their odds where two labels differ."""

    def fit_out_of_bag(
        self, X: Any, Y: Any, weights: Any, guide: Any = None
    ) -> tuple[Model, NDArray[np.float64]] | None:
        """As `fit_labels`, with the training rows' out-of-bag marginals; None if there are none.

        A row that is in every bag gets NaN. If there is a `guide`, a second table like Y, the
        splits are chosen for it, while the leaves keep the labels of Y.
        """
        return None
