import numpy as np
from numpy.typing import NDArray

def move_margins(
    tables: NDArray[np.float64], marginals: NDArray[np.float64], proba: NDArray[np.float64]
) -> None: ...
