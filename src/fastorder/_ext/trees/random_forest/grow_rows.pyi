from typing import Any

import numpy as np
from numpy.typing import NDArray

from .grow import Grower

class RowGrower(Grower):
    def __init__(self, table: Any, path: str, stop: NDArray[np.uint8]) -> None: ...
