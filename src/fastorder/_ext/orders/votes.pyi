import numpy as np
from numpy.typing import NDArray

def add_pair_states(
    starts: NDArray[np.int64],
    members: NDArray[np.int32],
    weights: NDArray[np.float64],
    levels: NDArray[np.int16],
    sums: NDArray[np.float64],
    first_label: int = ...,
    end_label: int = ...,
) -> None: ...
