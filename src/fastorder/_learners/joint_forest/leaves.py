"""A joint forest's leaves. Summaries stand in for large ones, so that size costs a row nothing."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._ext.orders.frequencies import Frequencies
from ..._ext.orders.summaries import summarise_leaves
from ..._ext.trees.joint_forest.members import count_members, weigh_members
from ..._utils.threads import run_pieces
from .neighbours import Neighbours, Summaries

# A leaf with fewer members is quick to read as it is.
_LARGE_LEAF = 16
# A piece of work is leaves with about this many members.
_PIECE_MEMBERS = 2**16


class Leaves(NamedTuple):
    """A forest's leaves: `table` has a row for each.

    `sole_members` has a leaf's only training row, or its summary, or else -1.
    """

    table: Neighbours
    sole_members: NDArray[np.int32]

    @classmethod
    def of(cls, table: Neighbours) -> "Leaves":
        firsts = table.members[table.starts[:-1]]
        return cls(table, np.where(np.diff(table.starts) == 1, firsts, np.int32(-1)))

    def summarise(self, with_pairs: bool, n_threads: int) -> "Leaves":
        """The same leaves, with a summary for each one where that is quicker to read."""
        table = self.table
        sizes = np.diff(table.starts)
        large = np.flatnonzero(sizes >= _LARGE_LEAF).astype(np.int64)
        pieces = np.array_split(large, min(len(large), sizes[large].sum() // _PIECE_MEMBERS) + 1)

        def work(piece: NDArray[np.int64]) -> tuple[NDArray[Any], ...]:
            return summarise_leaves(Frequencies(table), piece, with_pairs)

        parts = run_pieces(work, pieces, n_threads)
        leaves, counts, empty, labels, chances, joint = map(
            np.concatenate, zip(*parts, strict=True)
        )
        if not len(leaves):
            return self
        sole_members = self.sole_members.copy()
        sole_members[leaves] = len(table.label_starts) - 1 + np.arange(len(leaves))
        joint_starts = np.append(0, np.cumsum(counts * (counts - 1) // 2))
        table = replace(
            table,
            label_starts=np.append(table.label_starts, len(table.labels) + np.cumsum(counts)),
            labels=np.append(table.labels, labels),
            summaries=Summaries(chances, empty, joint_starts, joint),
        )
        return Leaves(table, sole_members)

    def count_members(self, reached: NDArray[np.int32]) -> tuple[NDArray[np.int64], int]:
        """Each row's members in the leaves that it `reached`, counting repeats, and the most."""
        return count_members(reached, self.table.starts, self.sole_members)

    def weigh(self, reached: NDArray[np.int32], counts: NDArray[np.int64]) -> Neighbours:
        """The neighbours of those rows. A negative leaf is left out."""
        table = self.table
        arrays = table.starts, self.sole_members, table.members, table.weights
        starts, members, weights = weigh_members(
            reached, counts, *arrays, len(table.label_starts) - 1
        )
        return table.with_rows(starts, members, weights)
