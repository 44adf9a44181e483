from typing import Any

import numpy as np
from numpy.typing import NDArray

class Frequencies:
    def __init__(self, neighbours: Any) -> None: ...
    def write_marginals(
        self, marginals: NDArray[np.float64], empty: NDArray[np.float64]
    ) -> None: ...
    def write_pairs(self, proba: NDArray[np.float64]) -> None: ...
    def list_marginals(
        self,
    ) -> tuple[NDArray[np.float64], NDArray[np.int32], NDArray[np.int64], NDArray[np.float64]]: ...
