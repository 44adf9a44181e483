"""The authors' published times, as a reference for the plot."""

import math
from pathlib import Path

from .._variants import VARIANTS
from ..datasets import load_column
from .study import SOLVERS

# By variant and solver: the number of labels and the seconds of each point.
Published = dict[tuple[str, str], list[tuple[int, float]]]

_COLUMNS = ["solver", "variant", "n_labels", "seconds_per_instance"]


def read_published(path: Path) -> Published:
    """Read the authors' `runtime.csv`."""
    published: Published = {}
    rows = zip(*(load_column(path, name) for name in _COLUMNS), strict=True)
    for row, cells in enumerate(rows, 1):
        curve, point = _read_point(f"{path}: row {row}", cells)
        published.setdefault(curve, []).append(point)
    return published


def _read_point(place: str, cells: tuple[str, ...]) -> tuple[tuple[str, str], tuple[int, float]]:
    fault = ValueError(
        f"{place}: expected highs or glpk, a variant, K and seconds above 0; got {cells}"
    )
    try:
        engine, variant, n_labels, seconds = cells
        point = int(n_labels), float(seconds)
    except ValueError:
        raise fault from None
    variant, solver = variant.upper(), f"preorder4mlc-{engine.lower()}"
    if solver not in SOLVERS or variant not in VARIANTS or not all(0 < x < math.inf for x in point):
        raise fault
    return (variant, solver), point
