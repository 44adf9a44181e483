"""LightGBM: the paper's settings, and its boosters as packed trees."""

from typing import Any

import numpy as np

from .trees import Forest, make_splits

# Bits of a split's decision type in LightGBM's model text.
_CATEGORICAL, _DEFAULT_LEFT, _ZERO_IS_MISSING, _NAN_IS_MISSING = 1, 2, 4, 8


def make_lightgbm() -> Any:
    from lightgbm import LGBMClassifier

    return LGBMClassifier(
        n_estimators=100,
        learning_rate=0.1,
        num_leaves=20,
        max_depth=6,
        colsample_bytree=0.8,
        min_child_samples=5,
        min_child_weight=1e-4,
        min_split_gain=0.01,
        is_unbalance=True,
        n_jobs=1,
        # Otherwise LightGBM times both layouts before every fit, and takes the faster.
        force_col_wise=True,
        verbose=-1,
    )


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
            'estimator="lightgbm" supports neither another objective, nor linear trees, random '
            "forest mode, categorical features or zero_as_missing: pass an LGBMClassifier instead"
        )
