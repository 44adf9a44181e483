"""LightGBM's boosters as packed trees."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from ..._saving import Arrays, Stored
from ..._utils.aliases import FeatureMatrix
from ..._utils.arrays import check_range, require
from ..packed.trees import Forest, Forests, make_splits

# The score of a state that training never showed: softmax makes it exactly 0.
_IMPOSSIBLE = -1e30
# Bits of a split's decision type in LightGBM's model text.
_CATEGORICAL, _DEFAULT_LEFT, _ZERO_IS_MISSING, _NAN_IS_MISSING = 1, 2, 4, 8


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

    def predict(self, X: FeatureMatrix, n_threads: int) -> NDArray[np.float64]:
        scores = self.forests.sum_values(X, n_threads).reshape(-1, self.n_states)
        return softmax(scores, axis=1).reshape(-1, len(self), self.n_states)

    def to_arrays(self) -> Arrays:
        return self.forests.to_arrays()

    @classmethod
    def from_arrays(cls, stored: Stored, group: str, n_states: int) -> Self:
        return cls(Forests.from_arrays(stored, group), n_states)

    def feature_importances(self) -> NDArray[np.float64] | None:
        return None


def pack_booster(booster: Any) -> list[Forest]:
    """One forest per score: a single one for two classes, otherwise one per class."""
    text = booster.model_to_string().partition("\nend of trees")[0]
    header, *trees = (
        dict(line.partition("=")[::2] for line in section.splitlines())
        for section in text.split("\nTree=")
    )
    n_scores = int(header["num_tree_per_iteration"])
    _require_plain(
        header.get("objective") in ("binary sigmoid:1", f"multiclass num_class:{n_scores}")
        and "average_output" not in header
        and all(tree["is_linear"] == "0" for tree in trees)
    )
    return [_pack_score(trees[score::n_scores]) for score in range(n_scores)]


def _pack_score(trees: list[dict[str, str]]) -> Forest:
    def gather(field: str, dtype: type = np.int32) -> Any:
        return np.array(" ".join(tree[field] for tree in trees).split(), dtype)

    n_leaves = gather("num_leaves")
    n_splits = n_leaves - 1
    first_leaf, first_split = np.cumsum(n_leaves) - n_leaves, np.cumsum(n_splits) - n_splits
    left, right = (
        child + np.where(child < 0, -first_leaf.repeat(n_splits), first_split.repeat(n_splits))
        for child in (gather("left_child"), gather("right_child"))
    )
    kind, threshold = gather("decision_type"), gather("threshold", np.float64)
    _require_plain(not (kind & (_CATEGORICAL | _ZERO_IS_MISSING)).any())
    # For a feature that had no NaN in training, LightGBM reads NaN as 0.
    nan_left = np.where(kind & _NAN_IS_MISSING, kind & _DEFAULT_LEFT, threshold >= 0)
    return Forest(
        make_splits(gather("split_feature"), nan_left, left, right, threshold),
        np.where(n_splits > 0, first_split, ~first_leaf).astype(np.int32),
        gather("leaf_value", np.float64)[:, None],
    )


def _require_plain(condition: bool) -> None:
    if not condition:
        raise ValueError(
            'the learner "lightgbm" supports neither another objective, nor linear trees, random '
            "forest mode, categorical features or zero_as_missing: pass an LGBMClassifier instead"
        )
