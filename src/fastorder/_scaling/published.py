"""The authors' published times, as a reference for the plot."""

from pathlib import Path

import pandas as pd

from .._variants import VARIANTS, Variant
from ..datasets import load_column, load_features
from ..datasets._download import fetch_file, find_home

# By variant and solver: the number of labels and the seconds of each point.
Published = dict[tuple[str, str], list[tuple[int, float]]]


def fetch_published() -> Published:
    """The authors' mean times for preorders on enron, from their repository."""
    path = fetch_file("published/runtime_scaling_data.csv", find_home(None))
    published: Published = {}
    try:
        table = pd.read_csv(path, usecols=["solver", "L", "metric", "height", "mean_solve_s"])
    except ValueError as error:
        raise ValueError(f"{path} is not the authors' table ({error}); delete it") from error
    for row in table.itertuples():
        variant = Variant("preorder", row.metric.lower(), 2 if row.height == "h2" else None)
        curve = variant.name, f"preorder4mlc-{row.solver}"
        published.setdefault(curve, []).append((row.L, row.mean_solve_s))
    return published


def read_published(path: Path) -> Published:
    """Read a table with the columns solver, variant, n_labels and seconds_per_instance."""
    published: Published = {}
    engines = map(str.lower, load_column(path, "solver"))
    variants = map(str.upper, load_column(path, "variant"))
    numbers = load_features(path, ["n_labels", "seconds_per_instance"]).tolist()
    for row, (engine, variant, (n_labels, seconds)) in enumerate(
        zip(engines, variants, numbers, strict=True)
    ):
        if not (engine or variant):
            continue  # an empty row, as spreadsheets leave them
        is_known = engine in ("highs", "glpk") and variant in VARIANTS
        if not (is_known and n_labels > 0 and n_labels % 1 == 0 and seconds > 0):
            raise ValueError(
                f"{path}, row {row + 1}: expected highs or glpk, a variant, a number of labels, "
                "and seconds above 0"
            )
        curve = variant, f"preorder4mlc-{engine}"
        published.setdefault(curve, []).append((int(n_labels), seconds))
    return published
