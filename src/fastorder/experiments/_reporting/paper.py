"""An experiment's F1 beside that which the method's authors publish."""

from collections.abc import Iterable

import pandas as pd

from ..._variants import VARIANTS
from ...datasets._download import fetch_file, find_home, read_sources

PAPER_SETS = (
    "CHD_49",
    "emotions",
    "enron",
    "GpositivePseAAC",
    "HumanPseAAC",
    "PlantPseAAC",
    "scene",
    "VirusPseAAC",
    "Water-quality",
    "Yeast",
)
_ORDERS = {"preorder": "PreOrder", "partial": "PartialOrder"}
# Our name for each of the authors' methods.
_METHODS = {
    f"{_ORDERS[variant.order]}__{variant.target.capitalize()}__{variant.height}": name
    for name, variant in VARIANTS.items()
} | {name.lower(): name for name in ("BR", "CC", "CLR", "ECC")}

# The mean over the folds, by data set, method, noise level and metric.
Published = dict[tuple[str, str, float, str], float]


def fetch_published(datasets: Iterable[str]) -> Published:
    """The authors' results with random forests, for those data sets that have some."""
    published: Published = {}
    for dataset in datasets:
        name = f"published/{dataset}.csv"
        if name not in read_sources():
            continue
        path = fetch_file(name, find_home(None))
        try:
            table = pd.read_csv(path, index_col="Algorithm", dtype=str).filter(_METHODS, axis=0)
            # A column is such as "f1__0.1", and a cell such as "0.6667±0.0228".
            for column, cells in table.items():
                metric, noise = column.split("__")
                for method, cell in cells.dropna().items():
                    mean, _ = cell.split("±")
                    published[dataset, _METHODS[method], float(noise), metric] = float(mean)
        except ValueError as error:
            raise ValueError(f"{path} is not the authors' table ({error}); delete it") from error
    return published


def format_table(scores: pd.DataFrame, published: Published) -> str:
    """For each noise level, a row for each method and a column for each data set."""
    blocks = ["Mean F1. After a slash stands the published one, for random forests."]
    for noise, rows in scores.groupby("noise", sort=False):
        # With any pair of rates among the levels, all are text.
        level = None if ":" in str(noise) else float(noise)
        columns: dict[str, dict[str, str]] = {}
        means = rows.groupby(["dataset", "method"], sort=False)["f1"].mean()
        for (dataset, method), mean in means.items():
            cell = f"{mean:.3f}"
            if level is not None and (dataset, method, level, "f1") in published:
                cell += f"/{published[dataset, method, level, 'f1']:.3f}"
            columns.setdefault(dataset, {})[method] = cell
        blocks.append(f"Noise {noise}\n{pd.DataFrame(columns).to_string(line_width=100)}")
    return "\n\n".join(blocks)
