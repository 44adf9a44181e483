"""Conversions between preorder4mlc's `(K, K, n, states)` arrays and ours."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._variants import N_STATES, check_pair_limit, count_labels, count_pairs

# The mass that preorder4mlc's `predict_proba` moves to the states of probability 0.
NUDGE = 1e-10


def convert_proba(proba: ArrayLike) -> NDArray[np.float64]:
    """Turn preorder4mlc's `(K, K, n, states)` array into the `(n, pairs, states)` of `solve`.

    Only the cells i < j are read. `PredictBOPOs.predict_proba` can leave a probability up to 1e-10
    below zero; those become 0.

    >>> theirs = np.zeros((2, 2, 1, 4))
    >>> theirs[0, 1, 0] = [0.7, 0.1, 0.1, 0.1]
    >>> convert_proba(theirs)
    array([[[0.7, 0.1, 0.1, 0.1]]])
    """
    pairs = to_pairs(check_square(proba))
    pairs[(pairs < 0) & (pairs >= -NUDGE)] = 0
    return pairs


def check_square(proba: ArrayLike) -> NDArray[np.floating]:
    square = np.asarray(proba)
    if (
        square.ndim != 4
        or not square.shape[0] == square.shape[1] > 0
        or square.shape[3] not in N_STATES.values()
        or square.dtype.kind not in "biuf"
    ):
        raise ValueError(
            "expected a numeric array of shape (K, K, n, 4 or 3), as PredictBOPOs.predict_proba "
            f"returns; got {type(proba).__name__} of shape {square.shape} and type {square.dtype}"
        )
    return square


def to_pairs(square: NDArray[np.floating]) -> NDArray[np.float64]:
    """A new `(n, pairs, states)` array of the cells i < j."""
    n_labels, _, n, n_states = square.shape
    check_pair_limit(n_labels)
    pairs = np.empty((n, count_pairs(n_labels), n_states))
    return np.concatenate(
        [square[i, i + 1 :].swapaxes(0, 1) for i in range(n_labels)], axis=1, out=pairs
    )


def to_square(proba: NDArray[np.floating], n_states: int) -> NDArray[np.float64]:
    """The `(K, K, n, n_states)` array of `(n, pairs, states)`; surplus states join the last."""
    n, n_pairs, _ = proba.shape
    n_labels = count_labels(n_pairs)
    by_pair = proba.swapaxes(0, 1).astype(np.float64)
    by_pair[..., n_states - 1] += by_pair[..., n_states:].sum(axis=-1)
    square = np.zeros((n_labels, n_labels, n, n_states))
    square[np.triu_indices(n_labels, 1)] = by_pair[..., :n_states]
    return square
