from typing import Any

import numpy as np
from numpy.typing import NDArray

from .grow import Grower

def sort_columns(
    starts: NDArray[np.int64], rows: NDArray[np.int32], values: NDArray[np.float32]
) -> None: ...

class RowGrower(Grower):
    def __init__(self, table: Any, path: str, stop: NDArray[np.uint8]) -> None: ...
