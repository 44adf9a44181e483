"""Checks on the arrays that kernels follow without looking."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

_LARGEST = float(np.finfo(np.float64).max)


def require(condition: Any, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def check_layout(name: str, array: NDArray[Any], dtype: DTypeLike, ndim: int) -> None:
    require(
        array.dtype == dtype and array.ndim == ndim and array.flags.c_contiguous,
        f"{name} must be a contiguous {ndim}-dimensional array of {np.dtype(dtype)}",
    )


def check_starts(name: str, starts: NDArray[np.int64], total: int) -> None:
    """`starts` must cut an array of `total` items into consecutive runs."""
    require(
        len(starts) and starts[0] == 0 and starts[-1] == total and all(starts[:-1] <= starts[1:]),
        f"{name} must rise from 0 to {total}",
    )


def check_range(name: str, array: NDArray[Any], low: float, high: float) -> None:
    require(
        array.size == 0 or low <= array.min() <= array.max() <= high,
        f"{name} must lie between {low} and {high}",
    )


def check_vector(
    name: str, vector: NDArray[Any], size: int, low: float = -_LARGEST, high: float = _LARGEST
) -> None:
    check_layout(name, vector, np.float64, 1)
    require(len(vector) == size, f"{name} must have {size} values")
    check_range(name, vector, low, high)


def read_weights(weights: Any, name: str, *shapes: tuple[int, ...]) -> NDArray[np.float64]:
    """A user's weights in one of these shapes. Along the last axis, at least one is positive."""
    try:
        array = np.ma.filled(np.ma.asarray(weights).astype(np.float64), np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be numbers ({error})") from error
    wanted = " or ".join(map(str, shapes))
    require(array.shape in shapes, f"{name} must have shape {wanted}; got {array.shape}")
    is_valid = (array >= 0) & (array < np.inf)
    if not is_valid.all():
        place = np.argwhere(~is_valid)[0]
        raise ValueError(
            f"{name}{place.tolist()} is {array[tuple(place)]}, but must be finite and not negative"
        )
    require(array.any(axis=-1).all(), f"{name} is all zero: at least one must be positive")
    return array
