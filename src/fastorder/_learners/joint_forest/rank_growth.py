"""Growing a joint forest for rankings, some of which may lack labels.

The trees split on standings: each label's wins less its losses, and its ties. Those are 2K numbers
a row, where the pairs' states would be about K squared.

Missing ranks are filled in as in EM. Each round grows trees on the present estimates, and then
estimates each row's missing ranks anew from all trees so far that have not seen the row.
"""

from copy import deepcopy
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import clone
from sklearn.utils import check_random_state

from ..._ext.orders.rankings import add_standings, complete_levels
from ..._ext.orders.votes import add_pair_states
from ..._ranks import INCOMPARABLE, LAST, Levels, find_compared, to_levels
from ..._utils.aliases import FeatureMatrix
from ..._utils.threads import count_threads, cut, run_pieces
from ..._variants import count_pairs
from ..base import Weights
from .growth import JointSettings, Tree, grow_trees
from .guides import Guide
from .rank_model import RankForest, to_proba

# Each round's share of extra trees. They interpolate between rows, where ordinary trees find sharp
# edges. They leave no row out, so they cannot help to fill ranks in, and come last.
_WHOLE_ROUNDS = (0, 0.5)
_FILLING_ROUNDS = (0, 0, 0, 1, 1)
# If the rows give more than this share of their pairs, more rounds of filling gain nothing.
_NEARLY_WHOLE = 0.9
# If the rows give a share s of their pairs, a leaf has at least s to this power of rows.
_LEAF_POWER = -0.6
# A piece of work reads about this many pairs.
_PIECE_PAIRS = 2**22


def grow_for_ranks(
    settings: JointSettings,
    X: FeatureMatrix,
    levels: Levels,
    weights: Weights,
    n_jobs: int | None,
    verbose: int,
) -> RankForest:
    """The forest of these rankings. Unless K is 1, some row must rank two labels."""
    n_labels, kept = levels.shape[1], find_compared(levels).any(axis=1)
    if n_labels > 1 and not kept.all():
        X, levels = X[kept], levels[kept]
        weights = None if weights is None else weights[kept]
    random = check_random_state(deepcopy(settings.random_state))
    trees: list[Tree] = []

    def grow(guide: Guide, extra_share: float, least_leaf: int = 1, **changes: Any) -> None:
        seeded = clone(settings).set_params(random_state=random.randint(2**31 - 1), **changes)
        trees.extend(
            grow_trees(seeded, X, guide, weights, n_jobs, verbose, least_leaf, extra_share)
        )

    if n_labels == 1 or levels.all():
        standings = np.zeros((len(levels), 2, n_labels), np.float32)
        add_standings(np.empty((1, 0, 4)), levels, standings)
        guide = _make_guide(standings)
        for extra_share in _WHOLE_ROUNDS:
            grow(guide, extra_share)
        return RankForest.from_trees(trees, X.shape[1], levels)

    n_ranked, n_threads = np.count_nonzero(levels, axis=1), count_threads(n_jobs)
    share = np.mean(n_ranked * (n_ranked - 1)) / (n_labels * (n_labels - 1))
    rounds = _WHOLE_ROUNDS if share > _NEARLY_WHOLE else _FILLING_ROUNDS
    filling = _Filling(levels, weights, n_threads)
    for previous_share, extra_share in pairwise((1, *rounds)):
        if previous_share < 1:  # some new trees have left rows out
            forest = RankForest.from_trees(trees, X.shape[1], levels, filling.filled)
            forest.visit(X, n_threads, filling.update, out_of_bag=n_ranked < n_labels)
        grow(_make_guide(filling.standings), extra_share, round(share**_LEAF_POWER), bootstrap=True)
    return RankForest.from_trees(trees, X.shape[1], levels, filling.filled)


class _Filling:
    """The rankings with their missing labels `filled` in, at first without regard to features."""

    def __init__(self, levels: Levels, weights: Weights, n_threads: int) -> None:
        n, n_labels = levels.shape
        self.given, self.filled = levels, np.empty_like(levels)
        self.standings = np.zeros((n, 2, n_labels), np.float32)
        self.is_ever_ranked = levels.any(axis=0)
        pieces = cut(n, _PIECE_PAIRS // count_pairs(n_labels))
        shares = np.ones(n) if weights is None else np.ascontiguousarray(weights)
        members, sums = np.arange(n, dtype=np.int32), np.zeros((1, count_pairs(n_labels), 4))
        for rows in pieces:
            starts = np.array([rows.start, rows.stop], np.int64)
            add_pair_states(starts, members, shares, levels, sums)
        overall = to_proba(sums)

        def start(rows: slice) -> None:
            self.filled[rows] = self._fill(rows, overall)
            add_standings(overall, levels[rows], self.standings[rows])

        run_pieces(start, pieces, n_threads)

    def update(self, rows: NDArray[np.intp], proba: NDArray[np.float64]) -> None:
        """The standings become the mean of the expected ones and those of the filled ranking."""
        filled, standings = self._fill(rows, proba), np.zeros_like(self.standings[rows])
        for levels in (self.given[rows], filled):
            add_standings(proba, levels, standings)
        # A row that every tree has seen keeps what it had.
        is_new = ~proba[..., INCOMPARABLE].all(axis=1)
        self.filled[rows[is_new]] = filled[is_new]
        self.standings[rows[is_new]] = standings[is_new] / 2

    def _fill(self, rows: slice | NDArray[np.intp], proba: NDArray[np.float64]) -> Levels:
        """A label that goes beside or behind those that are `LAST` becomes one of them."""
        is_last = self.given[rows] == LAST
        filled = np.minimum(self.given[rows], is_last.shape[1])
        complete_levels(proba, filled)
        last_level = np.where(is_last, filled, LAST).min(axis=1, keepdims=True)
        ranks = np.where(filled < last_level, filled, np.inf)
        return to_levels(np.where(self.is_ever_ranked, ranks, np.nan))


def _make_guide(standings: NDArray[np.float32]) -> Guide:
    table = standings.reshape(len(standings), -1)
    varies = (table != table[0]).any(axis=0)
    return Guide(sparse.csr_array(table[:, varies] if varies.any() else table))
