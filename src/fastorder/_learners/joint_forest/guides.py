"""What the joint forest's trees choose their splits for: a few numbers for each training row."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._labels import UNKNOWN, find_frequencies
from ..._utils.aliases import LabelMatrix
from ..base import Weights


@dataclass(frozen=True, eq=False, repr=False)
class Guide:
    """A table's columns themselves if they are few, or else a Gaussian projection of them."""

    table: sparse.csr_array

    @classmethod
    def of(cls, Y: LabelMatrix, weights: Weights) -> Self:
        """From a table of labels, or of their chances."""
        table = sparse.csr_array(Y).astype(np.float32)
        cells = table.data == UNKNOWN
        if cells.any():
            # Splits see only deviations from a mean, so the label's frequency favours no side.
            table.data[cells] = find_frequencies(Y, weights)[table.indices[cells]]
        return cls(table)

    def draw_targets(self, random: np.random.Generator, n_components: int) -> NDArray[np.float32]:
        """One tree's targets: at most `n_components` columns, and as many for every tree."""
        if self.table.shape[1] <= n_components:
            return self._dense
        table = self._occurring
        if table.shape[1] <= n_components:
            return table.toarray()
        return table @ random.standard_normal((table.shape[1], n_components), np.float32)

    @cached_property
    def _dense(self) -> NDArray[np.float32]:
        return self.table.toarray()

    @cached_property
    def _occurring(self) -> sparse.csr_array:
        """A projection needs a row only for each column that is not all 0."""
        return self.table[:, np.unique(self.table.indices)]
