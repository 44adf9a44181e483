from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Grown: TypeAlias = tuple[
    NDArray[np.int32], NDArray[np.float64], NDArray[np.int32], NDArray[np.int32], NDArray[np.int64]
]

PATHS: tuple[str, ...]

def usable_paths() -> list[str]: ...

class Grower:
    def grow(
        self,
        states: NDArray[np.uint8],
        rows: NDArray[np.int32],
        sampling: Any,
        seeds: NDArray[np.uint32],
        limits: Any,
        min_decrease: float,
        fused: bool,
    ) -> _Grown | None: ...
