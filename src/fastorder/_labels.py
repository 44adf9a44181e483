"""Label tables as the learners get them: uint8 CSC arrays of 1 and `UNKNOWN`, and 0 elsewhere."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ._utils.aliases import LabelMatrix

UNKNOWN = 2


def has_unknown(Y: LabelMatrix) -> bool:
    return bool((Y.data == UNKNOWN).any())


def split_unknown(Y: LabelMatrix) -> tuple[sparse.csc_array, sparse.csc_array]:
    """Two tables of 0 and 1: the cells that are 1, and those that are unknown."""
    return sparse.csc_array(Y == 1, dtype=np.uint8), sparse.csc_array(Y == UNKNOWN, dtype=np.uint8)


def find_frequencies(
    Y: LabelMatrix, weights: NDArray[np.float64] | None = None
) -> NDArray[np.float64]:
    """Each label's weighted share of 1 among its known cells, or 0 if none is known."""
    weights = np.ones(Y.shape[0]) if weights is None else weights
    ones, unknown = (weights @ table for table in split_unknown(Y))
    return ones / np.maximum(weights.sum() - unknown, np.maximum(ones, np.finfo(float).tiny))


def find_constants(Y: LabelMatrix) -> NDArray[np.int8]:
    """0 or 1 for a label whose known cells all have that value, and -1 for the others."""
    ones, stored = np.diff(split_unknown(Y)[0].indptr), np.diff(Y.indptr)
    return np.select([ones == 0, stored == Y.shape[0]], [0, 1], -1).astype(np.int8)
