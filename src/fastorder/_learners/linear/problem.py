"""What the solvers of ridge regression share: the targets, and the choice of the penalty."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..._utils.aliases import Floats
from ..base import Holdout

Rows = NDArray[np.intp]

# The penalties to choose from, in units of the centred rows' mean squared length.
_PENALTIES = np.geomspace(1e-3, 1e3, 19)
# A score that misses by more than the labels' whole range is an outlier's, and counts as that.
_MAX_ERROR = 1.0


class Solution(NamedTuple):
    """A column for each label. `scores` are the rows', by fits that lack their groups."""

    coefficients: NDArray[Any]
    intercepts: Floats
    scores: Floats


@dataclass(frozen=True, eq=False, repr=False)
class Problem:
    """The rows' `targets`, and how they are held out. A `penalty` of None is to be chosen."""

    targets: Floats
    weights: Floats
    holdout: Holdout
    penalty: float | None = None

    @cached_property
    def groups(self) -> Rows:
        groups = self.holdout.groups
        return np.arange(len(self.weights)) if groups is None else groups

    @cached_property
    def shares(self) -> Floats:
        return self.weights / self.weights.sum()

    def take(self, rows: Rows) -> Self:
        """These rows, whose numbers rise."""
        if len(rows) == len(self.weights):
            return self
        holdout = take_holdout(self.holdout, rows)
        return replace(
            self, targets=self.targets[rows], weights=self.weights[rows], holdout=holdout
        )

    def mix(self, size: int) -> Self:
        """At most so many random mixtures of the targets, with about the same squared errors."""
        n_labels = self.targets.shape[1]
        if n_labels <= size:
            return self
        mixture = self.holdout.random.normal(size=(n_labels, size)) / np.sqrt(n_labels)
        return replace(self, targets=self.targets @ mixture)

    def find_loss(self, errors: NDArray[Any], rows: Any = slice(None)) -> float:
        return float(self.weights[rows] @ np.minimum(errors**2, _MAX_ERROR**2).sum(axis=1))


def choose_penalty(loss: Callable[[float], float], unit: float) -> float:
    """The penalty of least held-out loss, by walking downhill from the middle of the range."""
    penalties = (_PENALTIES * (unit if unit > 0 else 1)).tolist()
    find = cache(lambda place: loss(penalties[place]))
    place = len(penalties) // 2
    step = 1 if find(place + 1) < find(place) else -1
    while 0 <= place + step < len(penalties) and find(place + step) < find(place):
        place += step
    return float(penalties[place])


def take_holdout(holdout: Holdout, rows: Rows) -> Holdout:
    if holdout.groups is None:
        return holdout
    return replace(holdout, groups=np.unique(holdout.groups[rows], return_inverse=True)[1])


def draw_rows(holdout: Holdout, n_rows: int, size: int) -> Rows:
    """The rows of random groups: at most `size`, unless two groups have more."""
    if n_rows <= size:
        return np.arange(n_rows)
    groups = np.arange(n_rows) if holdout.groups is None else holdout.groups
    sizes = np.bincount(groups)
    order = holdout.random.permutation(len(sizes))
    n_drawn = max(np.count_nonzero(np.cumsum(sizes[order]) <= size), 2)
    return np.flatnonzero(np.isin(groups, order[:n_drawn]))
