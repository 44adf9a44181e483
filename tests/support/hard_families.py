"""Seeded scores with heavy conflicts, as `(n, pairs, states)` arrays for `solve_scores`."""

import numpy as np


def _shape(n, n_labels):
    return n, n_labels * (n_labels - 1) // 2


def uniform(rng, n, n_labels):
    return rng.dirichlet(np.ones(4), _shape(n, n_labels))


def partial(rng, n, n_labels):
    return rng.dirichlet(np.ones(3), _shape(n, n_labels))


def noisy(rng, n, n_labels):
    """Pair models that each err on their own about their two labels' odds."""
    odds = rng.normal(-1, 1, (n, n_labels))[:, np.triu_indices(n_labels, 1)]
    p, q = np.moveaxis(1 / (1 + np.exp(-odds - rng.normal(0, 1.2, odds.shape))), 1, 0)
    return np.dstack([p * (1 - q), (1 - p) * q, (1 - p) * (1 - q), p * q])


def votes(rng, n, n_labels):
    """Three votes on each pair, so the scores lie on a grid up to float32's rounding."""
    return (rng.multinomial(3, noisy(rng, n, n_labels)) / 3).astype(np.float32).astype(float)


def graph(rng, n, n_labels):
    """An arc scores 1 if it is an edge of a random graph, and -1 otherwise."""
    forward, backward = rng.choice([-1.0, 1], (2, *_shape(n, n_labels)), p=[0.65, 0.35])
    return np.dstack([forward, backward, 0 * forward, forward + backward])


def partition(rng, n, n_labels):
    scores = np.full((*_shape(n, n_labels), 4), -np.inf)
    scores[..., 2], scores[..., 3] = 0, rng.integers(-5, 6, _shape(n, n_labels))
    return scores


def linear(rng, n, n_labels):
    scores = np.full((*_shape(n, n_labels), 3), -np.inf)
    scores[..., :2] = rng.integers(0, 100, (*_shape(n, n_labels), 2))
    return scores


def weak(rng, n, n_labels):
    return uniform(rng, n, n_labels) - [0, 0, np.inf, 0]


def agreeing_votes(n_voters, n_ranked, n_items, seed=0):
    """`(voters, K)` ranks: each voter ranks a few items, all by one hidden, shuffled order."""
    rng = np.random.default_rng(seed)
    is_ranked = rng.permuted(np.tile(np.arange(n_items) < n_ranked, (n_voters, 1)), axis=1)
    return np.where(is_ranked, rng.permutation(n_items), np.nan)


FAMILIES = {f.__name__: f for f in (uniform, partial, noisy, votes, graph, partition, linear, weak)}


def generate(family, n, n_labels, seed=0):
    return FAMILIES[family](np.random.default_rng(seed), n, n_labels)
