import numpy as np
from numpy.typing import NDArray

def add_standings(
    proba: NDArray[np.float64], levels: NDArray[np.int16], standings: NDArray[np.float32]
) -> None: ...
def complete_levels(proba: NDArray[np.float64], levels: NDArray[np.int16]) -> None: ...
