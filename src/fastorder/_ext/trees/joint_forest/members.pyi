import numpy as np
from numpy.typing import NDArray

def count_most_members(leaves: NDArray[np.int32], member_starts: NDArray[np.int64]) -> int: ...
def weigh_members(
    leaves: NDArray[np.int32],
    member_starts: NDArray[np.int64],
    members: NDArray[np.int32],
    shares: NDArray[np.float64],
    n_members: int,
    first_member: int,
) -> tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.float64]]: ...
