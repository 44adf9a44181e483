"""Growing the joint forest's trees."""

import math
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone

from ..._ext.trees.joint_forest.grow import Grower
from ..._utils.aliases import FeatureMatrix, Seed
from ..._utils.progress import progress
from ..._utils.threads import cut
from ..._utils.workers import Workers
from ..tree_settings import VALID, Limits, draw_seeds
from .columns import Columns, make_columns
from .guides import Guide
from .tree import Tree, pack_tree
from .trial import is_no_worse

# A task's trees have at least about this many rows in all, which outweighs the cost of handing it
# out. If enough tasks remain, more trees share the cost of a grower's memory.
_TASK_ROWS = 10_000
_MOST_TASK_ROWS = 500_000
_LEAST_TASKS = 10
# Coarse trees on n rows draw one in sqrt(n / `_COARSE_ROWS`), and have twice that in a leaf.
_COARSE_ROWS = 8_000
# They are tried, with this many trees of each kind, if the forest is large enough to repay that.
_TRIAL_TREES = 4
_LEAST_TRIAL_ROWS = 20_000
_LEAST_TRIAL_FOREST = 30


class JointSettings(BaseEstimator):
    """The joint forest's parameters.

    Each tree splits on its own Gaussian projection of Y to `n_components` columns (Joly, Geurts
    and Wehenkel, 2014), or on Y itself if that is no wider. The others mean what they do in
    scikit-learn's `RandomForestRegressor`.

    `min_samples_leaf="auto"` is 1. On many rows, it gives coarse trees if a trial finds that they
    predict as well: those have larger leaves and smaller bootstrap samples.
    """

    def __init__(
        self,
        n_estimators: int = 100,
        n_components: int = 16,
        max_features: Any = "sqrt",
        min_samples_leaf: float | str = "auto",
        max_depth: int | None = None,
        bootstrap: bool = True,
        random_state: Seed = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.n_components = n_components
        self.max_features = max_features
        self.min_samples_leaf = min_samples_leaf
        self.max_depth = max_depth
        self.bootstrap = bootstrap
        self.random_state = random_state


class _Plan(NamedTuple):
    """The checked settings, as numbers."""

    n_components: int
    max_features: int
    min_leaf: int
    max_depth: int
    bootstrap: bool
    random_cuts: bool = False
    drawn_share: float = 1  # the size of the bootstrap sample, as a share of the rows

    def coarsen(self, n_rows: int) -> "_Plan":
        factor = math.sqrt(n_rows / _COARSE_ROWS)
        return self._replace(min_leaf=round(2 * factor), drawn_share=1 / factor)


@dataclass(frozen=True, eq=False, repr=False)
class _Training:
    """What all trees share. It is one object, so that Dask sends it only once."""

    columns: Columns
    guide: Guide
    weights: NDArray[np.float64] | None
    groups: NDArray[np.intp] | None


def grow_trees(
    settings: JointSettings,
    X: FeatureMatrix,
    guide: Guide,
    weights: NDArray[np.float64] | None,
    n_jobs: int | None,
    verbose: int,
    least_leaf: int = 1,
    extra_share: float = 0,
    groups: NDArray[np.intp] | None = None,
    may_coarsen: bool = False,
) -> Iterator[Tree]:
    """Yield the trees in order. Each depends on its seed and its kind alone.

    The last `extra_share` of them are extra trees (Geurts, Ernst and Wehenkel, 2006): they see all
    rows, and cut at random thresholds. The others have at least `least_leaf` rows in a leaf.
    Rows with the same number in `groups` are drawn into a bootstrap sample together. Unless
    `may_coarsen`, the leaves' size "auto" is 1.
    """
    n_rows, workers = X.shape[0], Workers(n_jobs)
    is_auto = isinstance(settings.min_samples_leaf, str) and settings.min_samples_leaf == "auto"
    if is_auto:
        settings = clone(settings).set_params(min_samples_leaf=1)
    plan = _make_plan(settings, *X.shape)
    extra_plan = plan._replace(bootstrap=False, random_cuts=True)
    plan = plan._replace(min_leaf=max(plan.min_leaf, least_leaf))
    seeds = draw_seeds(settings).tolist()
    training = _Training(make_columns(X, workers.n_threads), guide, weights, groups)

    def grow(wanted: list[tuple[int, _Plan]]) -> Generator[list[Tree]]:
        fair_share = len(wanted) // max(workers.min_pieces, _LEAST_TASKS)
        step = max(_TASK_ROWS // n_rows, min(fair_share, _MOST_TASK_ROWS // n_rows))
        return workers.run(_grow_batch, training, (wanted[task] for task in cut(len(wanted), step)))

    is_large = n_rows >= _LEAST_TRIAL_ROWS and len(seeds) >= _LEAST_TRIAL_FOREST
    with progress("Fitting", len(seeds), "tree", verbose) as advance:
        first_trees: list[Tree] = []
        if may_coarsen and is_auto and is_large and plan.bootstrap:
            coarse_plan = plan.coarsen(n_rows)
            wanted = [(seed, kind) for seed in seeds[:_TRIAL_TREES] for kind in (plan, coarse_plan)]
            tried = list(chain.from_iterable(grow(wanted)))
            first_trees, coarse = tried[::2], tried[1::2]
            targets = guide.draw_targets(np.random.default_rng(seeds), plan.n_components)
            if is_no_worse(coarse, first_trees, X, targets, weights, workers.n_threads):
                plan, first_trees = coarse_plan, coarse
            advance(len(first_trees))
            yield from first_trees

        n_ordinary = (1 - extra_share) * len(seeds)
        wanted = [(seed, plan if i < n_ordinary else extra_plan) for i, seed in enumerate(seeds)]
        with closing(grow(wanted[len(first_trees) :])) as batches:
            for trees in batches:
                advance(len(trees))
                yield from trees


def _make_plan(settings: JointSettings, n: int, n_features: int) -> _Plan:
    for name, (is_valid, wanted) in (VALID | {"n_components": VALID["n_estimators"]}).items():
        value = getattr(settings, name)
        if not is_valid(value):
            if name == "min_samples_leaf":
                wanted = f"'auto', {wanted}"
            raise ValueError(f"{name} must be {wanted}; got {value!r}")
    limits = Limits.of(settings, n, n_features)
    return _Plan(
        int(settings.n_components),
        min(limits.max_features, n_features),
        min(limits.min_samples_leaf, n),
        min(limits.max_depth, n),
        bool(settings.bootstrap),
    )


def _grow_batch(
    training: _Training, task: list[tuple[int, _Plan]], stop: NDArray[np.uint8]
) -> list[Tree]:
    columns, guide = training.columns, training.guide
    growers: dict[_Plan, Grower] = {}
    trees = []
    for seed, plan in task:
        random = np.random.default_rng(seed)
        sample = _draw_sample(random, training, plan)
        tree_seed = int(random.integers(2**63))
        targets = guide.draw_targets(random, plan.n_components)
        if plan not in growers:
            sizes = targets.shape[1], plan.max_features, plan.min_leaf, plan.max_depth
            growers[plan] = Grower(columns, *sizes, stop, random_cuts=plan.random_cuts)
        trees.append(pack_tree(*growers[plan].grow(targets, sample, tree_seed), sample))
    return trees


def _draw_sample(
    random: np.random.Generator, training: _Training, plan: _Plan
) -> NDArray[np.float64]:
    """Each row's weight in one tree. A smaller sample is a part of the same seed's whole one."""
    weights, groups = training.weights, training.groups
    n_rows = len(training.columns.levels)
    if not plan.bootstrap:
        return np.ones(n_rows) if weights is None else np.ascontiguousarray(weights)
    n_units = n_rows if groups is None else int(groups.max()) + 1
    if weights is None or groups is not None:
        drawn = random.integers(n_units, size=n_units)
    else:
        drawn = random.choice(n_units, n_units, p=weights / weights.sum())
    drawn = drawn[: math.ceil(plan.drawn_share * n_units)]
    counts = np.bincount(drawn, minlength=n_units).astype(np.float64)
    if groups is None:
        return counts
    return counts[groups] if weights is None else counts[groups] * weights
