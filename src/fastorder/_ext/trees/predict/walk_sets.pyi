import numpy as np
from numpy.typing import NDArray

from .walk import Walker

class RowSets(Walker):
    def __init__(
        self,
        shape: tuple[int, int],
        rows: NDArray[np.int32],
        features: NDArray[np.int32],
        values: NDArray[np.float64],
        wide: bool,
        avx2: bool,
    ) -> None: ...
