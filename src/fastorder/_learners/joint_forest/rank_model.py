"""The joint forest for rankings: its leaves weigh the training rows' rankings."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._ext.orders.frequencies import Frequencies
from ..._ext.orders.rankings import add_pair_states
from ..._ranks import INCOMPARABLE, Levels
from ..._saving import Groups, Stored, join_parts, make_group
from ..._utils.arrays import check_layout, check_range, require
from ..._variants import check_pair_limit, count_pairs
from ..base import Model
from .growth import Tree
from .model import JointForest
from .neighbours import Neighbours

KIND = "joint-ranks"
# A piece of work is up to this many rows, and writes about this many pairs.
_PIECE_ROWS = 128
_PIECE_PAIRS = 2**16
# A pair that was filled in has this share of a given pair's weight. It repeats what other rows
# said, so it should decide only where those near the row are nearly silent.
_FILLED_WEIGHT = 0.04


@dataclass(frozen=True, eq=False, repr=False)
class RankForest(Model):
    """A joint forest in which each training row has one label: the number of its ranking.

    `levels[0]` has the distinct rankings as they were given. If some lacked labels, `levels[1]`
    has them again with those filled in.
    """

    dtype = JointForest.dtype

    forest: JointForest
    levels: Levels

    def __post_init__(self) -> None:
        check_layout("levels", self.levels, np.int16, 3)
        check_pair_limit(self.levels.shape[2])
        check_range("levels", self.levels, 0, self.levels.shape[2])
        require(len(self.levels) in (1, 2), "levels must be one table or two")

    @classmethod
    def from_trees(cls, trees: Iterable[Tree], n_features: int, *tables: Levels) -> Self:
        """From the training rows' rankings as given, and perhaps as filled in."""
        distinct, own = np.unique(np.hstack(tables), axis=0, return_inverse=True)
        Y = sparse.eye_array(len(distinct), dtype=np.uint8, format="csr")[own.ravel()]
        levels = np.array(np.hsplit(distinct, len(tables)))
        return cls(JointForest.from_trees(trees, Y, n_features, 4), levels)

    def pair_proba(self, X: Any, n_threads: int) -> NDArray[np.float64]:
        proba = np.empty((X.shape[0], count_pairs(self.levels.shape[2]), 4))
        self.visit(X, n_threads, proba.__setitem__)
        return proba

    def visit(
        self,
        X: Any,
        n_threads: int,
        work: Callable[[slice, NDArray[np.float64]], object],
        out_of_bag: bool = False,
    ) -> None:
        """Call `work`, on threads, with the pair probabilities of a few rows at a time."""
        n_pairs = count_pairs(self.levels.shape[2])
        shares = [1] if len(self.levels) == 1 else [1 - _FILLED_WEIGHT, _FILLED_WEIGHT]

        def visit(rows: slice, near: Neighbours) -> None:
            chances, rankings, counts, _ = Frequencies(near).list_marginals()
            starts, sums = np.append(0, counts.cumsum()), np.zeros((len(near), n_pairs, 4))
            for share, levels in zip(shares, self.levels, strict=True):
                add_pair_states(starts, rankings, share * chances, levels, sums)
            work(rows, to_proba(sums))

        step = min(_PIECE_ROWS, _PIECE_PAIRS // max(n_pairs, 1))
        self.forest.visit(X, n_threads, visit, step, out_of_bag, reading="labels")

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
        require(levels.shape[2:] == (stored.n_labels,), "each ranking must have every label")
        require(stored.n_states == 4, "rankings are preorders")
        part = replace(stored.part("forest", 4), n_labels=levels.shape[1])
        forest = JointForest.from_arrays(part)
        require(
            forest.frequencies is None and (np.diff(forest.label_starts) == 1).all(),
            "each training row must have one ranking",
        )
        return cls(forest, levels)


def to_proba(sums: NDArray[np.float64]) -> NDArray[np.float64]:
    """Turn the weights of the pairs' states into chances, in place."""
    totals = np.einsum("rps->rp", sums)
    sums[..., INCOMPARABLE] = totals == 0
    sums /= (totals + sums[..., INCOMPARABLE])[..., None]
    return sums
