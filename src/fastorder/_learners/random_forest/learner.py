"""Random forests, one for each pair or label: scikit-learn's trees, grown by our own kernels."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._ext.trees.random_forest.bootstrap import bootstrap_counts
from ..._ext.trees.random_forest.gather import gather_forest
from ..._ext.trees.random_forest.grow import usable_paths
from ..._utils.progress import progress
from ..._utils.threads import cut, run_pieces
from ..._utils.workers import Workers
from ..packed.forests import ForestModels, vote_out_of_bag
from ..packed.trees import Forest
from ..pairwise.coding import LABEL_CODING, LEFT_OUT, Coding
from ..pairwise.model import Models
from ..tree_settings import Limits, draw_seeds
from .columns import Table, make_bit_table, make_rank_table
from .plain import PlainForestLearner
from .settings import Sampling, is_covered

# A tree's sample is prepared once for this many targets.
_BLOCK_TARGETS = 32
# A piece of work has about this many rows in all its trees: some tenths of a second. A row counts
# once more for every so many candidate features.
_PIECE_ROWS = 2**21
_CANDIDATES_PER_ROW = 16
# As bits, a row is written out as often as it weighs. That pays up to this mean weight.
_MAX_BIT_WEIGHT = 4


class Piece(NamedTuple):
    """Some of the trees of some targets that are trained on the same rows."""

    states: NDArray[np.uint8]  # (targets, rows)
    rows: NDArray[np.int32]
    seeds: NDArray[np.uint32]
    sampling: Sampling
    limits: Limits


class ForestLearner(PlainForestLearner):
    """The learner of a prototype whose type is exactly `RandomForestClassifier`."""

    def fit_models(
        self, X: Any, Y: Any, weights: Any, columns: Sequence[tuple[int, ...]], coding: Coding
    ) -> Models:
        if not is_covered(self.prototype, weights):
            return super().fit_models(X, Y, weights, columns, coding)
        seeds = draw_seeds(self.prototype)
        with closing(self._grow(X, Y, weights, columns, coding, seeds)) as forests:
            return ForestModels.join(forests, X.shape[1], coding.n_states)

    def fit_bagged(self, X: Any, Y: Any, weights: Any) -> list[tuple[Forest, NDArray[Any]]]:
        if not is_covered(self.prototype, weights):
            return super().fit_bagged(X, Y, weights)
        seeds, labels = draw_seeds(self.prototype), range(Y.shape[1])
        columns = [(label,) for label in labels]
        with closing(self._grow(X, Y, weights, columns, LABEL_CODING, seeds)) as grown:
            forests = list(grown)

        # Labels that are known in the same rows have the same bootstrap samples.
        @lru_cache(1)
        def find_unseen(packed_rows: bytes) -> NDArray[np.bool_]:
            rows = np.frombuffer(packed_rows, np.int32)
            cdf = Sampling.of(
                self.prototype, len(rows), None if weights is None else weights[rows]
            ).cdf
            unseen = np.ones((X.shape[0], len(seeds)), bool)
            unseen[rows] = np.column_stack(
                [bootstrap_counts(s, len(rows), cdf) == 0 for s in seeds]
            )
            return unseen

        votes = {}

        def vote(label: int) -> None:
            rows = _find_states(Y, [(label,)], LABEL_CODING)[1]
            votes[label] = vote_out_of_bag(forests[label], X, find_unseen(rows.tobytes()))

        run_pieces(vote, labels, self._workers().n_threads)
        return [(forests[label], votes[label]) for label in labels]

    def _workers(self) -> Workers:
        return Workers(self.prototype.n_jobs if self.n_jobs is None else self.n_jobs)

    def _grow(
        self,
        X: Any,
        Y: Any,
        weights: Any,
        columns: Sequence[tuple[int, ...]],
        coding: Coding,
        seeds: NDArray[np.uint32],
    ) -> Generator[Forest]:
        """The forest of each pair or label in turn. Close it to stop the threads."""
        workers = self._workers()
        n_targets = 1 if coding.leaves_rows_out(Y) else min(_BLOCK_TARGETS, len(columns))
        blocks = [columns[block] for block in cut(len(columns), n_targets)]
        n_candidates = min(Limits.of(self.prototype, *X.shape).max_features, X.shape[1])
        n_trees = _PIECE_ROWS // (X.shape[0] * (1 + n_candidates // _CANDIDATES_PER_ROW))
        fair_share = len(seeds) * len(blocks) // workers.min_pieces
        groups = cut(len(seeds), min(n_trees // n_targets, fair_share))

        def plan() -> Iterator[Piece]:
            for block in blocks:
                states, rows = _find_states(Y, block, coding)
                own_weights = None if weights is None else weights[rows]
                sampling = Sampling.of(self.prototype, len(rows), own_weights)
                limits = Limits.of(self.prototype, len(rows), X.shape[1])
                for group in groups:
                    yield Piece(states, rows, seeds[group], sampling, limits)

        # Progress is counted in trees where whole forests would be too few, or too slow.
        in_trees = len(columns) == 1 or n_trees < len(seeds)
        n_grown, per_step = 0, 1 if in_trees else len(seeds)
        unit = "tree" if in_trees else "label" if len(columns[0]) == 1 else "pair"
        total = len(columns) * len(seeds) // per_step
        with progress("Fitting", total, unit, self.verbose) as advance:
            is_light = (
                weights is None or self.prototype.bootstrap or weights.mean() <= _MAX_BIT_WEIGHT
            )
            table = (is_light and make_bit_table(X)) or make_rank_table(X, workers.n_threads)
            with closing(workers.run(_grow_piece, table, plan())) as results:
                for block in blocks:
                    pieces = []
                    for group, piece in zip(groups, islice(results, len(groups)), strict=True):
                        pieces.append(piece)
                        n_grown = n_grown % per_step + len(block) * len(seeds[group])
                        advance(n_grown // per_step)
                    for target in range(len(block)):
                        yield _pack(pieces, target, coding.n_states)


def _find_states(
    Y: Any, block: Sequence[tuple[int, ...]], coding: Coding
) -> tuple[NDArray[np.uint8], NDArray[np.int32]]:
    """The states of the rows that a block's targets are trained on, and those rows."""
    states = np.array([coding.encode(Y, labels) for labels in block])
    rows = np.flatnonzero(states[0] != LEFT_OUT).astype(np.int32)
    if not len(rows):
        return np.array([[coding.default]], np.uint8), np.zeros(1, np.int32)
    return states.take(rows, axis=1).view(np.uint8), rows


def _grow_piece(table: Table, piece: Piece, stop: NDArray[np.uint8]) -> Any:
    grower = table.make_grower(usable_paths()[-1], stop)
    states, rows, seeds, sampling, limits = piece
    return grower.grow(states, rows, seeds, sampling.cdf, sampling.weights, limits)


def _pack(pieces: Sequence[Any], target: int, n_states: int) -> Forest:
    splits, roots, values = gather_forest(pieces, target, n_states)
    if not len(splits) and (roots == roots[0]).all():
        return Forest.constant(values[~roots[0]], np.float32)
    return Forest(splits, roots, values)
