"""The joint forest for rankings: its leaves weigh the training rows' rankings."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._ext.orders.frequencies import Frequencies
from ..._ext.orders.votes import add_pair_states
from ..._ranks import INCOMPARABLE, LAST, Levels
from ..._saving import Groups, Stored, join_parts, make_group
from ..._utils.aliases import FeatureMatrix
from ..._utils.arrays import check_layout, check_range, require
from ..._variants import check_pair_limit, count_pairs
from ..base import Model
from .model import JointForest
from .neighbours import Neighbours
from .tree import Tree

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
        check_range("levels", self.levels[self.levels != LAST], 0, self.levels.shape[2])
        require(len(self.levels) in (1, 2), "levels must be one table or two")

    @classmethod
    def from_trees(cls, trees: Iterable[Tree], n_features: int, *tables: Levels) -> Self:
        """From the training rows' rankings as given, and perhaps as filled in."""
        distinct, numbers = np.unique(np.hstack(tables), axis=0, return_inverse=True)
        Y = sparse.eye_array(len(distinct), dtype=np.uint8, format="csr")[numbers.ravel()]
        levels = np.array(np.hsplit(distinct, len(tables)))
        return cls(JointForest.from_trees(trees, Y, n_features, 4), levels)

    def pair_proba(self, X: FeatureMatrix, n_threads: int) -> NDArray[np.float64]:
        proba = np.empty((X.shape[0], count_pairs(self.levels.shape[2]), 4))
        self.visit(X, n_threads, proba.__setitem__)
        return proba

    def visit(
        self,
        X: FeatureMatrix,
        n_threads: int,
        work: Callable[[NDArray[np.intp], NDArray[np.float64]], object],
        out_of_bag: NDArray[np.bool_] | None = None,
    ) -> None:
        """Call `work`, on threads, with a few rows' numbers and pair probabilities at a time.

        With `out_of_bag`, X is the training rows. Only the marked ones are visited, each with the
        trees that lack it.
        """
        n_pairs = count_pairs(self.levels.shape[2])
        is_wanted = np.ones(X.shape[0], bool) if out_of_bag is None else out_of_bag

        def visit(piece: slice, near: Neighbours) -> None:
            rows = piece.start + np.flatnonzero(is_wanted[piece])
            if not len(rows):
                return
            chances, rankings, counts, _ = Frequencies(near).list_marginals()
            # Equal weights are counted fastest in a run.
            kept = np.lexsort([chances, np.arange(len(counts)).repeat(counts)])
            kept = kept[is_wanted[piece].repeat(counts)]
            chances, rankings = chances[kept], rankings[kept]
            starts = np.append(0, counts[is_wanted[piece]].cumsum())
            sums = np.zeros((len(rows), n_pairs, 4))
            for shares, levels in zip(self._shares, self.levels, strict=False):
                add_pair_states(starts, rankings, shares[rankings] * chances, levels, sums)
            work(rows, to_proba(sums))

        step = min(_PIECE_ROWS, _PIECE_PAIRS // max(n_pairs, 1))
        self.forest.visit(X, n_threads, visit, step, out_of_bag is not None, reading="labels")

    @cached_property
    def _shares(self) -> list[NDArray[np.float64]]:
        """Each ranking's weight as given and as filled in. A whole one is counted only once."""
        filled = _FILLED_WEIGHT * (self.levels[0] != self.levels[-1]).any(axis=1)
        return [1 - filled, filled]

    def marginals(self, X: FeatureMatrix, n_threads: int) -> NDArray[np.float64]:
        raise ValueError("a model of rankings has no probabilities of labels")

    def feature_importances(self) -> NDArray[np.float64] | None:
        return self.forest.feature_importances()

    def to_arrays(self) -> Groups:
        ranks = make_group("ranks", KIND, {"levels": self.levels})
        return join_parts(ranks, forest=self.forest.to_arrays())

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
