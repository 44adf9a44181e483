from typing import Any

import numpy as np
from numpy.typing import NDArray

from .frequencies import Frequencies

def summarise_leaves(
    leaves: Frequencies, chosen: NDArray[np.int64], with_pairs: bool
) -> tuple[NDArray[Any], ...]: ...
