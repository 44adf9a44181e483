"""The joint forest for rankings: its leaves weigh the training rows' rankings."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._ext.orders.rankings import add_pair_states
from ..._ranks import INCOMPARABLE, Levels
from ..._saving import Groups, Stored, join_parts, make_group
from ..._utils.arrays import check_layout, check_range, require
from ..._utils.threads import cut, run_pieces
from ..._variants import check_pair_limit, count_pairs
from ..base import Model
from .growth import Tree
from .model import JointForest

KIND = "joint-ranks"
# A piece of work writes about this many pairs.
_PIECE_PAIRS = 2**16


@dataclass(frozen=True, eq=False, repr=False)
class RankForest(Model):
    """A joint forest in which each training row has one label: its ranking's row of `levels`."""

    dtype = JointForest.dtype

    forest: JointForest
    levels: Levels

    def __post_init__(self) -> None:
        check_layout("levels", self.levels, np.int16, 2)
        check_pair_limit(self.levels.shape[1])
        check_range("levels", self.levels, 0, self.levels.shape[1])

    @classmethod
    def from_trees(cls, trees: Iterable[Tree], levels: Levels, n_features: int) -> Self:
        distinct, own = np.unique(levels, axis=0, return_inverse=True)
        Y = sparse.eye_array(len(distinct), dtype=np.uint8, format="csr")[own.ravel()]
        return cls(JointForest.from_trees(trees, Y, n_features, 4), distinct)

    def pair_proba(self, X: Any, n_threads: int) -> NDArray[np.float64]:
        chances = self.forest.sparse_marginals(X, n_threads)
        proba = np.zeros((X.shape[0], count_pairs(self.levels.shape[1]), 4))
        starts, rankings = chances.indptr.astype(np.int64), chances.indices.astype(np.int32)

        def work(rows: slice) -> None:
            own = proba[rows]
            add_pair_states(starts[rows.start :], rankings, chances.data, self.levels, own)
            own[..., INCOMPARABLE] = ~own.any(axis=2)
            own /= own.sum(axis=2, keepdims=True)

        run_pieces(work, cut(len(proba), _PIECE_PAIRS // max(proba.shape[1], 1)), n_threads)
        return proba

    def marginals(self, X: Any, n_threads: int) -> NDArray[np.float64]:
        raise ValueError("a model of rankings has no probabilities of labels")

    def feature_importances(self) -> NDArray[np.float64] | None:
        return self.forest.feature_importances()

    def to_arrays(self) -> Groups:
        own = make_group("ranks", KIND, {"levels": self.levels})
        return join_parts(own, forest=self.forest.to_arrays())

    @classmethod
    def from_arrays(cls, stored: Stored) -> Self:
        (levels,) = stored.group("ranks", "levels")
        require(levels.shape[1:] == (stored.n_labels,), "each ranking must have every label")
        require(stored.n_states == 4, "rankings are preorders")
        forest = JointForest.from_arrays(replace(stored.part("forest", 4), n_labels=len(levels)))
        return cls(forest, levels)
