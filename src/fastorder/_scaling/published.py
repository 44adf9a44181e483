"""The authors' published times, as a reference for the plot."""

import math
from pathlib import Path

from .._variants import VARIANTS
from ..datasets._csv import read_rows
from .study import SOLVERS

# By variant and solver: the number of labels and the seconds of each point.
Published = dict[tuple[str, str], list[tuple[int, float]]]

_COLUMNS = ["solver", "variant", "n_labels", "seconds_per_instance"]


def read_published(path: Path) -> Published:
    """Read the authors' `runtime.csv`."""
    published: Published = {}
    try:
        rows = read_rows(path.read_bytes())
        if len(rows) < 2 or [name.lower() for name in rows[0][1]] != _COLUMNS:
            raise ValueError(f"it needs the header {','.join(_COLUMNS)} and rows below it")
        for line, cells in rows[1:]:
            curve, point = _read_point(line, cells)
            published.setdefault(curve, []).append(point)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
    return published


def _read_point(line: int, cells: list[str]) -> tuple[tuple[str, str], tuple[int, float]]:
    fault = ValueError(
        f"line {line}: expected highs or glpk, a variant, K and seconds above 0; got {cells}"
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
