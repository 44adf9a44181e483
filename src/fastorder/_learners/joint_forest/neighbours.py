"""A row's label distribution as a mixture of training rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._ext.orders.frequencies import Frequencies


class Summaries(NamedTuple):
    """Members that each stand for all training rows of a leaf. They come after the training rows.

    `chances` has the frequency of each of their labels in turn, and `empty` each one's share of
    rows without a label. If pairs are asked of them, summary s has the joint frequencies of its
    own labels from `joint[joint_starts[s]]` on, in `numpy.triu_indices` order.
    """

    chances: NDArray[np.float64] = np.empty(0)
    empty: NDArray[np.float64] = np.empty(0)
    joint_starts: NDArray[np.int64] = np.zeros(1, np.int64)
    joint: NDArray[np.float64] = np.empty(0)


@dataclass(eq=False, repr=False)
class Neighbours:
    """Row i has the labels of one of `members[starts[i]:starts[i + 1]]`, with the chance `weights`.

    Member r has the labels `labels[label_starts[r]:label_starts[r + 1]]`, in rising order. The
    kernels follow these indices unchecked.
    """

    starts: NDArray[np.int64]
    members: NDArray[np.int32]
    weights: NDArray[np.float64]
    label_starts: NDArray[np.int64]
    labels: NDArray[np.int32]
    n_labels: int
    summaries: Summaries = Summaries()  # noqa: RUF009 - a tuple

    @staticmethod
    def join(parts: Sequence["Neighbours"]) -> "Neighbours":
        """The rows of all parts, which have the same members to choose from."""
        if len(parts) == 1:
            return parts[0]
        return parts[0].with_rows(
            np.cumsum(np.concatenate([[0], *(np.diff(part.starts) for part in parts)])),
            np.concatenate([part.members for part in parts]),
            np.concatenate([part.weights for part in parts]),
        )

    def with_rows(
        self, starts: NDArray[np.int64], members: NDArray[np.int32], weights: NDArray[np.float64]
    ) -> "Neighbours":
        """Other rows, which have the same members to choose from."""
        return Neighbours(
            starts, members, weights, self.label_starts, self.labels, self.n_labels, self.summaries
        )

    def __len__(self) -> int:
        return len(self.starts) - 1

    def write_pair_proba(self, proba: NDArray[np.float64]) -> None:
        Frequencies(self).write_pairs(proba)


def make_rows(
    values: NDArray[Any], labels: NDArray[np.int32], counts: NDArray[np.int64], n_labels: int
) -> sparse.csr_array:
    """The table whose rows have the next `counts` of the labels, on these very arrays."""
    # SciPy would widen the labels to the type of the starts.
    starts = np.zeros(len(counts) + 1, np.int32 if len(labels) < 2**31 else np.int64)
    counts.cumsum(out=starts[1:])
    return sparse.csr_array((values, labels, starts), (len(counts), n_labels))
