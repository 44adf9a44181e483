"""Noise levels: how often a training label is flipped."""

from collections.abc import Iterable
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

# One rate for every label, or the rate for a 0 and the rate for a 1.
Level: TypeAlias = float | tuple[float, float]


def check_levels(levels: Any) -> tuple[Level, ...]:
    """The distinct levels in rising order, each in one spelling."""
    listed = levels if isinstance(levels, Iterable) and not isinstance(levels, str) else [levels]
    return tuple(sorted({_check_level(level) for level in listed}, key=flip_rates))


def flip_rates(level: Level) -> tuple[float, float]:
    """The rate for a 0, and the rate for a 1."""
    return level if isinstance(level, tuple) else (level, level)


def spell_level(level: Level, style: str = "", separator: str = ":") -> str:
    rates = level if isinstance(level, tuple) else (level,)
    return separator.join(format(rate, style) for rate in rates)


def _check_level(level: Any) -> Level:
    rates = list(level) if isinstance(level, tuple | list | np.ndarray) else [level, level]
    if len(rates) != 2 or not all(_is_probability(rate) for rate in rates):
        raise ValueError(
            "noise is a probability, from 0 to 1, or a pair of them: one for flipping a 0 and "
            f"one for flipping a 1; got {level!r}"
        )
    of_zero, of_one = (abs(float(rate)) for rate in rates)
    return of_zero if of_zero == of_one else (of_zero, of_one)


def _is_probability(rate: Any) -> bool:
    return isinstance(rate, Real) and not isinstance(rate, bool) and 0 <= float(rate) <= 1
