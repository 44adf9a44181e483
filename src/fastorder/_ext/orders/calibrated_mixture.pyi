import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .frequencies import Frequencies
from .mixture import Mixture

class CalibratedMixture(Mixture):
    def __init__(
        self,
        frequencies: Frequencies | None,
        marginals: NDArray[np.float64],
        ratios: NDArray[np.float64],
        nested: sparse.csr_array | None,
    ) -> None: ...
