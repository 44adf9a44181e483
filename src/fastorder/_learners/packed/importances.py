"""The features' shares of the decrease in impurity, as scikit-learn's forests define them."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..._saving import Arrays, Stored
from ..._utils.arrays import check_layout, check_range, require

_ARRAYS = "used_features", "importances"
# Counting in a dense vector beats sorting while it has at most this many places for each term.
_PLACES_PER_TERM = 16


class Importances(NamedTuple):
    """For each feature that has any importance, the sum of that over some forests."""

    features: NDArray[np.int32]
    sums: NDArray[np.float64]

    def add(self, features: NDArray[np.int32], shares: NDArray[np.float64]) -> "Importances":
        """With one more forest, given its splits' features and shares of their trees' decrease."""
        total = shares.sum()
        if not total:
            return self
        features = np.concatenate([self.features, features])
        terms = np.concatenate([self.sums, shares / total])
        if features.max() < _PLACES_PER_TERM * len(features):
            used, places = np.arange(features.max() + 1, dtype=np.int32), features.astype(np.intp)
        else:
            used, places = np.unique(features, return_inverse=True)
        sums = np.asarray(np.bincount(places, terms), np.float64)
        return Importances(used[sums > 0], sums[sums > 0])

    def find_mean(self, n_features: int, n_forests: int) -> NDArray[np.float64]:
        mean = np.zeros(n_features)
        mean[self.features] = self.sums / n_forests
        return mean

    def to_arrays(self) -> Arrays:
        return dict(zip(_ARRAYS, self, strict=True))

    @classmethod
    def from_arrays(cls, stored: Stored, group: str) -> Self | None:
        if not any(f"{group}/{name}" in stored.arrays for name in _ARRAYS):
            return None
        features, sums = stored.group(group, *_ARRAYS)
        check_layout("used_features", features, np.int32, 1)
        check_layout("importances", sums, np.float64, 1)
        check_range("used_features", features, 0, stored.n_features - 1)
        require((np.diff(features) > 0).all(), "used_features must rise")
        require(len(features) == len(sums), "there must be an importance for each used feature")
        require(((sums > 0) & (sums < 2**31)).all(), "importances must lie between 0 and 2**31")
        return cls(features, sums)


def average_importances(
    members: Iterable[tuple[Any, int]], n_models: int
) -> NDArray[np.float64] | None:
    """The mean over fitted classifiers, each given with the number of models that it stands for.

    The other models are constant, and count as zeros. None unless all classifiers have importances.
    """
    total = None
    for fitted, count in members:
        shares = getattr(fitted, "feature_importances_", None)
        if shares is None:
            return None
        total = count * np.asarray(shares, np.float64) + (0 if total is None else total)
    return None if total is None else total / n_models


def share_decreases(tree: Any) -> NDArray[np.float64]:
    """Each split's share of the decrease in impurity of a scikit-learn `Tree`."""
    weighted, inner = tree.weighted_n_node_samples * tree.impurity, tree.children_left >= 0
    left, right = tree.children_left[inner], tree.children_right[inner]
    decreases = np.maximum(weighted[inner] - weighted[left] - weighted[right], 0)
    return decreases / (decreases.sum() or 1)
