import numpy as np
from numpy.typing import NDArray

def move_margins(
    tables: NDArray[np.float64], marginals: NDArray[np.float64], proba: NDArray[np.float64]
) -> None: ...
def join_margins(
    ratios: NDArray[np.float64], marginals: NDArray[np.float64], proba: NDArray[np.float64]
) -> None: ...
def match_covariances(
    first: NDArray[np.float64],
    seconds: NDArray[np.float64],
    targets: NDArray[np.float64],
    pulls: NDArray[np.float64],
    log_ratios: NDArray[np.float64],
) -> None: ...
