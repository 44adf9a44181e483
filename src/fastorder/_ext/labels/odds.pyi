import numpy as np
from numpy.typing import NDArray

def condition_on_any(odds: NDArray[np.float64], log_masses: NDArray[np.float64]) -> None: ...
def find_residuals(
    odds: NDArray[np.float32],
    observed: NDArray[np.uint8],
    ratios: NDArray[np.float64],
    log_gains: NDArray[np.float64],
    n_present: NDArray[np.float64],
) -> None: ...
