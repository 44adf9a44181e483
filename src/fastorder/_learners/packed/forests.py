"""Classification forests, one for each pair or label. `pairwise/model.py` has their interface."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ..._saving import Arrays, Stored
from ..._utils.arrays import check_range, require
from .trees import Forest, Forests, pack_trees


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

    def to_arrays(self) -> Arrays:
        return self.forests.to_arrays()

    @classmethod
    def from_arrays(cls, stored: Stored, group: str, n_states: int) -> Self:
        return cls(Forests.from_arrays(stored, group), n_states)

    def feature_importances(self) -> NDArray[np.float64] | None:
        return None


def vote_out_of_bag(forest: Forest, X: Any, unseen: NDArray[np.bool_]) -> NDArray[np.float64]:
    """A label's mean vote for each row among the trees that are `unseen`, or NaN if none is."""
    votes = forest.values[:, 1][Forests.join([forest], X.shape[1]).find_leaves(X, n_threads=1)]
    with np.errstate(invalid="ignore"):
        return (votes * unseen).sum(axis=1) / unseen.sum(axis=1)
