import numpy as np
from numpy.typing import NDArray

def count_frequencies(
    leaves: NDArray[np.int32],
    member_starts: NDArray[np.int64],
    members: NDArray[np.int32],
    shares: NDArray[np.float64],
    label_starts: NDArray[np.int64],
    labels: NDArray[np.int32],
    marginals: NDArray[np.float64],
    proba: NDArray[np.float64],
) -> None: ...
