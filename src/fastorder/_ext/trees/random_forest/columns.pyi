from typing import Any

import numpy as np
from numpy.typing import NDArray

DENSE_TRAIT: int

def rank_columns(
    X: NDArray[np.float32], ranks: NDArray[Any]
) -> tuple[NDArray[np.float32], NDArray[np.int64], NDArray[np.int32]]: ...
def sort_columns(
    starts: NDArray[np.int64], rows: NDArray[np.int32], values: NDArray[np.float32]
) -> NDArray[np.uint8]: ...
