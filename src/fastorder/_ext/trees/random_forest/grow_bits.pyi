import numpy as np
from numpy.typing import NDArray

from .grow import Grower

class BitGrower(Grower):
    def __init__(
        self,
        table: NDArray[np.uint64],
        lows: NDArray[np.float32],
        highs: NDArray[np.float32],
        path: str,
        stop: NDArray[np.uint8],
    ) -> None: ...
