"""Classification forests, one for each pair or label. `pairwise/model.py` has their interface."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ..._saving import Arrays, Stored
from ..._utils.aliases import FeatureMatrix
from ..._utils.arrays import check_range, require
from .importances import Importances, share_decreases
from .trees import Forest, Forests, pack_trees


@dataclass(frozen=True)
class VotingForest(Forest):
    """A newly grown forest, with each split's share of its tree's decrease in impurity."""

    importances: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))


@dataclass(frozen=True)
class ForestModels:
    """Random forests or extra trees: one packed forest per model, with a distribution per leaf."""

    dtype: ClassVar[Any] = np.float32

    forests: Forests
    n_states: int
    importances: Importances | None = None  # older files have none

    def __post_init__(self) -> None:
        values = self.forests.values
        require(values.shape[1] == self.n_states, f"a leaf must have {self.n_states} values")
        check_range("the leaves' values", values, 0, 1 + 1e-9)
        require(np.allclose(values.sum(axis=1), 1), "each leaf's values must sum to 1")

    def __len__(self) -> int:
        return len(self.forests)

    @staticmethod
    def keep(fitted: Any, states: NDArray[Any], n_states: int) -> VotingForest:
        trees = [member.tree_ for member in fitted.estimators_]
        shares = np.concatenate([tree.value[tree.children_left < 0, 0] for tree in trees])
        # Most leaves are pure, and share the first rows of the table without being sorted.
        leaves = shares.argmax(axis=1)
        mixed = shares.max(axis=1) != 1
        distinct, inverse = np.unique(shares[mixed], axis=0, return_inverse=True)
        leaves[mixed] = len(states) + inverse.ravel()
        values = np.zeros((len(states) + len(distinct), n_states))
        values[:, states] = np.vstack([np.eye(len(states)), distinct])
        packed = pack_trees(trees, leaves, values)
        importances = np.concatenate([share_decreases(tree) for tree in trees])
        return VotingForest(packed.splits, packed.roots, packed.values, importances)

    @staticmethod
    def certain(state: int, n_states: int) -> VotingForest:
        return VotingForest.constant(np.arange(n_states) == state, np.float32)

    @classmethod
    def join(cls, parts: Iterable[VotingForest], n_features: int, n_states: int) -> Self:
        sums = Importances(np.empty(0, np.int32), np.empty(0))

        def add_up() -> Iterator[Forest]:
            nonlocal sums
            for part in parts:
                sums = sums.add(part.splits["test"] // 2, part.importances)
                yield part

        forests = Forests.join(add_up(), n_features)
        return cls(forests, n_states, sums)

    def predict(self, X: FeatureMatrix, n_threads: int) -> NDArray[np.float64]:
        proba = self.forests.sum_values(X, n_threads)
        proba /= self.forests.n_trees[:, None]
        return proba

    def to_arrays(self) -> Arrays:
        importances = {} if self.importances is None else self.importances.to_arrays()
        return self.forests.to_arrays() | importances

    @classmethod
    def from_arrays(cls, stored: Stored, group: str, n_states: int) -> Self:
        forests = Forests.from_arrays(stored, group)
        return cls(forests, n_states, Importances.from_arrays(stored, group))

    def feature_importances(self) -> NDArray[np.float64] | None:
        if self.importances is None:
            return None
        return self.importances.find_mean(self.forests.n_features, len(self))


def vote_out_of_bag(
    forest: Forest, X: FeatureMatrix, unseen: NDArray[np.bool_]
) -> NDArray[np.float64]:
    """A label's mean vote for each row among the trees that are `unseen`, or NaN if none is."""
    votes = forest.values[:, 1][Forests.join([forest], X.shape[1]).find_leaves(X, n_threads=1)]
    with np.errstate(invalid="ignore"):
        return (votes * unseen).sum(axis=1) / unseen.sum(axis=1)
