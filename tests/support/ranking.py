"""Rankings for tests, and their scores straight from the definitions."""

from functools import cache
from itertools import product

import numpy as np


@cache
def all_rankings(n_labels, ties=True):
    """Each ranking once, as ranks from 1 without gaps."""
    rows = product(range(1, n_labels + 1), repeat=n_labels)
    return np.array(
        [row for row in rows if len(set(row)) == max(row) and (ties or max(row) == n_labels)]
    )


def score_matrix(ranks):
    """Emond and Mason's a(i, j). It is 0 on the diagonal, for a NaN, and for two infinities."""
    first, second = np.asarray(ranks, float)[..., :, None], np.asarray(ranks, float)[..., None, :]
    is_known = ~np.eye(first.shape[-2], dtype=bool) & ((first < np.inf) | (second < np.inf))
    return (1.0 * (first <= second) - (first > second)) * is_known


def expect_matrices(proba, n_labels):
    """Each row's expected a(i, j)."""
    ahead, behind, _, tied = np.moveaxis(proba, 2, 0)
    first, second = np.triu_indices(n_labels, 1)
    matrices = np.zeros((len(proba), n_labels, n_labels))
    matrices[:, first, second] = ahead + tied - behind
    matrices[:, second, first] = behind + tied - ahead
    return matrices


def agreement(ranks, mean_matrix):
    """The mean tau_x of rankings with those whose mean a(i, j) is given."""
    n_labels = mean_matrix.shape[-1]
    return (score_matrix(ranks) * mean_matrix).sum(axis=(-1, -2)) / (n_labels * (n_labels - 1))


def delete(ranks, share, seed=0, mark=np.nan):
    return np.where(np.random.default_rng(seed).random(np.shape(ranks)) < share, mark, ranks)


def make_rankings(n_labels=4, n=80, seed=0, noise=0.5):
    """Features, and ranks with ties that depend on them."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, 3))
    costs = X @ random.normal(size=(3, n_labels)) + noise * random.normal(size=(n, n_labels))
    return X, np.round(costs)
