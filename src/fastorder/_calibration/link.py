"""From scores on any scale to uncalibrated probabilities."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit


class Link(NamedTuple):
    """A score's log-odds are `slope * z + shift`, for all labels alike (Platt, 1999).

    z is the inverse hyperbolic sine of `(score - centre) * scale`, since the far tails of most
    scores say less than their size suggests. A stored link with `bend` 0 leaves that function out.
    """

    centre: float
    scale: float
    bend: float
    slope: float
    shift: float

    def apply(self, scores: NDArray[Any]) -> NDArray[np.float64]:
        with np.errstate(over="ignore"):
            z = (scores - self.centre) * self.scale
            return expit((np.arcsinh(z) if self.bend else z) * self.slope + self.shift)
