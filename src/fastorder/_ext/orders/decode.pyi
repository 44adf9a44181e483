import numpy as np
from numpy.typing import NDArray

def decode_labels(
    states: NDArray[np.uint8], labels: NDArray[np.int8], if_tied: int, if_alone: int
) -> None: ...
def decode_arcs(states: NDArray[np.uint8], arcs: NDArray[np.uint8]) -> None: ...
def encode_labels(
    labels: NDArray[np.uint8], table: NDArray[np.uint8], states: NDArray[np.uint8]
) -> None: ...
