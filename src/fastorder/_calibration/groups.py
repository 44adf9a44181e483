"""The training rows as the calibration holds them out: copies merged, and related rows grouped."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .._labels import find_frequencies
from .._learners import Weights
from .near_copies import find_near_copies
from .repeats import find_originals, hash_rows

Numbers = NDArray[np.intp]


@dataclass(frozen=True, eq=False, repr=False)
class TrainingRows:
    """X and Y without exact copies. Given row r is row `places[r]` here.

    The `masses` are the weights with their copies', scaled to a mean of 1. The rows are worth
    `n_effective` independent ones (Kish, 1965). `groups` is as in `Holdout`.
    """

    X: Any
    Y: Any
    places: Numbers
    masses: NDArray[np.float64]
    n_effective: float
    groups: Numbers | None

    @classmethod
    def apart(cls, X: Any, Y: Any, weights: Weights) -> Self:
        """Every row on its own."""
        places = np.arange(Y.shape[0])
        masses = _add_weights(places, weights)
        return cls(X, Y, places, masses, _count_effective(masses), None)

    @classmethod
    def gather(cls, X: Any, Y: Any, weights: Weights, given_groups: Numbers | None) -> Self:
        kept, places = np.unique(find_originals(X, Y), return_inverse=True)
        masses = _add_weights(places, weights)
        if len(kept) < Y.shape[0]:
            X = X[kept]
            Y = Y[kept]
        n_effective = _count_effective(masses)
        groups = find_groups(X)
        if groups is not None:
            # Near copies with equal labels are no more evidence than one of them.
            keys = hash_rows(sparse.csr_array(Y)) + groups.astype(np.uint64)
            n_effective = _count_effective(np.bincount(_number(keys), masses))
        if given_groups is not None:
            groups = _join(places, given_groups, groups)
        return cls(X, Y, places, masses, n_effective, groups)

    @property
    def frequencies(self) -> NDArray[np.float64]:
        return find_frequencies(self.Y, self.masses)


def find_groups(X: Any) -> Numbers | None:
    """The groups of near copies, as `Holdout` takes them."""
    families = find_near_copies(X)
    return None if families is None else _number(families)


def _number(keys: NDArray[Any]) -> Numbers:
    return np.unique(keys, return_inverse=True)[1]


def _add_weights(places: Numbers, weights: Weights) -> NDArray[np.float64]:
    masses = np.bincount(places, None if weights is None else weights / weights.max())
    return np.maximum(masses / masses.mean(), np.finfo(float).tiny)


def _count_effective(masses: NDArray[Any]) -> float:
    return float(masses.sum() ** 2 / (masses @ masses))


def _join(places: Numbers, given: Numbers, found: Numbers | None) -> Numbers | None:
    """The user's groups, joined wherever two of them share a row or near copies."""
    if found is None:
        found = np.arange(places.max() + 1)
    n_found = found.max() + 1
    size = n_found + given.max() + 1
    edges = np.ones(len(given), bool), (found[places], n_found + given)
    _, components = connected_components(sparse.coo_array(edges, (size, size)), directed=False)
    groups = _number(components[found])
    # Chance copies, such as empty texts, can chain most groups into one. The user's then stand.
    if np.bincount(groups).max() > max(np.bincount(given).max(), len(groups) / 2):
        groups = np.empty(len(found), np.intp)
        groups[places] = given
        groups = _number(groups)
    if not groups.any():
        raise ValueError("all rows are in one group, so none can be held out: check groups")
    return None if groups.max() + 1 == len(groups) else groups
