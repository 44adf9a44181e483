from typing import Any

import numpy as np
from numpy.typing import NDArray

class Grower:
    def __init__(
        self,
        columns: Any,
        n_targets: int,
        max_features: int,
        min_leaf: int,
        max_depth: int,
        stop: NDArray[np.uint8],
        random_cuts: bool = False,
        portable: bool = False,
    ) -> None: ...
    def grow(
        self, targets: NDArray[np.float32], weights: NDArray[np.float64], seed: int
    ) -> tuple[NDArray[np.void], NDArray[np.int32], NDArray[np.int32], NDArray[np.float64]]: ...
