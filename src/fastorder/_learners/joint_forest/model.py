"""The joint forest: one forest whose leaves weigh the training rows, for all pairs at once."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._ext.orders.frequencies import Frequencies
from ..._labels import find_frequencies, has_unknown, split_unknown
from ..._saving import Groups, Stored, make_group
from ..._utils.aliases import DenseOrSparse, FeatureMatrix, LabelMatrix
from ..._utils.arrays import check_layout, check_range, check_starts, require
from ..._utils.threads import cut, run_pieces
from ..._variants import count_pairs
from ..base import Model, Weights
from ..packed.importances import Importances
from ..packed.trees import Forest, Forests
from .leaves import Leaves
from .neighbours import Neighbours, make_rows
from .tree import LEAST_SHARE, Tree, find_importances

# A piece of work is up to this many rows, and writes about this many pairs.
_PIECE_ROWS = 128
_PIECE_PAIRS = 2**20
# About this many leaves, and then this many of their members, are listed at once.
_BATCH_LEAVES = 2**22
_BATCH_MEMBERS = 2**23
# Up to this many labels, a full row of marginals is quicker to make and to read than a sparse one.
_FEW_LABELS = 256
_ARRAYS = ("member_starts", "members", "shares", "label_starts", "labels")
_KIND, _KIND_WITH_UNKNOWN = "joint", "joint-unknown"
# An unknown cell counts as its label's overall frequency, with this share of a known cell's weight.
# So that frequency takes over where the known cells weigh less than two trees in a hundred do.
_UNKNOWN_WEIGHT = 0.02

Result = TypeVar("Result")


class _Piece(NamedTuple):
    rows: slice
    reached: NDArray[np.int32]
    counts: NDArray[np.int64]


@dataclass(frozen=True, eq=False, repr=False)
class JointForest(Model):
    """A fitted joint forest, whose size does not depend on the number of pairs.

    Leaf l holds the training rows `members[member_starts[l]:member_starts[l + 1]]`, whose `shares`
    sum to 1. Training row r has the labels `labels[label_starts[r]:label_starts[r + 1]]`.

    If some training cells were unknown, a row lists label k as K + k where its cell is one of them,
    and `frequencies` has each label's share of 1 among its known cells. There are then no pairs.
    """

    dtype = np.float32
    has_neighbours = True

    forests: Forests
    member_starts: NDArray[np.int64]
    members: NDArray[np.int32]
    shares: NDArray[np.float64]
    label_starts: NDArray[np.int64]
    labels: NDArray[np.int32]
    n_labels: int
    n_states: int
    frequencies: NDArray[np.float64] | None = None
    importances: Importances | None = None

    def __post_init__(self) -> None:
        for name in ("member_starts", "label_starts"):
            check_layout(name, getattr(self, name), np.int64, 1)
        for name in ("members", "labels"):
            check_layout(name, getattr(self, name), np.int32, 1)
        check_layout("shares", self.shares, np.float64, 1)
        check_starts("member_starts", self.member_starts, len(self.members))
        check_starts("label_starts", self.label_starts, len(self.labels))
        check_range("members", self.members, 0, len(self.label_starts) - 2)
        check_range("labels", self.labels, 0, self._n_columns - 1)
        check_range("shares", self.shares, LEAST_SHARE, 1)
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
        if self.frequencies is not None:
            check_layout("frequencies", self.frequencies, np.float64, 1)
            check_range("frequencies", self.frequencies, 0, 1)
            require(len(self.frequencies) == self.n_labels, "each label must have a frequency")

    @classmethod
    def from_trees(
        cls,
        trees: Iterable[Tree],
        Y: LabelMatrix,
        n_features: int,
        n_states: int,
        weights: Weights = None,
    ) -> Self:
        """The forest of trees whose leaves hold the rows of Y, which may have unknown cells."""
        Y, n_labels, frequencies = sparse.csr_array(Y), Y.shape[1], None
        if has_unknown(Y):
            frequencies = find_frequencies(Y, weights)
            Y = sparse.hstack(split_unknown(Y), "csr").sorted_indices()
        trees = list(trees)
        packed, sizes, members, shares, _ = zip(*trees, strict=True)
        return cls(
            Forests.join([Forest.merge(packed)], n_features),
            np.cumsum(np.concatenate([[0], *sizes]), dtype=np.int64),
            np.concatenate(members),
            np.concatenate(shares),
            Y.indptr.astype(np.int64),
            Y.indices.astype(np.int32),
            n_labels,
            n_states,
            frequencies,
            find_importances(trees),
        )

    def pair_proba(self, X: FeatureMatrix, n_threads: int) -> NDArray[np.float64]:
        require(self.frequencies is None, "a forest with unknown cells gives marginals only")
        proba = np.empty((X.shape[0], count_pairs(self.n_labels), self.n_states))
        step = min(_PIECE_ROWS, _PIECE_PAIRS // max(proba.shape[1], 1))

        def work(rows: slice, near: Neighbours) -> None:
            near.write_pair_proba(proba[rows])

        self.visit(X, n_threads, work, step, reading="pairs")
        return proba

    def marginals(self, X: FeatureMatrix, n_threads: int) -> NDArray[np.float64]:
        return self._find_marginals(X, n_threads, out_of_bag=False)[0]

    def out_of_bag_marginals(self, X: FeatureMatrix, n_threads: int) -> NDArray[np.float64]:
        """The training rows' marginals by the trees that lack them, or NaN where none does."""
        return self._find_marginals(X, n_threads, out_of_bag=True)[0]

    def sparse_marginals(self, X: FeatureMatrix, n_threads: int) -> sparse.csr_array:
        return sparse.csr_array(self.marginals_and_empty(X, n_threads)[0])

    def marginals_and_empty(
        self, X: FeatureMatrix, n_threads: int
    ) -> tuple[DenseOrSparse, NDArray[np.float64]]:
        if self.frequencies is not None:
            return super().marginals_and_empty(X, n_threads)
        if self.n_labels <= _FEW_LABELS or X.shape[0] == 0:
            return self._find_marginals(X, n_threads, out_of_bag=False)

        def work(rows: slice, near: Neighbours) -> tuple[NDArray[Any], ...]:
            return Frequencies(near).list_marginals()

        parts = self.visit(X, n_threads, work, reading="labels")
        values, labels, counts, empty = map(np.concatenate, zip(*parts, strict=True))
        return make_rows(values, labels, counts, self.n_labels), empty

    def neighbours(self, X: FeatureMatrix, n_threads: int) -> Iterator[Neighbours]:
        require(self.frequencies is None, "a forest with unknown cells gives marginals only")
        leaves = self._prepare_leaves("pairs", n_threads)

        def weigh(piece: _Piece) -> Neighbours:
            return leaves.weigh(piece.reached, piece.counts)

        for pieces in self._batches(X, leaves, n_threads, _PIECE_ROWS):
            yield Neighbours.join(run_pieces(weigh, pieces, n_threads))

    def visit(
        self,
        X: FeatureMatrix,
        n_threads: int,
        work: Callable[[slice, Neighbours], Result],
        step: int = _PIECE_ROWS,
        out_of_bag: bool = False,
        reading: str = "rows",
    ) -> list[Result]:
        """The results of `work`, on threads, with the neighbours of `step` rows at a time.

        These are training rows. If the `reading` is of "labels" or "pairs" only, some may be
        summaries. For `out_of_bag`, X is the training rows, and each gets the trees that lack it.
        """
        leaves = self._prepare_leaves(reading, n_threads)

        def visit(piece: _Piece) -> Result:
            return work(piece.rows, leaves.weigh(piece.reached, piece.counts))

        results = []
        for pieces in self._batches(X, leaves, n_threads, step, out_of_bag):
            results += run_pieces(visit, pieces, n_threads)
        return results

    def feature_importances(self) -> NDArray[np.float64] | None:
        if self.importances is None:
            return None
        return self.importances.find_mean(self.forests.n_features, n_forests=1)

    def to_arrays(self) -> Groups:
        arrays = self.forests.to_arrays() | {name: getattr(self, name) for name in _ARRAYS}
        if self.importances is not None:
            arrays |= self.importances.to_arrays()
        if self.frequencies is None:
            return make_group(_name_group(self.n_labels), _KIND, arrays)
        return make_group("labels", _KIND_WITH_UNKNOWN, arrays | {"frequencies": self.frequencies})

    @classmethod
    def from_arrays(cls, stored: Stored) -> Self:
        if stored.kinds == {"labels": _KIND_WITH_UNKNOWN}:
            group, names = "labels", [*_ARRAYS, "frequencies"]
        else:
            group, names = _name_group(stored.n_labels), [*_ARRAYS]
            require(stored.kinds == {group: _KIND}, "models are missing")
        arrays = dict(zip(names, stored.group(group, *names), strict=True))
        return cls(
            Forests.from_arrays(stored, group),
            **arrays,
            n_labels=stored.n_labels,
            n_states=stored.n_states,
            importances=Importances.from_arrays(stored, group),
        )

    @cached_property
    def _known_leaves(self) -> dict[str, Leaves]:
        return {}

    @property
    def _n_columns(self) -> int:
        return self.n_labels if self.frequencies is None else 2 * self.n_labels

    def _find_marginals(
        self, X: FeatureMatrix, n_threads: int, out_of_bag: bool
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The marginals, and the share of each row's neighbours that list no label."""
        n_rows = X.shape[0]
        marginals, empty = np.zeros((n_rows, self.n_labels)), np.empty(n_rows)

        def work(rows: slice, near: Neighbours) -> None:
            if self.frequencies is None:
                Frequencies(near).write_marginals(marginals[rows], empty[rows])
                return
            sums = np.zeros((len(near), self._n_columns))
            Frequencies(near).write_marginals(sums, empty[rows])
            ones, unknown = sums[:, : self.n_labels], sums[:, self.n_labels :]
            guessed = _UNKNOWN_WEIGHT * unknown
            shares = (ones + guessed * self.frequencies) / (1 - unknown + guessed)
            marginals[rows] = np.minimum(shares, 1)

        self.visit(X, n_threads, work, out_of_bag=out_of_bag, reading="labels")
        return marginals, empty

    def _prepare_leaves(self, reading: str, n_threads: int) -> Leaves:
        """Summaries are made when they are first needed, and are not saved."""
        if reading not in self._known_leaves:
            arrays = self.member_starts, self.members, self.shares, self.label_starts, self.labels
            leaves = Leaves.of(Neighbours(*arrays, self._n_columns))
            if reading != "rows":
                leaves = leaves.summarise(reading == "pairs", n_threads)
            self._known_leaves[reading] = leaves
        return self._known_leaves[reading]

    def _batches(
        self, X: FeatureMatrix, leaves: Leaves, n_threads: int, step: int, out_of_bag: bool = False
    ) -> Iterator[list[_Piece]]:
        """Pieces of at most `step` rows, in lists whose members fit in memory together."""
        bags = self._find_bags() if out_of_bag else None
        n_rows = X.shape[0]
        for batch in cut(n_rows, _BATCH_LEAVES // len(self.forests.roots)):
            is_all = batch.stop - batch.start == n_rows
            reached = self.forests.find_leaves(X if is_all else X[batch], n_threads)
            if bags is not None:
                np.putmask(reached, bags[:, batch].T, -1)
            counts, most_members = leaves.count_members(reached)
            n_at_once = max(_BATCH_MEMBERS // max(most_members, 1), n_threads)
            piece_rows = max(min(step, n_at_once // n_threads), 1)
            pieces: list[_Piece] = []
            for rows in cut(len(reached), piece_rows):
                if (len(pieces) + 1) * piece_rows > n_at_once:
                    yield pieces
                    pieces = []
                rows_of_x = slice(batch.start + rows.start, batch.start + rows.stop)
                pieces.append(_Piece(rows_of_x, reached[rows], counts[rows]))
            yield pieces

    def _find_bags(self) -> NDArray[np.bool_]:
        """Whether each tree has each training row."""
        roots = self.forests.roots
        # The trees lie end to end, each with its root first and one leaf more than splits.
        first_leaves = np.where(roots < 0, ~roots, roots + np.arange(len(roots)))
        bags = np.zeros((len(roots), len(self.label_starts) - 1), bool)
        by_tree = np.split(self.members, self.member_starts[first_leaves[1:]])
        for bag, members in zip(bags, by_tree, strict=True):
            bag[members] = True
        return bags


def _name_group(n_labels: int) -> str:
    return "pairs" if n_labels > 1 else "labels"
