"""Calibrated marginals of the training rows, each from models that have not seen that row."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._learners import Scorer
from .._utils.threads import cut
from .chances import Array, Calibration
from .link import Link
from .noise import Noise

# The tables are worked on in blocks that stay in the cache.
BLOCK_CELLS = 2**16


@dataclass(eq=False, repr=False)
class HeldOut:
    """The scorers and their calibration, with the rows that it was fitted on.

    The tables have a row for each training row that is no copy, and a column for each label that
    is `varied`. Training row r has the row `places[r]`. The `weights` sum to the rows' effective
    number (Kish, 1965), and are 0 for a row that all trees have seen.
    """

    noise: Noise
    allow_empty: bool
    scorers: list[Scorer]
    links: list[Link | None]
    calibration: Calibration
    constants: NDArray[np.int8]
    places: NDArray[np.intp]
    weights: NDArray[np.float64]
    observed: NDArray[np.uint8]
    scores: Array  # the first scorer's own, before the link
    uncalibrated: Array  # each scorer's marginals, before the calibration
    random: np.random.RandomState

    @property
    def varied(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.constants < 0)

    def take(self, rows: NDArray[np.intp]) -> Self:
        """The same for some rows of the tables, as if they were all the training rows."""
        return replace(
            self,
            places=np.arange(len(rows)),
            weights=self.weights[rows],
            observed=self.observed[rows],
            scores=self.scores[rows],
            uncalibrated=self.uncalibrated[:, rows],
        )

    def marginals(self, with_labels: bool = False) -> Array:
        """The chances of the clean labels: from the features alone, or with the given labels."""
        chances = np.empty(self.observed.shape)
        for rows in cut(len(chances) if chances.size else 0, BLOCK_CELLS // len(self.constants)):
            if with_labels:
                found = self.calibration.infer(self.uncalibrated[:, rows], self.observed[rows])
            else:
                found = self.calibration.predict(self.uncalibrated[:, rows])
            chances[rows] = found.marginals
        return chances

    def spread(self, table: Array, constants: Any) -> NDArray[np.float64]:
        """A table for all training rows and labels, with these values for the constant labels."""
        whole = np.empty((len(self.places), len(self.constants)))
        whole[:] = constants
        whole[:, self.varied] = table[self.places]
        return whole
