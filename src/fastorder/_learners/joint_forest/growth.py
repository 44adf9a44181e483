"""Growing the joint forest's trees."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.parallel import delayed

from ..._ext.trees.joint_forest.grow import Grower
from ..._utils.alignment import align
from ..._utils.progress import progress
from ..._utils.threads import count_threads, cut
from ..._utils.workers import run_fits
from ..packed.trees import Forest
from ..tree_settings import VALID, Limits, draw_seeds
from .columns import Columns, make_columns

# A task grows trees on about this many rows in all, which outweighs joblib's cost for it.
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
    """A packed tree. Its leaves have `sizes` training rows each: the `members`, with `shares`."""

    packed: Forest
    sizes: NDArray[np.int32]
    members: NDArray[np.int32]
    shares: NDArray[np.float64]


@dataclass
class _Plan:
    """The checked settings, as numbers. Threads share one, and so see `is_abandoned`."""

    n_components: int
    max_features: int
    min_leaf: int
    max_depth: int
    bootstrap: bool
    is_abandoned: bool = False

    def poll(self) -> None:
        """Being Python code, this also lets the main thread see Ctrl-C."""
        if self.is_abandoned:
            raise InterruptedError("the fit was abandoned")


def grow_trees(
    settings: JointSettings,
    X: Any,
    Y: sparse.csr_array,
    weights: NDArray[np.float64] | None,
    n_jobs: int | None,
    verbose: int,
) -> Iterator[Tree]:
    """Yield the trees in order. Each depends on its seed alone."""
    plan = _make_plan(settings, *X.shape)
    seeds = draw_seeds(settings)
    columns = make_columns(X, count_threads(n_jobs))
    # A projection needs a row only for each label that occurs.
    if Y.shape[1] > plan.n_components:
        Y = Y[:, np.unique(Y.indices)]
    Y = Y.astype(np.float32)
    tasks = cut(len(seeds), _TASK_ROWS // X.shape[0])
    # The arrays are arguments of their own, so that Dask sends each only once.
    calls = (delayed(_grow_batch)(plan, seeds[task], Y, weights, *columns) for task in tasks)
    try:
        with progress("Fitting", len(seeds), "tree", verbose) as advance:
            for trees in run_fits(calls, len(tasks), "task", n_jobs, 0, prefer="threads"):
                advance(len(trees))
                yield from trees
    finally:
        plan.is_abandoned = True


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


def _grow_batch(plan: _Plan, seeds: Any, Y: Any, weights: Any, *columns: Any) -> list[Tree]:
    weights, columns = align((weights, columns))
    n, n_labels = Y.shape
    n_targets = min(n_labels, plan.n_components)
    grower = Grower(
        Columns(*columns), n_targets, plan.max_features, plan.min_leaf, plan.max_depth, plan.poll
    )
    labels = Y.toarray() if n_labels == n_targets else None
    trees = []
    for seed in seeds:
        random = np.random.default_rng(seed)
        sample = _draw_sample(random, n, weights, plan.bootstrap)
        tree_seed = int(random.integers(2**63))
        targets = labels
        if targets is None:
            targets = Y @ random.standard_normal((n_labels, n_targets), np.float32)
        trees.append(_pack(*grower.grow(targets, sample, tree_seed), sample))
    return trees


def _draw_sample(
    random: np.random.Generator, n: int, weights: Any, bootstrap: bool
) -> NDArray[np.float64]:
    """Each row's weight in one tree."""
    if not bootstrap:
        return np.ones(n) if weights is None else np.ascontiguousarray(weights)
    drawn = random.choice(n, n, p=None if weights is None else weights / weights.sum())
    return np.bincount(drawn, minlength=n).astype(np.float64)


def _pack(
    splits: NDArray[np.void], sizes: NDArray[np.int32], members: NDArray[np.int32], sample: Any
) -> Tree:
    weights = sample[members]
    totals = np.add.reduceat(weights, np.cumsum(sizes) - sizes)
    shares = np.maximum(weights / np.repeat(totals, sizes), LEAST_SHARE)
    root = np.array([0 if len(splits) else ~0], np.int32)
    return Tree(Forest(splits, root, np.empty((len(sizes), 0))), sizes, members, shares)
