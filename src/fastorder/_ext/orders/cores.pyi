from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .mixture import Mixture

class Cores:
    sizes: Any
    is_settled: Any
    is_optimal: Any
    usual: Any
    def __init__(
        self, make_mixture: Callable[[], Mixture], n_rows: int, variant: Any, largest: int
    ) -> None: ...
    def start(self, rows: NDArray[np.int64]) -> None: ...
    def write_scores(
        self, rows: NDArray[np.int64], size: int, scores: NDArray[np.float64]
    ) -> None: ...
    def extend(
        self,
        rows: NDArray[np.int64],
        size: int,
        states: NDArray[np.uint8],
        is_optimal: NDArray[np.uint8],
    ) -> None: ...
    def list_exceptions(self) -> tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.uint8]]: ...
