"""The authors' published times, as a reference for the plot."""

import math
from pathlib import Path

from .._variants import VARIANTS
from ..datasets import load_features

# By variant and solver: the number of labels and the seconds of each point.
Published = dict[tuple[str, str], list[tuple[int, float]]]

_COLUMNS = ["solver", "variant", "n_labels", "seconds_per_instance"]
_WORDS = {"solver": ["highs", "glpk"], "variant": list(VARIANTS)}


def read_published(path: Path) -> Published:
    """Read the authors' `runtime.csv`."""
    published: Published = {}
    rows = load_features(path, _COLUMNS, _WORDS)
    for row, (engine, variant, n_labels, seconds) in enumerate(rows.tolist()):
        if math.isnan(engine + variant) or not (n_labels % 1 == 0 < n_labels and seconds > 0):
            raise ValueError(
                f"{path}, row {row + 1}: expected highs or glpk, a variant, a number of labels, "
                "and seconds above 0"
            )
        curve = _WORDS["variant"][int(variant)], f"preorder4mlc-{_WORDS['solver'][int(engine)]}"
        published.setdefault(curve, []).append((int(n_labels), seconds))
    return published
