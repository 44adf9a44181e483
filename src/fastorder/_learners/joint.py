"""The joint forest: one forest whose leaves weigh the training rows, for all pairs at once."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.parallel import delayed

from .._ext.trees.joint import count_frequencies
from .._utils.threads import cut, run_pieces
from .._variants import N_STATES, count_pairs
from .arrays import check_layout, check_range, check_starts, require
from .base import Arrays, Learner, Model, Stored
from .separate import FOREST_ARRAYS, by_column, read_forests
from .trees import Forest, Forests, pack_trees
from .workers import run_fits

# A piece of work is up to this many rows, and writes about this many pairs.
_PIECE_ROWS = 64
_PIECE_PAIRS = 2**20
# The kernel takes a weight of 0 for a row that it has not met yet.
_LEAST_SHARE = np.finfo(np.float64).tiny
_ARRAYS = ("member_starts", "members", "shares", "label_starts", "labels")


class JointSettings(BaseEstimator):
    """The joint forest's parameters.

    Each tree splits on its own Gaussian projection of Y to `n_components` columns (Joly, Geurts
    and Wehenkel, 2014), or on Y itself if that is no wider. The others are scikit-learn's.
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


@dataclass(frozen=True, eq=False, repr=False)
class JointForest(Model):
    """A fitted joint forest, whose size does not depend on the number of pairs.

    Leaf l holds the training rows `members[member_starts[l]:member_starts[l + 1]]`, whose `shares`
    sum to 1. Training row r has the labels `labels[label_starts[r]:label_starts[r + 1]]`.
    """

    dtype = np.float32

    forests: Forests
    member_starts: NDArray[np.int64]
    members: NDArray[np.int32]
    shares: NDArray[np.float64]
    label_starts: NDArray[np.int64]
    labels: NDArray[np.int32]
    n_labels: int
    n_states: int

    def __post_init__(self) -> None:
        for name in ("member_starts", "label_starts"):
            check_layout(name, getattr(self, name), np.int64, 1)
        for name in ("members", "labels"):
            check_layout(name, getattr(self, name), np.int32, 1)
        check_layout("shares", self.shares, np.float64, 1)
        check_starts("member_starts", self.member_starts, len(self.members))
        check_starts("label_starts", self.label_starts, len(self.labels))
        check_range("members", self.members, 0, len(self.label_starts) - 2)
        check_range("labels", self.labels, 0, self.n_labels - 1)
        check_range("shares", self.shares, _LEAST_SHARE, 1)
        require(len(self.forests) == 1, "there must be a single forest")
        sizes = np.diff(self.member_starts)
        require(len(sizes) == len(self.forests.values) and sizes.all(), "a leaf has no members")
        require(
            len(self.shares) == len(self.members)
            and np.allclose(np.add.reduceat(self.shares, self.member_starts[:-1]), 1),
            "each leaf's shares must sum to 1",
        )
        falls = np.flatnonzero(np.diff(self.labels) <= 0) + 1
        require(np.isin(falls, self.label_starts).all(), "each row's labels must rise")

    def pair_proba(self, X: Any, n_threads: int) -> NDArray[np.float64]:
        return self._count(X, count_pairs(self.n_labels), n_threads)[1]

    def marginals(self, X: Any, n_threads: int) -> NDArray[np.float64]:
        return np.minimum(self._count(X, 0, n_threads)[0], 1)

    def to_arrays(self) -> tuple[dict[str, str], Arrays]:
        group = _name_group(self.n_labels)
        arrays = {name: getattr(self.forests, name) for name in FOREST_ARRAYS}
        arrays |= {name: getattr(self, name) for name in _ARRAYS}
        return {group: "joint"}, {f"{group}/{name}": array for name, array in arrays.items()}

    @classmethod
    def from_arrays(cls, stored: Stored) -> Self:
        group = _name_group(stored.n_labels)
        require(stored.kinds == {group: "joint"}, "models are missing")
        own = dict(zip(_ARRAYS, stored.group(group, *_ARRAYS), strict=True))
        forests = read_forests(stored, group)
        return cls(forests, **own, n_labels=stored.n_labels, n_states=stored.n_states)

    def _count(self, X: Any, n_pairs: int, n_threads: int) -> tuple[Any, Any]:
        leaves = self.forests.find_leaves(X, n_threads)
        marginals = np.zeros((len(leaves), self.n_labels))
        proba = np.empty((len(leaves), n_pairs, self.n_states))
        arrays = self.member_starts, self.members, self.shares, self.label_starts, self.labels
        run_pieces(
            lambda rows: count_frequencies(leaves[rows], *arrays, marginals[rows], proba[rows]),
            cut(len(leaves), min(_PIECE_ROWS, _PIECE_PAIRS // max(n_pairs, 1))),
            n_threads,
        )
        return marginals, proba


def _name_group(n_labels: int) -> str:
    return "pairs" if n_labels > 1 else "labels"


class JointLearner(Learner):
    """One joint forest, whichever probabilities are asked for."""

    dtype = JointForest.dtype
    is_one_model = True

    def fit(self, X: Any, Y: Any, weights: Any, order: str, marginals: bool = True) -> Model:
        return _fit_joint_forest(
            self.prototype, by_column(X), Y, weights, N_STATES[order], self.n_jobs, self.verbose
        )

    def fit_labels(self, X: Any, Y: Any, weights: Any) -> Model:
        return self.fit(X, Y, weights, "preorder")

    def fit_contests(self, X: Any, Y: Any) -> Model:
        return self.fit(X, Y, None, "preorder")


def _fit_joint_forest(
    settings: JointSettings,
    X: Any,
    Y: Any,
    weights: NDArray[np.float64] | None,
    n_states: int,
    n_jobs: int | None,
    verbose: int,
) -> JointForest:
    check_scalar(settings.n_estimators, "n_estimators", Integral, min_val=1)
    check_scalar(settings.n_components, "n_components", Integral, min_val=1)
    check_scalar(settings.bootstrap, "bootstrap", (bool, np.bool_))
    Y = sparse.csr_array(Y, dtype=np.float64)
    by_row = X.tocsr() if sparse.issparse(X) else X
    seeds = check_random_state(settings.random_state).randint(2**31 - 1, size=settings.n_estimators)
    calls = (delayed(_grow_tree)(settings, X, by_row, Y, weights, seed) for seed in seeds)
    trees, sizes, members, shares = zip(
        *run_fits(calls, len(seeds), "tree", n_jobs, verbose, prefer="threads"), strict=True
    )
    return JointForest(
        Forests.join([Forest.merge(trees)], X.shape[1]),
        np.cumsum(np.concatenate([[0], *sizes]), dtype=np.int64),
        np.concatenate(members, dtype=np.int32),
        np.concatenate(shares),
        Y.indptr.astype(np.int64),
        Y.indices.astype(np.int32),
        Y.shape[1],
        n_states,
    )


def _grow_tree(
    settings: JointSettings, X: Any, by_row: Any, Y: Any, weights: Any, seed: int
) -> tuple[Forest, NDArray[Any], NDArray[Any], NDArray[np.float64]]:
    """A packed tree, the sizes of its leaves, and their members and shares."""
    random = np.random.RandomState(seed)
    n, n_labels = Y.shape
    if n_labels > settings.n_components:
        targets = Y @ random.standard_normal((n_labels, settings.n_components))
    else:
        targets = Y.toarray()
    weights = np.ones(n) if weights is None else weights
    if settings.bootstrap:
        weights = np.bincount(random.choice(n, n, p=weights / weights.sum()), minlength=n)
    regressor = DecisionTreeRegressor(
        max_features=settings.max_features,
        min_samples_leaf=settings.min_samples_leaf,
        max_depth=settings.max_depth,
        random_state=random,
    )
    tree = regressor.fit(X, targets, sample_weight=weights).tree_

    members = np.flatnonzero(weights)
    leaves = (np.cumsum(tree.children_left < 0) - 1)[tree.apply(by_row)[members]]
    shares = weights[members] / np.bincount(leaves, weights[members])[leaves]
    shares = np.maximum(shares, _LEAST_SHARE)
    by_leaf = np.argsort(leaves, kind="stable")
    packed = pack_trees([tree], np.arange(tree.n_leaves), np.empty((tree.n_leaves, 0)))
    return packed, np.bincount(leaves), members[by_leaf], shares[by_leaf]
