"""Checks on the arrays that kernels follow without looking."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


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
