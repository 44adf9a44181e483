"""Comparing methods over data sets by their ranks (Demšar, 2006)."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import stats

ALPHA = 0.05


@dataclass(frozen=True)
class Ranking:
    """Average ranks, 1 being the best. The tests need two data sets and three methods."""

    ranks: NDArray[np.float64]
    n_datasets: int
    p_value: float | None = None
    critical_difference: float | None = None

    def groups(self) -> list[tuple[float, float]]:
        """The maximal spans of ranks within which Nemenyi's test finds no difference."""
        if self.p_value is None or self.critical_difference is None:
            return []
        ranks = np.sort(self.ranks)
        if self.p_value >= ALPHA:  # Nemenyi's test holds only once Friedman's has rejected
            return [(ranks[0], ranks[-1])]
        ends = np.searchsorted(ranks, ranks + self.critical_difference) - 1
        return [
            (ranks[start], ranks[end])
            for start, end in enumerate(ends)
            if end > start and (start == 0 or end > ends[start - 1])
        ]


def rank_methods(scores: NDArray[np.float64]) -> Ranking:
    """Rank the columns of `(data sets, methods)` scores, the higher the better."""
    n, k = scores.shape
    # Means that differ only by their rounding are ties.
    ranks = stats.rankdata(-scores.round(12), axis=1)
    if n < 2 or k < 3:
        return Ranking(ranks.mean(axis=0), n)
    p_value = float(stats.friedmanchisquare(*ranks.T).pvalue) if np.ptp(ranks) else 1.0
    quantile = stats.studentized_range.ppf(1 - ALPHA, k, np.inf)
    return Ranking(ranks.mean(axis=0), n, p_value, quantile * math.sqrt(k * (k + 1) / (12 * n)))
