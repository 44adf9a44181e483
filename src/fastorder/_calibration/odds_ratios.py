"""One odds ratio for each pair, which turns marginals into pair probabilities.

Without them the labels would be independent, and the optimal order only a threshold at 1/2. A
pair's odds ratio is the one at which its covariance, summed over the held-out rows, is that of its
residuals. Noise strikes each label independently, so it only scales that covariance.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._ext.labels.margins import match_covariances
from .._labels import UNKNOWN
from .._utils.threads import cut, run_pieces
from .._variants import count_pairs
from .noise import Rates

# The limit of a log odds ratio. Beyond it, a table no longer changes.
MAX_LOG_RATIO = 24
# The prior standard deviation of a log odds ratio.
_DEVIATION = 1.5
# How a covariance bends with the odds ratio is read from a sample of rows: so many, or as many as
# have this number of pairs.
_SAMPLE_ROWS, _SAMPLE_PAIRS = 32, 2**18
_BLOCK_CELLS = 2**20


def fit_log_ratios(
    marginals: NDArray[Any],
    observed: NDArray[np.uint8],
    weights: NDArray[np.float64],
    rates: Rates,
    random: np.random.RandomState,
    n_threads: int,
) -> NDArray[np.float64]:
    """The log odds ratios, `(K, K)` and filled above the diagonal, from calibrated marginals."""
    n, n_labels = marginals.shape
    covariances, slopes, variances = sums = np.zeros((3, n_labels, n_labels))
    for rows in cut(n, _BLOCK_CELLS // max(n_labels, 1)):
        clean = marginals[rows].astype(np.float32)
        noisy = rates.spurious + rates.width * clean
        scale = (observed[rows] != UNKNOWN) * np.sqrt(weights[rows], dtype=np.float32)[:, None]
        parts = observed[rows] - noisy, clean * (1 - clean), noisy * (1 - noisy)
        for total, part in zip(sums, parts, strict=True):
            part = part * scale
            total += part.T @ part

    slopes = rates.width**2 * slopes + 1e-12
    targets = covariances / slopes
    # The variance of a target, over that of the prior.
    pulls = (variances + 1e-12) / slopes**2 / _DEVIATION**2
    size = max(_SAMPLE_ROWS, _SAMPLE_PAIRS // max(count_pairs(n_labels), 1))
    sample = marginals if n <= size else marginals[random.choice(n, size, replace=False)]
    by_label = np.ascontiguousarray(sample.T, np.float64)
    log_ratios = np.zeros((n_labels, n_labels))

    def work(label: int) -> None:
        later = label, slice(label + 1, None)
        match_covariances(
            by_label[label], by_label[label + 1 :], targets[later], pulls[later], log_ratios[later]
        )

    run_pieces(work, range(n_labels - 1), n_threads)
    return log_ratios
