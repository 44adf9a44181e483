"""How unevenly the labels of a data set occur."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._tables import ratio, split_truth


def mean_ir(Y: ArrayLike) -> float:
    """MeanIR: the mean over labels of (count of the commonest label / count of the label).

    It is infinite if some label never occurs. With unknown cells, a label's count is its share of
    its known cells.
    """
    return float(_imbalance_ratios(Y).mean())


def cv_ir(Y: ArrayLike) -> float:
    """CVIR: the sample standard deviation of those ratios over their mean.

    It is NaN if some label never occurs, and otherwise 0 for a single label.
    """
    ratios = _imbalance_ratios(Y)
    if np.isinf(ratios).any():
        return float("nan")
    return float(ratios.std(ddof=1) / ratios.mean()) if len(ratios) > 1 else 0.0


def _imbalance_ratios(Y: ArrayLike) -> NDArray[np.float64]:
    ones, unknown = split_truth("Y", Y)
    n = ones.shape[0]
    counts = ones.sum(axis=0) * ratio(n, n - unknown.sum(axis=0))
    return np.divide(counts.max(), counts, out=np.full(len(counts), np.inf), where=counts > 0)
