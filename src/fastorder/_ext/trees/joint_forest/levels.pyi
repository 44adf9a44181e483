import numpy as np
from numpy.typing import NDArray

MOST_LEVELS: int

def number_levels(
    entries: NDArray[np.uint64], levels: NDArray[np.int16], bounds: NDArray[np.uint32]
) -> None: ...
