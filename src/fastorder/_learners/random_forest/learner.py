"""Random forests, one for each pair or label: scikit-learn's trees, grown by our own kernels."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from ..._ext.trees.random_forest.bootstrap import bootstrap_counts
from ..._ext.trees.random_forest.gather import gather_forest
from ..._ext.trees.random_forest.grow import usable_paths
from ..._ext.trees.split import SPLIT32
from ..._utils.aliases import FeatureMatrix, LabelMatrix
from ..._utils.threads import cut, run_pieces
from ..._utils.warn import warn_caller
from ..._utils.workers import Workers
from ..base import Targets, Weights
from ..packed.forests import ForestModels, VotingForest, vote_out_of_bag
from ..pairwise.coding import LABEL_CODING, LEFT_OUT, Coding
from ..pairwise.costs import (
    SAMPLE_MODELS,
    Columns,
    Tracker,
    put_sample_first,
    restore_order,
    run_timed,
)
from ..pairwise.model import Models
from ..tree_settings import Limits, draw_seeds
from .columns import ColumnTable, make_bit_table, make_rank_table
from .plain import PlainForestLearner
from .rounding import fuses_products
from .settings import Sampling, bound_weight, find_obstacles, is_valid

# A tree's sample is prepared once for this many targets.
_BLOCK_TARGETS = 32
# A piece of work has about this many rows in all its trees: some tenths of a second. A row counts
# once more for every so many candidate features.
_PIECE_ROWS = 2**21
_CANDIDATES_PER_ROW = 16
# As bits, a row is written out as often as it weighs. That pays up to this mean weight.
_MAX_BIT_WEIGHT = 4


class Block(NamedTuple):
    """Pairs or labels whose trees are trained on the same samples."""

    states: NDArray[np.uint8]  # (targets, rows)
    rows: NDArray[np.int32]
    sampling: Sampling


class Piece(NamedTuple):
    """Some of the trees of a block: the arguments of `Grower.grow`."""

    states: NDArray[np.uint8]
    rows: NDArray[np.int32]
    sampling: Sampling
    seeds: NDArray[np.uint32]
    limits: Limits
    min_decrease: float
    fused: bool


class ForestLearner(PlainForestLearner):
    """The learner of a prototype whose type is exactly `RandomForestClassifier`."""

    def __init__(
        self, prototype: BaseEstimator, n_jobs: int | None = None, verbose: int = 0
    ) -> None:
        super().__init__(prototype, n_jobs, verbose)
        self._warned_of: set[str] = set()

    def fit_models(
        self,
        X: FeatureMatrix,
        Y: Targets,
        weights: Weights,
        columns: Sequence[Columns],
        coding: Coding,
    ) -> Models:
        if not self._grows_natively(X, weights):
            return super().fit_models(X, Y, weights, columns, coding)
        seeds = draw_seeds(self.prototype)
        with closing(self._grow(X, Y, weights, columns, coding, seeds)) as forests:
            return ForestModels.join(forests, X.shape[1], coding.n_states)

    def fit_bagged(
        self, X: FeatureMatrix, Y: LabelMatrix, weights: Weights
    ) -> list[tuple[VotingForest, NDArray[Any]]]:
        if not self._grows_natively(X, weights):
            return super().fit_bagged(X, Y, weights)
        seeds, labels = draw_seeds(self.prototype), range(Y.shape[1])
        columns = [(label,) for label in labels]
        with closing(self._grow(X, Y, weights, columns, LABEL_CODING, seeds)) as grown:
            forests = list(grown)

        def find_unseen(label: int) -> NDArray[np.bool_]:
            unseen = np.ones((X.shape[0], len(seeds)), bool)
            block = self._make_block(Y, weights, [(label,)], LABEL_CODING)
            if block is not None:
                draws = len(block.rows), block.sampling.n_draws, block.sampling.cdf
                for tree, seed in enumerate(seeds):
                    unseen[block.rows, tree] = bootstrap_counts(seed, *draws) == 0
            return unseen

        shared = find_unseen(0) if self._shares_samples(Y, LABEL_CODING) else None

        def vote(label: int) -> NDArray[np.float64]:
            unseen = find_unseen(label) if shared is None else shared
            return vote_out_of_bag(forests[label], X, unseen)

        votes = run_pieces(vote, labels, self._workers().n_threads)
        return list(zip(forests, votes, strict=True))

    def _grows_natively(self, X: FeatureMatrix, weights: Weights) -> bool:
        """Whether our growers give scikit-learn's trees. If not, the user is told why."""
        if not is_valid(self.prototype):
            return False
        obstacles = find_obstacles(self.prototype, X.shape[0], weights)
        if not self._warned_of.issuperset(obstacles):
            self._warned_of.update(obstacles)
            warn_caller(
                f"Because of {' and '.join(obstacles)}, scikit-learn grows these random forests, "
                "which takes many times longer than in fastorder's own code"
            )
        return not obstacles

    def _shares_samples(self, Y: Targets, coding: Coding) -> bool:
        return self.prototype.class_weight is None and not coding.leaves_rows_out(Y)

    def _make_block(
        self, Y: Targets, weights: Weights, columns: Sequence[Columns], coding: Coding
    ) -> Block | None:
        """None if all rows are left out."""
        states = np.array([coding.encode(Y, labels) for labels in columns])
        rows = np.flatnonzero(states[0] != LEFT_OUT).astype(np.int32)
        if not len(rows):
            return None
        states = states.take(rows, axis=1).view(np.uint8)
        row_weights = None if weights is None else weights[rows]
        return Block(states, rows, Sampling.of(self.prototype, states[0], row_weights))

    def _workers(self) -> Workers:
        return Workers(self.prototype.n_jobs if self.n_jobs is None else self.n_jobs)

    def _grow(
        self,
        X: FeatureMatrix,
        Y: Targets,
        weights: Weights,
        columns: Sequence[Columns],
        coding: Coding,
        seeds: NDArray[np.uint32],
    ) -> Generator[VotingForest]:
        """The forest of each pair or label in turn. Close it to stop the threads."""
        workers = self._workers()
        n_targets = min(_BLOCK_TARGETS, len(columns)) if self._shares_samples(Y, coding) else 1
        order = put_sample_first(len(columns))
        blocks = [[columns[i] for i in order[block]] for block in cut(len(columns), n_targets)]
        n_candidates = min(Limits.of(self.prototype, *X.shape).max_features, X.shape[1])
        n_trees = _PIECE_ROWS // (X.shape[0] * (1 + n_candidates // _CANDIDATES_PER_ROW))
        fair_share = len(seeds) * len(blocks) // workers.min_pieces
        groups = cut(len(seeds), min(n_trees // n_targets, fair_share))
        min_decrease, fused = self.prototype.min_impurity_decrease, fuses_products()

        def plan() -> Iterator[Piece]:
            for targets in blocks:
                block = self._make_block(Y, weights, targets, coding)
                if block is None:
                    block = _make_certain(coding.default)
                limits = Limits.of(self.prototype, len(block.rows), X.shape[1])
                for group in groups:
                    yield Piece(*block, seeds[group], limits, min_decrease, fused)

        def gather(tracker: Tracker, results: Iterator[Any]) -> Iterator[VotingForest]:
            for number, targets in enumerate(blocks):
                pieces: list[Any] = []
                for group in groups:
                    piece, seconds = next(results)
                    n_grown = len(targets) * len(seeds[group])
                    if number * n_targets < SAMPLE_MODELS:
                        tracker.add_size(0 if pieces else len(targets), n_grown, _measure(piece))
                    tracker.add_work(n_grown, seconds)
                    pieces.append(piece)
                for target in range(len(targets)):
                    yield _pack(pieces, target, coding.n_states)

        n_workers = workers.n_threads if workers.is_local else effective_n_jobs(workers.n_jobs)
        # Progress is counted in trees where whole forests would be too few, or too slow.
        shows_trees = len(columns) == 1 or n_trees < len(seeds)
        with Tracker(
            self.forecast, columns, n_workers, self.verbose, len(seeds), shows_trees
        ) as tracker:
            weight = bound_weight(self.prototype, X.shape[0], weights)
            is_light = weight <= _MAX_BIT_WEIGHT * X.shape[0]
            table = (is_light and make_bit_table(X)) or make_rank_table(X, workers.n_threads)
            with closing(workers.run(partial(run_timed, _grow_piece), table, plan())) as results:
                yield from restore_order(order, gather(tracker, results))


def _make_certain(state: int) -> Block:
    """A single row, from which every tree learns this state."""
    return Block(np.array([[state]], np.uint8), np.zeros(1, np.int32), Sampling(n_draws=1))


def _grow_piece(table: ColumnTable, piece: Piece, stop: NDArray[np.uint8]) -> Any:
    return table.make_grower(usable_paths()[-1], stop).grow(*piece)


def _measure(piece: Any) -> int:
    """The bytes of a piece's splits and roots, which are nearly all that its trees will take."""
    *_, roots, split_starts = piece
    return int(split_starts[-1]) * SPLIT32.itemsize + roots.nbytes


def _pack(pieces: Sequence[Any], target: int, n_states: int) -> VotingForest:
    splits, roots, values, importances = gather_forest(pieces, target, n_states)
    if not len(splits) and (roots == roots[0]).all():
        return VotingForest.constant(values[~roots[0]], np.float32)
    return VotingForest(splits, roots, values, importances)
