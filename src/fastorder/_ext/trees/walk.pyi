import numpy as np
from numpy.typing import NDArray

def add_leaf_values(
    splits: NDArray[np.int32],
    roots: NDArray[np.int32],
    values: NDArray[np.float64],
    starts: NDArray[np.int64],
    X: NDArray[np.floating],
    sums: NDArray[np.float64],
    first: int,
    last: int,
) -> None: ...
def find_leaves(
    splits: NDArray[np.int32],
    roots: NDArray[np.int32],
    X: NDArray[np.floating],
    leaves: NDArray[np.int32],
) -> None: ...
def find_broken_forest(
    splits: NDArray[np.int32], roots: NDArray[np.int32], starts: NDArray[np.int64], n_features: int
) -> int: ...
