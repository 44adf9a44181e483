from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

BLOCK_ROWS: int
HAS_AVX2: bool

class Walker:
    n_rows: int

def sum_values(
    walker: Walker,
    splits: NDArray[np.int32],
    roots: NDArray[np.int32],
    starts: NDArray[np.int64],
    values: NDArray[np.float64],
    sums: NDArray[np.float64],
    first: int,
    last: int,
) -> None: ...
def find_leaves(
    walker: Walker,
    splits: NDArray[np.int32],
    roots: NDArray[np.int32],
    starts: NDArray[np.int64],
    leaves: NDArray[np.int32],
    first: int,
    last: int,
) -> None: ...
def count_steps(
    walker: Walker,
    splits: NDArray[np.int32],
    roots: NDArray[np.int32],
    starts: NDArray[np.int64],
    trees: Iterable[int],
) -> int: ...
def find_broken_forest(
    splits: NDArray[np.int32], roots: NDArray[np.int32], starts: NDArray[np.int64], n_features: int
) -> int: ...
