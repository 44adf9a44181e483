import numpy as np
from numpy.typing import NDArray

def count_members(
    leaves: NDArray[np.int32], member_starts: NDArray[np.int64], sole_members: NDArray[np.int32]
) -> tuple[NDArray[np.int64], int]: ...
def weigh_members(
    leaves: NDArray[np.int32],
    counts: NDArray[np.int64],
    member_starts: NDArray[np.int64],
    sole_members: NDArray[np.int32],
    members: NDArray[np.int32],
    shares: NDArray[np.float64],
    n_members: int,
) -> tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.float64]]: ...
