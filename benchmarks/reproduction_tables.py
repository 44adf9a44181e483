"""Print the tables of docs/reproduction.md.

python benchmarks/reproduction_tables.py PUBLISHED_ACCURACY_CSV FOREST_DIR [OTHER_DIR...]
"""

import csv
import sys
from itertools import product

import numpy as np

from fastorder.experiments._folder import Folder
from fastorder.experiments._ranks import rank_methods
from fastorder.experiments._scores import Cell, score
from fastorder.metrics import f_score

METRICS = ("f1", "hamming_accuracy")
ABSTENTION = ("aabs", "hamming_accuracy_pa")
RULES = ("paper", "consistent")


def print_table(title, methods, columns, style=".3f"):
    """`columns` maps a heading to a function from a method to its two numbers, or Nones."""
    print(f"### {title}\n\n| Method | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for method in methods:
        cells = (
            " / ".join("-" if value is None else f"{value:{style}}" for value in column(method))
            for column in columns.values()
        )
        print(f"| {method} | {' | '.join(cells)} |")
    print()


def read_means(folder):
    if missing := folder.missing():
        sys.exit(f"{folder.path} lacks {len(missing)} tasks: its evaluate command resumes it")
    return {
        (rule, metric, cell): folds.mean()
        for rule in RULES
        for cell, values in score(folder, rule, (*METRICS, *ABSTENTION)).items()
        for metric, folds in values.items()
    }


def print_ranks(folder, means):
    methods = folder.settings.methods
    columns = {}
    for noise, rule in product(folder.settings.noise, RULES):
        cells = [[Cell(name, method, noise) for method in methods] for name in folder.datasets]
        rankings = [
            rank_methods(np.array([[means[rule, metric, cell] for cell in row] for row in cells]))
            for metric in METRICS
        ]
        ranks = {method: [r.ranks[i] for r in rankings] for i, method in enumerate(methods)}
        ranks["Friedman p"] = [ranking.p_value for ranking in rankings]
        ranks["Critical difference"] = [ranking.critical_difference for ranking in rankings]
        columns[f"Noise {noise:g}, {rule}"] = ranks.get
    print_table("Average rank, by F1 / by Hamming accuracy", ranks, columns, ".3g")


def print_every_label(folder):
    """The paper's rule predicts every label where the order says nothing."""
    settings, columns = folder.settings, {}
    for name in folder.datasets:
        folds = []
        for fold in range(settings.folds):
            truth, Y = folder.read(settings.task(name, 0.0, 0, fold, "PR-H"), "truth", "PR-H.paper")
            folds.append([Y.all(axis=1).mean(), f_score(truth, np.ones_like(truth))])
        columns[name.removesuffix("PseAAC")] = {"PR-H": np.mean(folds, axis=0)}.get
    title = "Share of rows given every label / F1 of always giving every label, noise 0"
    print_table(title, ["PR-H"], columns)


def main(published_path, forest_path, *other_paths):
    with open(published_path, encoding="utf-8") as stream:
        published = {
            ("published", metric, Cell(dataset, method, float(noise))): float(mean)
            for dataset, method, noise, metric, mean, _ in list(csv.reader(stream))[1:]
        }

    def column(dataset, noise, *sources):
        return lambda method: [means.get((*s, Cell(dataset, method, noise))) for s in sources]

    forest = Folder.open(forest_path)
    means = published | read_means(forest)
    views = {
        "F1, ours / published": [("paper", "f1"), ("published", "f1")],
        "Hamming accuracy, ours / published": [(s, METRICS[1]) for s in ("paper", "published")],
        "Consistent rule, F1 / Hamming accuracy": [("consistent", metric) for metric in METRICS],
        "Share abstained / Hamming accuracy on the rest": [("paper", name) for name in ABSTENTION],
    }
    for (title, sources), noise in product(views.items(), forest.settings.noise):
        columns = {
            name.removesuffix("PseAAC"): column(name, noise, *sources) for name in forest.datasets
        }
        methods = ("PR-H", "PA-H") if sources[0][1] in ABSTENTION else forest.settings.methods
        print_table(f"{title}, noise {noise:g}", methods, columns)

    print_every_label(forest)
    print_ranks(forest, means)

    not_yet_shown = {cell.dataset for *_, cell in published} - set(forest.datasets)
    for folder in map(Folder.open, other_paths):
        means = published | read_means(folder)
        for dataset in folder.datasets:
            sources = ("published", *RULES) if dataset in not_yet_shown else RULES
            columns = {
                f"Noise {noise:g}, {source}": column(dataset, noise, *product([source], METRICS))
                for noise, source in product(folder.settings.noise, sources)
            }
            title = f"{dataset}, {folder.settings.learner}, F1 / Hamming accuracy"
            print_table(title, folder.settings.methods, columns)


if __name__ == "__main__":
    main(*sys.argv[1:])
