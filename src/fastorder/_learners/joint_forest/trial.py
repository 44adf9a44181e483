"""Judging from a few trees how well a whole joint forest of them would predict.

Say that trees s and t both lack a row, and miss its targets by r_s and r_t. The trees are drawn
independently, so the mean of r_s . r_t is the squared error of a forest without end, and that of
|r_s|^2 is a single tree's. A forest of T trees has the first, plus 1 / T of the difference.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._utils.aliases import FeatureMatrix
from ..packed.trees import Forest, Forests
from .tree import Tree

# The trees are judged as a forest of this many, so that `n_estimators` does not change their kind.
_N_TREES = 100
# On this many rows the ratio of the two errors is known to about 0.3%. Closer ones count as equal.
_MOST_ROWS = 50_000
_TOLERANCE = 0.005


def is_no_worse(
    coarse: Sequence[Tree],
    fine: Sequence[Tree],
    X: FeatureMatrix,
    targets: NDArray[np.float32],
    weights: NDArray[np.float64] | None,
    n_threads: int,
) -> bool:
    """Whether coarse trees predict as well. Each has some of the rows of the fine one in its place.

    Both kinds are scored on the same rows, those that the fine tree lacks.
    """
    rows = np.linspace(0, len(targets) - 1, min(len(targets), _MOST_ROWS), dtype=np.intp)
    is_unseen = np.ones((len(fine), len(targets)), bool)
    for tree, flags in zip(fine, is_unseen, strict=True):
        flags[tree.members] = False
    is_unseen = is_unseen[:, rows]
    row_weights = np.ones(len(rows)) if weights is None else weights[rows] / weights.max()
    if not row_weights[is_unseen.sum(axis=0) > 1].any():
        return False

    trees = [*coarse, *fine]
    forest = Forests.join([Forest.merge([tree.packed for tree in trees])], X.shape[1])
    reached = forest.find_leaves(X[rows], n_threads).T
    means = np.concatenate([_find_leaf_means(tree, targets) for tree in trees])
    coarse_error, fine_error = (
        _estimate_error(means, leaves, is_unseen, targets[rows], row_weights)
        for leaves in np.split(reached, 2)
    )
    return coarse_error <= (1 + _TOLERANCE) * fine_error


def _find_leaf_means(tree: Tree, targets: NDArray[np.float32]) -> NDArray[np.float32]:
    starts = np.append(0, np.cumsum(tree.sizes))
    shares = tree.shares.astype(np.float32)
    leaves = sparse.csr_array((shares, tree.members, starts), (len(tree.sizes), len(targets)))
    return leaves @ targets


def _estimate_error(
    means: NDArray[np.float32],
    reached: NDArray[np.int32],
    is_unseen: NDArray[np.bool_],
    targets: NDArray[np.float32],
    weights: NDArray[np.float64],
) -> float:
    """The forest's mean squared error. `reached` and `is_unseen` have a row for each tree."""
    sums, squares = np.zeros_like(targets), np.zeros(len(targets))
    for leaves, flags in zip(reached, is_unseen, strict=True):
        misses = (means[leaves] - targets) * flags[:, None]
        sums += misses
        squares += np.einsum("ij,ij->i", misses, misses)
    products = np.einsum("ij,ij->i", sums, sums) - squares
    counts = is_unseen.sum(axis=0)
    single = weights @ squares / (weights @ counts)
    endless = weights @ products / (weights @ (counts * (counts - 1)))
    return float(endless + (single - endless) / _N_TREES)
