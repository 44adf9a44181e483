from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

def count_nodes(degree: float) -> float: ...
def choose_labels(
    starts: NDArray[np.int64],
    marginals: NDArray[np.float64],
    empty: NDArray[np.float64],
    allow_empty: bool,
    quadratures: Sequence[NDArray[np.float64]],
    chosen: NDArray[np.uint8],
) -> None: ...
