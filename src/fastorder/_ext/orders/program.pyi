import numpy as np
from numpy.typing import NDArray

def fill_program(
    n_labels: int,
    n_states: int,
    height_two: bool,
    indices: NDArray[np.int32],
    data: NDArray[np.float64],
) -> None: ...
