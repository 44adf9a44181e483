"""Made-up pair probabilities whose conflicts resemble those of real pair models."""

import numpy as np
from numpy.typing import NDArray

from .._variants import count_pairs

_VOTES = 100


def generate_proba(n: int, n_labels: int, noise: float = 0.0, seed: int = 0) -> NDArray[np.float32]:
    """Simulate a 100-tree forest for each pair, trained with a share `noise` of flipped labels.

    Label frequencies follow Zipf's law, with about 0.7 sqrt(K) labels on an instance. Evidence
    moves each label's log-odds, more on some instances than on others. A pair's model sees the
    product of its two marginals with an error of its own, and reports votes; the errors and the
    votes are what make pairs conflict. Instance i is the same for every n.
    """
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
    return proba
