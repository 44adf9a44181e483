"""Noise levels: how often a training label is flipped or hidden."""

from collections.abc import Iterable
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..._labels import UNKNOWN

# One rate of flips for every label; or the rate for a 0, the rate for a 1 and, unless it is 0, the
# share of cells that are hidden.
Level: TypeAlias = float | tuple[float, ...]


def check_levels(levels: Any) -> tuple[Level, ...]:
    """The distinct levels in rising order, each in one spelling."""
    listed = levels if isinstance(levels, Iterable) and not isinstance(levels, str) else [levels]
    return tuple(sorted({_check_level(level) for level in listed}, key=list_rates))


def list_rates(level: Level) -> tuple[float, ...]:
    """The rate of flips for a 0, that for a 1, and the share of hidden cells."""
    return (*level, 0.0)[:3] if isinstance(level, tuple) else (level, level, 0.0)


def spell_level(level: Level, style: str = "", separator: str = ":") -> str:
    rates = level if isinstance(level, tuple) else (level,)
    return separator.join(format(rate, style) for rate in rates)


def add_noise(Y: NDArray[np.int8], level: Level, seed: list[int]) -> NDArray[np.int8]:
    """`Y` with each cell flipped or hidden independently. A higher rate hits a superset."""
    of_zero, of_one, hidden = list_rates(level)
    # The last word keeps these streams apart from the one that shuffles the folds.
    draws = np.random.RandomState([*seed, 1]).random_sample(Y.shape)
    noisy = Y ^ (draws < np.take([of_zero, of_one, 0], Y))
    if hidden:
        draws = np.random.RandomState([*seed, 2]).random_sample(Y.shape)
        noisy[draws < hidden] = UNKNOWN
    return noisy


def _check_level(level: Any) -> Level:
    rates = list(level) if isinstance(level, tuple | list | np.ndarray) else [level, level]
    if len(rates) not in (2, 3) or not all(_is_probability(rate) for rate in rates):
        raise ValueError(
            "noise is a probability, from 0 to 1, or two or three of them: for flipping a 0, for "
            f"flipping a 1, and for hiding a cell; got {level!r}"
        )
    of_zero, of_one, hidden = list_rates(tuple(abs(float(rate)) for rate in rates))
    if hidden == 1:
        raise ValueError(f"the noise {level!r} hides every label, which leaves nothing to learn")
    if hidden:
        return of_zero, of_one, hidden
    return of_zero if of_zero == of_one else (of_zero, of_one)


def _is_probability(rate: Any) -> bool:
    return isinstance(rate, Real) and not isinstance(rate, bool) and 0 <= float(rate) <= 1
