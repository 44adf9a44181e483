import numpy as np
from numpy.typing import NDArray

def condition_on_any(odds: NDArray[np.float64], log_masses: NDArray[np.float64]) -> None: ...
