"""Write the CSV files of docs/reproduction.md, and print its table.

python benchmarks/reproduction_tables.py EXPERIMENT_FOLDER...
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from fastorder._variants import VARIANTS
from fastorder.experiments._reporting.paper import fetch_published
from fastorder.experiments._reporting.ranks import rank_methods
from fastorder.experiments._running.folder import Folder
from fastorder.experiments._running.scores import score
from fastorder.metrics import f_score

DOCS = Path(__file__).parent.parent / "docs"
METRICS = ("f1", "hamming_accuracy")
ABSTENTION = ("aabs", "hamming_accuracy_pa")
KEYS = ["learner", "dataset", "noise", "method"]


def read_means(folder):
    """One row per data set, noise level and method. Unmarked columns are the paper's rule."""
    missing = folder.missing(folder.scope)
    if missing:
        sys.exit(f"{folder.path} lacks {len(missing)} tasks: its evaluate command resumes it")
    consistent = score(folder, "consistent", METRICS)
    for cell, paper in score(folder, "paper", (*METRICS, *ABSTENTION)).items():
        if np.any(paper.pop("unproven", 0)):
            sys.exit(f"{folder.path} has orders that are not proven optimal, in {cell}")
        yield {
            "learner": folder.settings.learner,
            **cell._asdict(),
            **{name: paper[name].mean() for name in (*METRICS, *ABSTENTION) if name in paper},
            **{f"{metric}_consistent": consistent[cell][metric].mean() for metric in METRICS},
            **(every_label(folder, cell) if cell.method in VARIANTS else {}),
        }


def every_label(folder, cell):
    """The paper's rule predicts every label where the order says nothing."""
    folds = []
    for run in folder.settings.runs():
        task = folder.settings.task(cell.dataset, cell.noise, *run, cell.method)
        arrays = folder.read(task, cell.method, "paper")
        truth, Y = arrays["truth"], arrays["paper"]
        folds.append([Y.all(axis=1).mean(), f_score(truth, np.ones_like(truth))])
    return dict(zip(("rows_all_ones", "f1_of_all_ones"), np.mean(folds, axis=0), strict=True))


def read_published(datasets):
    rows = [(*key, mean) for key, mean in fetch_published(datasets).items()]
    table = pd.DataFrame(rows, columns=["dataset", "method", "noise", "metric", "mean"])
    table = table.pivot(index=KEYS[1:], columns="metric", values="mean")
    return table[list(METRICS)].add_suffix("_published").reset_index().assign(learner="forest")


def rank(means):
    """For each noise level, over the data sets on which the forests ran every method."""
    for noise, rows in means.query("learner == 'forest'").groupby("noise"):
        for metric in (*METRICS, *(f"{metric}_consistent" for metric in METRICS)):
            table = rows.pivot(index="dataset", columns="method", values=metric).dropna()
            ranking = rank_methods(table.to_numpy())
            yield {
                "noise": noise,
                "metric": metric,
                "datasets": ranking.n_datasets,
                "friedman_p": f"{ranking.p_value:.2g}",
                "critical_difference": ranking.critical_difference,
                **dict(zip(table.columns, ranking.ranks, strict=True)),
            }


def print_table(means):
    forest = means.query("learner == 'forest'").set_index(["dataset", "method", "noise"])
    columns = [(method, noise) for noise in (0, 0.3) for method in ("PR-H", "PA-H", "BR")]
    print("| Data set |", *(f"{method}, noise {noise} |" for method, noise in columns))
    print("|---" * (len(columns) + 1) + "|")
    for dataset in sorted(forest.index.unique("dataset"), key=str.lower):
        found = forest[["f1", "f1_published"]].reindex([(dataset, *key) for key in columns])
        cells = ("/".join(f"{f1:.3f}" for f1 in row.dropna()) for _, row in found.iterrows())
        print(f"| {dataset} |", *(f"{cell} |" for cell in cells))


def main(*folders):
    means = pd.DataFrame(row for path in folders for row in read_means(Folder.open(path)))
    means = means.merge(read_published(set(means["dataset"])), "left", KEYS, validate="one_to_one")
    means = means[[*KEYS, *sorted(set(means) - set(KEYS))]].sort_values(KEYS)
    means.round(4).to_csv(DOCS / "reproduction-scores.csv", index=False)
    pd.DataFrame(rank(means)).round(2).to_csv(DOCS / "reproduction-ranks.csv", index=False)
    print_table(means)


if __name__ == "__main__":
    main(*sys.argv[1:])
