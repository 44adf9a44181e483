"""Growing the joint forest's trees."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from ..._ext.trees.joint_forest.grow import Grower
from ..._utils.progress import progress
from ..._utils.threads import cut
from ..._utils.workers import Workers
from ..packed.importances import Importances
from ..packed.trees import Forest
from ..tree_settings import VALID, Limits, draw_seeds
from .columns import Columns, make_columns
from .guides import Guide

# A task grows trees on about this many rows in all, which outweighs the cost of handing it out.
_TASK_ROWS = 10_000
# Even the lightest member of a leaf has a positive share.
LEAST_SHARE = np.finfo(np.float64).tiny


class JointSettings(BaseEstimator):
    """The joint forest's parameters.

    Each tree splits on its own Gaussian projection of Y to `n_components` columns (Joly, Geurts
    and Wehenkel, 2014), or on Y itself if that is no wider. The others mean what they do in
    scikit-learn's `RandomForestRegressor`.
    """

    def __init__(
        self,
        n_estimators: int = 100,
        n_components: int = 16,
        max_features: Any = "sqrt",
        min_samples_leaf: float = 1,
        max_depth: int | None = None,
        bootstrap: bool = True,
        random_state: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.n_components = n_components
        self.max_features = max_features
        self.min_samples_leaf = min_samples_leaf
        self.max_depth = max_depth
        self.bootstrap = bootstrap
        self.random_state = random_state


class Tree(NamedTuple):
    """A packed tree. Its leaves have `sizes` training rows each: the `members`, with `shares`.

    `importances` is each split's share of the tree's decrease in impurity.
    """

    packed: Forest
    sizes: NDArray[np.int32]
    members: NDArray[np.int32]
    shares: NDArray[np.float64]
    importances: NDArray[np.float32]


def find_importances(trees: Iterable[Tree]) -> Importances:
    """Each feature's mean share of a tree's decrease in impurity."""
    parts = ((tree.packed.splits["test"] // 2, tree.importances) for tree in trees)
    features, shares = map(np.concatenate, zip(*parts, strict=True))
    return Importances(np.empty(0, np.int32), np.empty(0)).add(features, shares.astype(np.float64))


class _Plan(NamedTuple):
    """The checked settings, as numbers."""

    n_components: int
    max_features: int
    min_leaf: int
    max_depth: int
    bootstrap: bool
    random_cuts: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class _Training:
    """What all trees share. It is one object, so that Dask sends it only once."""

    plans: tuple[_Plan, _Plan]  # of ordinary trees and of extra trees
    columns: Columns
    guide: Guide
    weights: NDArray[np.float64] | None
    groups: NDArray[np.intp] | None


def grow_trees(
    settings: JointSettings,
    X: Any,
    guide: Guide,
    weights: NDArray[np.float64] | None,
    n_jobs: int | None,
    verbose: int,
    least_leaf: int = 1,
    extra_share: float = 0,
    groups: NDArray[np.intp] | None = None,
) -> Iterator[Tree]:
    """Yield the trees in order. Each depends on its seed and its kind alone.

    The last `extra_share` of them are extra trees (Geurts, Ernst and Wehenkel, 2006): they see all
    rows, and cut at random thresholds. The others have at least `least_leaf` rows in a leaf.
    Rows with the same number in `groups` are drawn into a bootstrap sample together.
    """
    plan, workers = _make_plan(settings, *X.shape), Workers(n_jobs)
    plans = (
        plan._replace(min_leaf=max(plan.min_leaf, least_leaf)),
        plan._replace(bootstrap=False, random_cuts=True),
    )
    seeds = draw_seeds(settings)
    training = _Training(plans, make_columns(X, workers.n_threads), guide, weights, groups)
    is_extra = np.arange(len(seeds)) >= (1 - extra_share) * len(seeds)
    table = np.column_stack([seeds, is_extra])
    tasks = (table[task] for task in cut(len(seeds), _TASK_ROWS // X.shape[0]))
    with (
        progress("Fitting", len(seeds), "tree", verbose) as advance,
        closing(workers.run(_grow_batch, training, tasks)) as batches,
    ):
        for trees in batches:
            advance(len(trees))
            yield from trees


def _make_plan(settings: JointSettings, n: int, n_features: int) -> _Plan:
    for name, (is_valid, wanted) in (VALID | {"n_components": VALID["n_estimators"]}).items():
        if not is_valid(value := getattr(settings, name)):
            raise ValueError(f"{name} must be {wanted}; got {value!r}")
    limits = Limits.of(settings, n, n_features)
    return _Plan(
        int(settings.n_components),
        min(limits.max_features, n_features),
        min(limits.min_samples_leaf, n),
        min(limits.max_depth, n),
        bool(settings.bootstrap),
    )


def _grow_batch(training: _Training, task: Any, stop: NDArray[np.uint8]) -> list[Tree]:
    columns, guide = training.columns, training.guide
    growers: dict[_Plan, Grower] = {}
    trees = []
    for seed, is_extra in task:
        plan, random = training.plans[is_extra], np.random.default_rng(seed)
        sample = _draw_sample(random, len(columns.levels), training, plan.bootstrap)
        tree_seed = int(random.integers(2**63))
        targets = guide.draw_targets(random, plan.n_components)
        if plan not in growers:
            sizes = targets.shape[1], plan.max_features, plan.min_leaf, plan.max_depth
            growers[plan] = Grower(columns, *sizes, stop, random_cuts=plan.random_cuts)
        trees.append(_pack(*growers[plan].grow(targets, sample, tree_seed), sample))
    return trees


def _draw_sample(
    random: np.random.Generator, n: int, training: _Training, bootstrap: bool
) -> NDArray[np.float64]:
    """Each row's weight in one tree."""
    weights = training.weights
    if not bootstrap:
        return np.ones(n) if weights is None else np.ascontiguousarray(weights)
    if training.groups is not None:
        n_groups = int(training.groups.max()) + 1
        counts = np.bincount(random.integers(n_groups, size=n_groups), minlength=n_groups)
        sample = counts[training.groups].astype(np.float64)
        return sample if weights is None else sample * weights
    if weights is None:
        drawn = random.integers(n, size=n)
    else:
        drawn = random.choice(n, n, p=weights / weights.sum())
    return np.bincount(drawn, minlength=n).astype(np.float64)


def _pack(
    splits: NDArray[np.void],
    sizes: NDArray[np.int32],
    members: NDArray[np.int32],
    decreases: NDArray[np.float64],
    sample: Any,
) -> Tree:
    weights = sample[members]
    totals = np.add.reduceat(weights, np.cumsum(sizes) - sizes)
    shares = np.maximum(weights / np.repeat(totals, sizes), LEAST_SHARE)
    root = np.array([0 if len(splits) else ~0], np.int32)
    importances = (decreases / (decreases.sum() or 1)).astype(np.float32)
    return Tree(
        Forest(splits, root, np.empty((len(sizes), 0))), sizes, members, shares, importances
    )
