"""Made-up data for any K: pair probabilities with conflicts like real ones, and labelled rows."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._ext.orders.simulate import draw_pairs
from .._variants import count_pairs

_VOTES = 100
# A marginal p is rounded to a level of arcsin(sqrt(p)). On that scale the votes' own error is the
# same everywhere, and twice the distance between two levels.
_LEVELS = 64
_SAMPLES = 128  # of votes, for each two levels
# Instances are drawn in blocks of about this many labels, which share a random generator.
_BLOCK_LABELS = 4096
_TOPICS, _FEATURES, _DRAWS, _ZIPF_EXPONENT = 200, 16, 5, 1.4


def generate_proba(n: int, n_labels: int, noise: float = 0.0, seed: int = 0) -> NDArray[np.float32]:
    """The first `n` instances of `fill_proba`."""
    proba = np.empty((n, count_pairs(n_labels), 4), np.float32)
    fill_proba(proba, n_labels, noise, seed, start=0)
    return proba


def fill_proba(
    proba: NDArray[np.float32], n_labels: int, noise: float, seed: int, start: int
) -> None:
    """Simulate a 100-tree forest for each pair, trained with a share `noise` of flipped labels.

    Label frequencies follow Zipf's law, with about 0.7 sqrt(K) labels on an instance. Evidence
    moves each label's log-odds, more on some instances than on others. A pair's model sees the
    product of its two marginals with an error of its own, and reports votes; the errors and the
    votes are what make pairs conflict. `proba` gets the instances of an endless series, from
    number `start` on.
    """
    frequency = 1 / np.arange(1, n_labels + 1)
    frequency = np.minimum(frequency * 0.7 * np.sqrt(n_labels) / frequency.sum(), 0.6)
    log_odds = np.random.default_rng(seed).permutation(np.log(frequency / (1 - frequency)))
    stop = start + len(proba)
    size = max(1, _BLOCK_LABELS // n_labels)
    for first in range(start - start % size, stop, size):
        rng = np.random.default_rng([seed, n_labels, first])
        levels = _draw_levels(log_odds, size, noise, rng)
        seeds = rng.integers(2**64, size=size, dtype=np.uint64)
        wanted = slice(max(start - first, 0), stop - first)
        rest = proba[max(first - start, 0) :]
        draw_pairs(_simulate_votes(), levels[wanted], seeds[wanted], _VOTES, rest)


def _draw_levels(
    log_odds: NDArray[np.float64], n: int, noise: float, rng: np.random.Generator
) -> NDArray[np.uint8]:
    """The level of each label's marginal, `(n, K)`."""
    shape = n, len(log_odds)
    evidence = rng.uniform(0.5, 1.5, (n, 1)) * rng.standard_normal(shape)
    marginals = 1 / (1 + np.exp(-log_odds - evidence))
    if noise:
        # An instance sees the flips of its few neighbours in the training set, not their mean.
        n_neighbours = rng.integers(4, 30, (n, 1))
        flips = rng.binomial(n_neighbours, noise, shape) / n_neighbours
        marginals += flips * (1 - 2 * marginals)
    levels = np.arcsin(np.sqrt(marginals)) * (_LEVELS / (np.pi / 2))
    return np.minimum(levels, _LEVELS - 1).astype(np.uint8)


@cache
def _simulate_votes() -> NDArray[np.uint8]:
    """A forest's votes, `(level, level, sample, state)`.

    Drawing them for each pair would take a hundred times as long as the search does.
    """
    rng = np.random.default_rng(0)
    marginals = np.sin((np.arange(_LEVELS) + 0.5) * (np.pi / 2 / _LEVELS)) ** 2
    i, j = np.meshgrid(marginals, marginals, indexing="ij")
    exact = np.stack([i * (1 - j), (1 - i) * j, (1 - i) * (1 - j), i * j], axis=-1)
    seen = exact[:, :, None] * rng.lognormal(0, 0.1, (_LEVELS, _LEVELS, _SAMPLES, 4))
    votes = rng.multinomial(_VOTES, seen / seen.sum(axis=-1, keepdims=True))
    return votes.astype(np.uint8)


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
