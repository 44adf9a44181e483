"""Conversions between preorder4mlc's `(K, K, n, states)` arrays and ours."""

import numpy as np
from numpy.typing import NDArray

from .._variants import count_labels


def to_square(proba: NDArray[np.floating], n_states: int) -> NDArray[np.float64]:
    """The `(K, K, n, n_states)` array of `(n, pairs, states)`; surplus states join the last."""
    n, n_pairs, _ = proba.shape
    n_labels = count_labels(n_pairs)
    by_pair = proba.swapaxes(0, 1).astype(np.float64)
    by_pair[..., n_states - 1] += by_pair[..., n_states:].sum(axis=-1)
    square = np.zeros((n_labels, n_labels, n, n_states))
    square[np.triu_indices(n_labels, 1)] = by_pair[..., :n_states]
    return square
