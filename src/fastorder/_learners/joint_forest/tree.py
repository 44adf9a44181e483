"""One grown tree of the joint forest."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..packed.importances import Importances
from ..packed.trees import Forest

# Even the lightest member of a leaf has a positive share.
LEAST_SHARE = np.finfo(np.float64).tiny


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


def pack_tree(
    splits: NDArray[np.void],
    sizes: NDArray[np.int32],
    members: NDArray[np.int32],
    decreases: NDArray[np.float64],
    sample: NDArray[np.float64],
) -> Tree:
    """From what `Grower.grow` returns, and the weights of the rows."""
    weights = sample[members]
    totals = np.add.reduceat(weights, np.cumsum(sizes) - sizes)
    shares = np.maximum(weights / np.repeat(totals, sizes), LEAST_SHARE)
    root = np.array([0 if len(splits) else ~0], np.int32)
    importances = (decreases / (decreases.sum() or 1)).astype(np.float32)
    return Tree(
        Forest(splits, root, np.empty((len(sizes), 0))), sizes, members, shares, importances
    )
