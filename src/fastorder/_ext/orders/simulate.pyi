import numpy as np
from numpy.typing import NDArray

def draw_pairs(
    votes: NDArray[np.uint8],
    levels: NDArray[np.uint8],
    seeds: NDArray[np.uint64],
    n_votes: float,
    proba: NDArray[np.float32],
) -> None: ...
