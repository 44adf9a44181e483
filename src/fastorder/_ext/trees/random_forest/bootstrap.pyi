import numpy as np
from numpy.typing import NDArray

def bootstrap_counts(
    seed: int, n_rows: int, n_draws: int, cdf: NDArray[np.float64] | None
) -> NDArray[np.int32]: ...
