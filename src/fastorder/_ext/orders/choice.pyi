import numpy as np
from numpy.typing import NDArray

def weigh_opponents(
    sums: NDArray[np.float64], values: NDArray[np.float64], totals: NDArray[np.float64]
) -> None: ...
def write_scores(
    sums: NDArray[np.float64], labels: NDArray[np.int16], ties: bool, scores: NDArray[np.float64]
) -> None: ...
def move_towards(
    sums: NDArray[np.float64],
    labels: NDArray[np.int16],
    seeds: NDArray[np.int16],
    ties: bool,
    levels: NDArray[np.int16],
    gains: NDArray[np.float64],
    has_moved: NDArray[np.uint8],
) -> None: ...
