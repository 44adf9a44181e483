"""Rankings as users give them, and as the package holds them.

Users give ranks: smaller is better, equal values are tied and NaN is not ranked. The package holds
levels: int16 numbers from 1 without gaps, and 0 for a label that is not ranked.
"""

from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._missing import missing_as_nan
from ._variants import check_pair_limit, count_labels, count_pairs

Levels = NDArray[np.int16]

OVER, UNDER, INCOMPARABLE, TIED = range(4)
_MEANING = "one number for each label: smaller is better, and NaN is not ranked"


def read_ranks(ranks: Any, name: str, shapes: dict[int, str]) -> Levels:
    """The levels of a user's array, which may have one of the `shapes`, by their number of axes."""
    if hasattr(ranks, "to_ranks"):
        ranks = ranks.to_ranks()
    if hasattr(ranks, "toarray"):
        raise ValueError(f"{name} must be dense, with {_MEANING}; got a sparse matrix")
    try:
        array = missing_as_nan(ranks)
    except ValueError as error:
        raise ValueError(f"{name} must have rows of one length, with {_MEANING}") from error
    if array.ndim not in shapes or array.shape[-1] == 0:
        raise ValueError(
            f"{name} must have shape {' or '.join(shapes.values())}, with {_MEANING}; "
            f"got {array.shape}"
        )
    if array.dtype.kind == "b":
        raise ValueError(f"{name} is boolean, but must hold {_MEANING}")
    if array.dtype.kind not in "iuf":
        _check_numbers(np.asarray(ranks, object) if array.dtype.kind in "US" else array, name)
    check_pair_limit(array.shape[-1], "a ranking cannot be longer")
    return to_levels(array)


def to_levels(ranks: NDArray[Any]) -> Levels:
    """Number the distinct values along the last axis."""
    places = np.argsort(ranks, axis=-1)
    rising = np.take_along_axis(ranks, places, axis=-1)
    steps = np.ones(ranks.shape, np.int16)
    steps[..., 1:] = rising[..., 1:] != rising[..., :-1]
    levels = np.empty(ranks.shape, np.int16)
    np.put_along_axis(levels, places, steps.cumsum(axis=-1) * (rising == rising), axis=-1)
    return levels


def to_states(levels: Levels) -> NDArray[np.uint8]:
    """The pairs' states, `(n, pairs)`. A label that is not ranked is incomparable with all."""
    states = np.full((len(levels), count_pairs(levels.shape[1])), INCOMPARABLE, np.uint8)
    for label, pairs in slice_pairs(levels.shape[1]):
        own, later = levels[:, label, None], levels[:, label + 1 :]
        known = np.where(own == later, TIED, own > later)
        np.copyto(states[:, pairs], known, "unsafe", where=(own > 0) & (later > 0))
    return states


def from_states(states: NDArray[np.uint8]) -> Levels:
    """The levels of orders in which no pair is incomparable."""
    n_ahead = np.zeros((len(states), count_labels(states.shape[1])), np.int16)
    for label, pairs in slice_pairs(n_ahead.shape[1]):
        n_ahead[:, label] += (states[:, pairs] == UNDER).sum(axis=1, dtype=np.int16)
        n_ahead[:, label + 1 :] += states[:, pairs] == OVER
    return to_levels(n_ahead)


def slice_pairs(n_labels: int) -> Iterator[tuple[int, slice]]:
    """Each label but the last, with the positions of its pairs with the later labels."""
    start = 0
    for label in range(n_labels - 1):
        yield label, slice(start, start := start + n_labels - 1 - label)


def check_same_names(names: Any, table: Any, name: str) -> None:
    """Labels are matched by position, so the same names in another order are a mistake."""
    own, wanted = list(getattr(table, "columns", [])), [] if names is None else list(names)
    if own != wanted and set(own) == set(wanted):
        raise ValueError(f"{name} has the columns {own}, but their order must be {wanted}")


def _check_numbers(cells: NDArray[Any], name: str) -> None:
    for place, cell in np.ndenumerate(cells):
        if not isinstance(cell, Real) or isinstance(cell, np.timedelta64):
            raise ValueError(f"{name}{list(place)} is {cell!r}, but must be {_MEANING}")
