"""Instances that are hard to prove. Every order and bound is checked against the known optimum."""

import csv
import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from hard_families import generate
from oracle import is_feasible, objective_of

from fastorder._solver.api import run_method
from fastorder._solver.instances import Instances
from fastorder._variants import VARIANTS

pytestmark = pytest.mark.long

LONGEST = 10  # seconds
PLOT = Path(__file__).parents[1] / "docs" / "hard-instances.png"


class Outcome(NamedTuple):
    seconds: float  # infinite without a proof
    is_found: bool


def read_table(shared, *sources):
    with open(shared / "hard" / "published.csv", newline="") as file:
        return [row for row in csv.DictReader(file) if row["name"].startswith(sources)]


@functools.cache
def solve_published(shared, source, time_limit):
    rows, outcomes = read_table(shared, source), []
    with np.load(shared / "hard" / "published.npz") as stored:
        for row in rows:
            scores, optimum = stored[row["name"]][None].astype(float), float(row["optimum"])
            results = run_method(Instances.from_scores(scores, None), "auto", time_limit, 1)
            assert is_feasible(results.states, scores.shape[2], None).all()
            assert objective_of(scores, results.states) == results.objective <= optimum
            assert results.bound[0] >= optimum - 1e-6
            is_found = results.objective[0] == optimum
            assert is_found or not results.stage[0]
            outcomes.append(Outcome(results.seconds[0] if results.stage[0] else np.inf, is_found))
    return outcomes


def plot_shares(curves, path):
    from matplotlib.figure import Figure

    figure = Figure((6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    limits = np.geomspace(1e-3, LONGEST, 400)
    for label, seconds in curves.items():
        axes.semilogx(limits, 100 * np.mean(np.c_[seconds] <= limits, axis=0), label=label)
    axes.set(xlabel="Seconds for an instance", ylabel="Twitter instances proven (%)")
    axes.set(xlim=(1e-3, LONGEST), ylim=(0, 100))
    axes.grid(alpha=0.3)
    figure.legend(loc="outside upper center", frameon=False)
    figure.savefig(path, dpi=110)


@pytest.mark.benchmark(group="published instances")
@pytest.mark.parametrize("time_limit", [1, LONGEST])
@pytest.mark.parametrize("source", ["twitter", "cplib", "lolib"])
def test_published(benchmark, report, shared, source, time_limit):
    outcomes = benchmark.pedantic(solve_published, [shared, source, time_limit])
    seconds, is_found = np.transpose(outcomes)
    proven, found = int(np.isfinite(seconds).sum()), int(is_found.sum())
    report(f"{source} in {time_limit} s", of=len(outcomes), proven=proven, found=found)


@pytest.mark.benchmark(group="published instances")
def test_plot(benchmark, shared):
    pytest.importorskip("matplotlib")
    rows = read_table(shared, "twitter")
    ours = benchmark.pedantic(solve_published, [shared, "twitter", LONGEST])
    plot_shares(
        {
            "fastorder": [outcome.seconds for outcome in ours],
            "Gurobi, published, on another machine": [float(row["gurobi_seconds"]) for row in rows],
        },
        PLOT,
    )


def describe_open(instances):
    results = run_method(instances, "auto", 1, 1)
    assert is_feasible(results.states, instances.n_states, None).all()
    assert (results.objective <= results.bound).all()
    gaps = 100 * (results.bound / results.objective - 1)[results.stage == 0]
    return {
        "proven": len(instances) - len(gaps),
        "median_seconds": np.median(results.seconds),
        "open_gap_percent": gaps.mean() if len(gaps) else 0,
    }


@pytest.mark.benchmark(group="weak pair models, time_limit=1")
@pytest.mark.parametrize(
    "model",
    [
        *("knn-53", "knn-174", "logistic-53", "bernoulli-nb-53", "gaussian-nb-53"),
        *("three-trees-20", "three-trees-53"),
    ],
)
def test_weak_learners(benchmark, report, shared, model):
    proba = np.load(shared / "hard" / "learners.npz")[model]
    instances = Instances.from_proba(proba, VARIANTS["PR-H"])
    report(model, **benchmark.pedantic(describe_open, [instances]))


@pytest.mark.benchmark(group="generated families, time_limit=1")
@pytest.mark.parametrize(
    ("family", "n_labels"),
    [
        *(("uniform", 17), ("partial", 23), ("noisy", 58), ("votes", 32), ("graph", 22)),
        *(("partition", 27), ("linear", 32), ("weak", 18)),
    ],
)
def test_generated(benchmark, report, family, n_labels):
    instances = Instances.from_scores(generate(family, 5, n_labels), None)
    report(f"{family} K={n_labels}", **benchmark.pedantic(describe_open, [instances]))
