"""Rankings as users give them, and as the package holds them.

Users give ranks: smaller is better, equal values are tied and NaN is not ranked. Infinity is behind
all other ranks, but two infinities say nothing about each other.

The package holds levels: int16 numbers from 1 without gaps, 0 for NaN, and `LAST` for infinity.
"""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._ext.orders.decode import count_ahead, encode_levels
from ._missing import missing_as_nan
from ._utils.threads import cut
from ._utils.warn import warn_caller
from ._variants import check_pair_limit, count_labels, count_pairs

Levels = NDArray[np.int16]

OVER, UNDER, INCOMPARABLE, TIED = range(4)
LAST = np.iinfo(np.int16).max
# A code for "not ranked" is pointed out if it fits this share of the rankings.
_MOST_RANKINGS = 0.9
# About this many ranks are sorted at a time, so that they stay in the cache.
_BLOCK_RANKS = 2**16
_MEANING = "one number for each label: smaller is better, and NaN is not ranked"


def read_ranks(ranks: Any, name: str, shapes: dict[int, str]) -> Levels:
    """The levels of a user's array, which may have one of the `shapes`, by their number of axes."""
    return to_levels(_read_numbers(ranks, name, shapes))


def read_votes(ranks: Any, name: str, shapes: dict[int, str]) -> Levels:
    """As `read_ranks`, for ranks that people gave, whose gaps may be written as a number."""
    array = _read_numbers(ranks, name, shapes)
    code = _find_gap_code(array.reshape(-1, array.shape[-1]))
    if code is not None:
        warn_caller(
            f'{code:g} counts as the {"best" if code < 1 else "worst"} rank, but may mean "not '
            f'ranked", as the other ranks count from 1. If so, leave those cells empty (NaN)'
        )
    return to_levels(array)


def _find_gap_code(ranks: NDArray[Any]) -> float | None:
    """The only value outside of 1 to K, if the rankings count from 1 without it."""
    if ranks.dtype == object or ranks.shape[1] == 1:
        return None
    is_outside = np.isfinite(ranks) & ((ranks < 1) | (ranks > ranks.shape[1]))
    outside = ranks[is_outside]
    if not len(outside) or (outside != outside[0]).any():
        return None
    is_given = np.isfinite(ranks) & ~is_outside
    n_given = is_given.sum(axis=1)
    worst = ranks.max(axis=1, where=is_given, initial=0)
    counts_from_one = (ranks == 1).any(axis=1) & (worst <= n_given)
    if not n_given.any() or counts_from_one[n_given > 0].mean() < _MOST_RANKINGS:
        return None
    # If ranks start at 0, each whole ranking has a 0, and few tie at 0 but nowhere else.
    lacks_zero = n_given == ranks.shape[1]
    ties_only_zeros = (is_outside.sum(axis=1) > 1) & (worst == n_given)
    if outside[0] == 0 and not lacks_zero.any() and ties_only_zeros.mean() <= 0.5:
        return None
    return float(outside[0])


def _read_numbers(ranks: Any, name: str, shapes: dict[int, str]) -> NDArray[Any]:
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
    return array


def to_levels(ranks: NDArray[Any]) -> Levels:
    """Number the distinct values along the last axis."""
    table = ranks.reshape(-1, ranks.shape[-1])
    levels = np.empty(table.shape, np.int16)
    for rows in cut(len(table), _BLOCK_RANKS // table.shape[1]):
        places = np.argsort(table[rows], axis=1)
        rising = np.take_along_axis(table[rows], places, axis=1)
        steps = np.ones(rising.shape, np.int16)
        steps[:, 1:] = rising[:, 1:] != rising[:, :-1]
        numbers = steps.cumsum(axis=1, dtype=np.int16)
        numbers[rising == np.inf] = LAST
        numbers[rising != rising] = 0
        np.put_along_axis(levels[rows], places, numbers, axis=1)
    return levels.reshape(ranks.shape)


def find_compared(levels: Levels) -> NDArray[np.bool_]:
    """The labels that their ranking compares with some other."""
    is_ranked = levels > 0
    has_pair = (is_ranked.sum(axis=-1) > 1) & (is_ranked & (levels != LAST)).any(axis=-1)
    return is_ranked & has_pair[..., None]


def to_states(levels: Levels) -> NDArray[np.uint8]:
    """The pairs' states, `(n, pairs)`. A label that is not ranked is incomparable with all.

    Those that are `LAST` are tied.
    """
    states = np.empty((len(levels), count_pairs(levels.shape[1])), np.uint8)
    encode_levels(np.ascontiguousarray(levels), states)
    return states


def from_states(states: NDArray[np.uint8]) -> Levels:
    """The levels of orders in which no pair is incomparable."""
    n_ahead = np.zeros((len(states), count_labels(states.shape[1])), np.int16)
    count_ahead(np.ascontiguousarray(states, np.uint8), n_ahead)
    return to_levels(n_ahead)


def check_same_names(names: Any, table: Any, name: str) -> None:
    """Labels are matched by position, so the same names in another order are a mistake."""
    given = list(getattr(table, "columns", []))
    wanted = [] if names is None else list(names)
    if given != wanted and set(given) == set(wanted):
        raise ValueError(f"{name} has the columns {given}, but their order must be {wanted}")


def _check_numbers(cells: NDArray[Any], name: str) -> None:
    for place, cell in np.ndenumerate(cells):
        if not isinstance(cell, Real) or isinstance(cell, np.timedelta64):
            raise ValueError(f"{name}{list(place)} is {cell!r}, but must be {_MEANING}")
