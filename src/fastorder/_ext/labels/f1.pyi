import numpy as np
from numpy.typing import NDArray

def choose_labels(
    starts: NDArray[np.int64],
    marginals: NDArray[np.float64],
    empty: NDArray[np.float64],
    chosen: NDArray[np.int8],
) -> None: ...
