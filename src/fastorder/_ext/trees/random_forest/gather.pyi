from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .grow import _Grown

def gather_forest(
    pieces: Sequence[_Grown], target: int, n_states: int
) -> tuple[NDArray[np.void], NDArray[np.int32], NDArray[np.float64], NDArray[np.float64]]: ...
