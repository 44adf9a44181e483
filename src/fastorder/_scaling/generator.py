"""Made-up data for any K: pair probabilities with conflicts like real ones, and labelled rows."""

import math
import time
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._variants import count_pairs

_VOTES = 100
_TOPICS, _FEATURES, _DRAWS, _ZIPF_EXPONENT = 200, 16, 5, 1.4


def generate_proba(
    n: int, n_labels: int, noise: float = 0.0, seed: int = 0, seconds: float = math.inf
) -> NDArray[np.float32]:
    """Simulate a 100-tree forest for each pair, trained with a share `noise` of flipped labels.

    Label frequencies follow Zipf's law, with about 0.7 sqrt(K) labels on an instance. Evidence
    moves each label's log-odds, more on some instances than on others. A pair's model sees the
    product of its two marginals with an error of its own, and reports votes; the errors and the
    votes are what make pairs conflict. Instance i is the same for every n. Once `seconds` are
    over, the instances so far are returned, and at least one.
    """
    deadline = time.perf_counter() + seconds
    first, second = np.triu_indices(n_labels, 1)
    frequency = 1 / np.arange(1, n_labels + 1)
    frequency = np.minimum(frequency * 0.7 * np.sqrt(n_labels) / frequency.sum(), 0.6)
    log_odds = np.random.default_rng(seed).permutation(np.log(frequency / (1 - frequency)))
    proba = np.empty((n, count_pairs(n_labels), 4), np.float32)
    for instance in range(n):
        rng = np.random.default_rng([seed, n_labels, instance])
        evidence = rng.uniform(0.5, 1.5) * rng.standard_normal(n_labels)
        marginal = 1 / (1 + np.exp(-log_odds - evidence))
        # An instance sees the flips of its few neighbours in the training set, not their mean.
        flips = rng.binomial(n_near := rng.integers(4, 30), noise, n_labels) / n_near
        marginal += flips * (1 - 2 * marginal)
        i, j = marginal[first], marginal[second]
        table = np.column_stack([i * (1 - j), (1 - i) * j, (1 - i) * (1 - j), i * j])
        table *= rng.lognormal(0, 0.1, table.shape)
        proba[instance] = rng.multinomial(_VOTES, table / table.sum(axis=1, keepdims=True)) / _VOTES
        if time.perf_counter() > deadline:
            return proba[: instance + 1]
    return proba


def generate_rows(n: int, n_labels: int, seed: int = 0) -> tuple[NDArray[np.float32], Any]:
    """Features and sparse labels of rows on 200 topics, each with up to five labels.

    A row's features scatter round its topic's. Its labels are five draws from Zipf's law over all
    K labels, which each topic ranks in its own way. Only the labels depend on K.
    """
    rng = np.random.default_rng(seed)
    topics = rng.integers(_TOPICS, size=n)
    X = rng.standard_normal((_TOPICS, _FEATURES))[topics] + 0.5 * rng.standard_normal(
        (n, _FEATURES)
    )
    law = np.cumsum(np.arange(1.0, n_labels + 1) ** -_ZIPF_EXPONENT)
    ranks = np.searchsorted(law, law[-1] * rng.random((n, _DRAWS)))
    labels = (rng.integers(n_labels, size=_TOPICS)[topics, None] + ranks) % n_labels
    cells = np.ones(labels.size, bool), (np.arange(n).repeat(_DRAWS), labels.ravel())
    return X.astype(np.float32), sparse.csr_array(cells, (n, n_labels))
