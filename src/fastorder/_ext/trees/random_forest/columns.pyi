import numpy as np
from numpy.typing import NDArray

DENSE_TRAIT: int

def rank_columns(
    X: NDArray[np.float32],
) -> tuple[NDArray[np.uint32], NDArray[np.uint32], NDArray[np.int32]]: ...
def put_ranks(
    ranks: NDArray[np.uint32],
    columns: NDArray[np.int32],
    table: NDArray[np.uint8],
    row_bytes: int,
    cell_bits: int,
) -> None: ...
def sort_columns(
    starts: NDArray[np.int64], rows: NDArray[np.int32], values: NDArray[np.float32]
) -> NDArray[np.uint8]: ...
