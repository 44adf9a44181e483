"""One model for each pair, or for each label.

Each class here holds all the models of one fit. `keep` runs in the worker and reduces a fitted
estimator to what prediction needs, `certain` stands in where training shows a single state, and
`join` gathers what they return. `predict` gives probabilities, `(n, models, states)`, for an X
that `check_array` has given `dtype`.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context, get_config
from sklearn.utils.extmath import softmax

from .._utils.threads import run_pieces
from .arrays import check_range, require
from .boosters import pack_booster
from .trees import Forest, Forests, pack_trees

# The score of a state that training never showed: softmax makes it exactly 0.
_IMPOSSIBLE = -1e30


@dataclass(frozen=True)
class ForestModels:
    """Random forests or extra trees: one packed forest per model, with a distribution per leaf."""

    dtype: ClassVar[Any] = np.float32

    forests: Forests
    n_states: int

    def __post_init__(self) -> None:
        values = self.forests.values
        require(values.shape[1] == self.n_states, f"a leaf must have {self.n_states} values")
        check_range("the leaves' values", values, 0, 1 + 1e-9)
        require(np.allclose(values.sum(axis=1), 1), "each leaf's values must sum to 1")

    def __len__(self) -> int:
        return len(self.forests)

    @staticmethod
    def keep(fitted: Any, states: NDArray[Any], n_states: int) -> Forest:
        trees = [member.tree_ for member in fitted.estimators_]
        shares = np.concatenate([tree.value[tree.children_left < 0, 0] for tree in trees])
        # Most leaves are pure, and share the first rows of the table without being sorted.
        leaves = shares.argmax(axis=1)
        mixed = shares.max(axis=1) != 1
        distinct, inverse = np.unique(shares[mixed], axis=0, return_inverse=True)
        leaves[mixed] = len(states) + inverse.ravel()
        values = np.zeros((len(states) + len(distinct), n_states))
        values[:, states] = np.vstack([np.eye(len(states)), distinct])
        return pack_trees(trees, leaves, values)

    @staticmethod
    def certain(state: int, n_states: int) -> Forest:
        return Forest.constant(np.arange(n_states) == state, np.float32)

    @classmethod
    def join(cls, parts: Iterable[Forest], n_features: int, n_states: int) -> "ForestModels":
        return cls(Forests.join(parts, n_features), n_states)

    def predict(self, X: Any, n_threads: int) -> NDArray[np.float64]:
        proba = self.forests.sum_values(X, n_threads)
        proba /= self.forests.n_trees[:, None]
        return proba


@dataclass(frozen=True)
class BoostedModels:
    """LightGBM: one packed forest per model and state, whose sum is that state's score."""

    dtype: ClassVar[Any] = (np.float64, np.float32)

    forests: Forests
    n_states: int

    def __post_init__(self) -> None:
        require(self.forests.values.shape[1] == 1, "a leaf must have one value")
        require(len(self.forests) % self.n_states == 0, "every state must have a forest")
        check_range("the leaves' values", self.forests.values, _IMPOSSIBLE, -_IMPOSSIBLE)

    def __len__(self) -> int:
        return len(self.forests) // self.n_states

    @staticmethod
    def keep(fitted: Any, states: NDArray[Any], n_states: int) -> list[Forest]:
        # A binary booster scores the second state against 0 for the first.
        forests = BoostedModels.certain(states[0], n_states)
        for state, forest in zip(states[::-1], pack_booster(fitted.booster_)[::-1], strict=False):
            forests[state] = forest
        return forests

    @staticmethod
    def certain(state: int, n_states: int) -> list[Forest]:
        scores = np.where(np.arange(n_states) == state, 0, _IMPOSSIBLE)
        return [Forest.constant([score], np.float64) for score in scores]

    @classmethod
    def join(cls, parts: Iterable[list[Forest]], n_features: int, n_states: int) -> "BoostedModels":
        return cls(Forests.join(chain.from_iterable(parts), n_features), n_states)

    def predict(self, X: Any, n_threads: int) -> NDArray[np.float64]:
        scores = self.forests.sum_values(X, n_threads).reshape(-1, self.n_states)
        return softmax(scores, copy=False).reshape(-1, len(self), self.n_states)


@dataclass(frozen=True, eq=False, repr=False)
class EstimatorModels:
    """Any other classifier: each fitted estimator, with the states of its columns."""

    dtype: ClassVar[Any] = (np.float64, np.float32)

    members: list[tuple[Any, Any]]
    n_states: int

    def __len__(self) -> int:
        return len(self.members)

    @staticmethod
    def keep(fitted: Any, states: NDArray[Any], n_states: int) -> tuple[Any, Any]:
        return fitted, states

    @staticmethod
    def certain(state: int, n_states: int) -> tuple[Any, Any]:
        return None, state

    @classmethod
    def join(cls, parts: Iterable[Any], n_features: int, n_states: int) -> "EstimatorModels":
        return cls(list(parts), n_states)

    def predict(self, X: Any, n_threads: int) -> NDArray[np.float64]:
        proba = np.zeros((X.shape[0], len(self), self.n_states))
        config = get_config()

        def work(member: int) -> None:
            fitted, states = self.members[member]
            with config_context(**config):  # scikit-learn keeps its settings per thread
                proba[:, member, states] = 1 if fitted is None else fitted.predict_proba(X)

        run_pieces(work, range(len(self)), n_threads)
        return proba


Models = ForestModels | BoostedModels | EstimatorModels
