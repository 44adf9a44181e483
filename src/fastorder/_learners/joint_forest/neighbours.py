"""A row's label distribution as a mixture of training rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._ext.orders.frequencies import Frequencies


@dataclass(frozen=True, eq=False, repr=False)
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

    @staticmethod
    def join(parts: Sequence["Neighbours"]) -> "Neighbours":
        """The rows of all parts, which have the same members to choose from."""
        return replace(
            parts[0],
            starts=np.cumsum(np.concatenate([[0], *(np.diff(part.starts) for part in parts)])),
            members=np.concatenate([part.members for part in parts]),
            weights=np.concatenate([part.weights for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.starts) - 1

    def write_pair_proba(self, proba: NDArray[np.float64]) -> None:
        Frequencies(self).write_pairs(proba)

    def write_marginals(self, zeros: NDArray[np.float64]) -> None:
        Frequencies(self).write_marginals(zeros)
        np.minimum(zeros, 1, out=zeros)

    def sparse_marginals(self) -> sparse.csr_array:
        sums, labels, starts = Frequencies(self).list_marginals()
        shape = len(self), self.n_labels
        marginals = sparse.csr_array((np.minimum(sums, 1), labels.copy(), starts), shape)
        marginals.sort_indices()
        return marginals

    def chance_of_no_label(self) -> NDArray[np.float64]:
        is_empty = self.label_starts[self.members] == self.label_starts[self.members + 1]
        return np.minimum(np.add.reduceat(self.weights * is_empty, self.starts[:-1]), 1)
