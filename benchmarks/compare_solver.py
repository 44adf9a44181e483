"""Time the search beside another installation of fastorder, such as an earlier release.

    python benchmarks/compare_solver.py OTHER/.venv/bin/python corpora

Each side runs in its own process, on one thread, through the public API. The two take turns on
each case, so a machine whose speed drifts treats them alike. Both must reach the known optima.
"""

import argparse
import csv
import functools
import itertools
import json
import os
import subprocess
import sys
import time
import warnings
from contextlib import ExitStack
from pathlib import Path

import numpy as np

import fastorder

SHARED = Path(os.environ.get("FASTORDER_SHARED", Path(__file__).parents[2] / "shared"))
CLEAN = ("yeast-forest", "enron-forest")
CORPORA = (
    *CLEAN,
    *("yeast-forest-noise30", "enron-forest-noise30", "enron-lightgbm", "bibtex-joint"),
    *("cal500-forest", "cal500-joint", "corel5k-joint", "delicious-joint"),
)
VARIANTS = {
    f"{short}-{target[0].upper()}{'-2' if height else ''}": {
        "order": order,
        "target": target,
        "height": height,
    }
    for (short, order), target, height in itertools.product(
        [("PR", "preorder"), ("PA", "partial")], ["hamming", "subset"], [None, 2]
    )
}


@functools.lru_cache(2)
def read(file, name):
    with np.load(SHARED / file) as stored:
        return stored[name]


def serve():
    """Answer each line of standard input with the CPU seconds and results of one call."""
    warnings.simplefilter("ignore", fastorder.TimeLimitWarning)
    for line in sys.stdin:
        function, file, name, options = json.loads(line)
        values = read(file, name)
        start = time.process_time()
        orders = getattr(fastorder, function)(values, n_jobs=1, **options)
        seconds = time.process_time() - start
        results = [getattr(orders, field).tolist() for field in ("objective", "bound", "optimal")]
        print(json.dumps([seconds, *results]), flush=True)


def ask(side, *call):
    print(json.dumps(call), file=side.stdin, flush=True)
    return map(np.array, json.loads(side.stdout.readline()))


def compare_corpora(sides, rounds):
    print("Microseconds for an instance, and how many times faster that is:", *VARIANTS, "all")
    ratios = {}
    for corpus in CORPORA:
        file = f"corpora/{corpus}.npz"
        least = np.full((len(VARIANTS), 2), np.inf)
        for _, (row, name), column in itertools.product(range(rounds), enumerate(VARIANTS), (0, 1)):
            seconds, objective, _, optimal = ask(
                sides[column], "solve", file, "proba", VARIANTS[name]
            )
            assert optimal.all()
            # The stored optima cap merged float32 probabilities at 1, which moves PA-S a little.
            np.testing.assert_allclose(objective, read(file, f"optimum_{name}"), rtol=0, atol=1e-5)
            least[row, column] = min(least[row, column], 1e6 * seconds / len(optimal))
        ratios[corpus] = np.log(least[:, 1] / least[:, 0]).mean()
        cells = (f"{ours:7.1f} {theirs / ours:4.1f}" for ours, theirs in least)
        print(f"{corpus:21}", *cells, f"{np.exp(ratios[corpus]):5.2f}", flush=True)
    mean = np.exp(np.mean([ratios[corpus] for corpus in CORPORA if corpus not in CLEAN]))
    print(f"Geometric mean without {' and '.join(CLEAN)}: {mean:.2f}")


def compare_learners(sides, time_limit):
    print("Proven, and the mean gap of the rest: this installation | the other")
    file = "hard/learners.npz"
    with np.load(SHARED / file) as stored:
        models = sorted(stored)
    for model in models:
        call = "solve", file, model, {"time_limit": time_limit}
        answers = [list(ask(side, *call))[1:] for side in sides]
        objective, bound, optimal = np.swapaxes(answers, 0, 1)
        assert (objective.max(axis=0) <= bound.min(axis=0) + 1e-6).all()
        gaps = (bound / objective - 1).sum(axis=1) / np.maximum((1 - optimal).sum(axis=1), 1)
        cells = (f"{n:2.0f} {gap:6.2%}" for n, gap in zip(optimal.sum(axis=1), gaps, strict=True))
        print(f"{model:16}", " | ".join(cells), flush=True)


def compare_published(sides, time_limit):
    print("Proven, optimum found, and seconds in all: this installation | the other")
    with open(SHARED / "hard" / "published.csv", newline="") as table:
        rows = list(csv.DictReader(table))
    for source in ("twitter", "cplib", "lolib"):
        totals = np.zeros((2, 3))
        for row, column in itertools.product(rows, (0, 1)):
            if row["name"].startswith(source):
                call = "solve_scores", "hard/published.npz", row["name"], {"time_limit": time_limit}
                seconds, (objective,), (bound,), (optimal,) = ask(sides[column], *call)
                assert objective <= float(row["optimum"]) <= bound + 1e-6
                totals[column] += optimal, objective == float(row["optimum"]), seconds
        cells = ("{:3.0f} {:3.0f} {:6.2f}".format(*side) for side in totals)
        print(f"{source:8}", " | ".join(cells), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("python", help="the interpreter of the other installation")
    parser.add_argument("cases", choices=["corpora", "learners", "published"])
    parser.add_argument("--rounds", type=int, default=3, help="a corpus counts with its best")
    parser.add_argument("--time-limit", type=float, default=1, help="for a hard instance")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        sides = [
            stack.enter_context(subprocess.Popen([python, __file__, "--serve"], **pipes))
            for python in (sys.executable, arguments.python)
        ]
        if arguments.cases == "corpora":
            compare_corpora(sides, arguments.rounds)
        elif arguments.cases == "learners":
            compare_learners(sides, arguments.time_limit)
        else:
            compare_published(sides, arguments.time_limit)


if __name__ == "__main__":
    if sys.argv[1:] == ["--serve"]:
        serve()
    else:
        main()
