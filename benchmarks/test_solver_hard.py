"""Instances that are hard to prove: from weak pair models, and generated."""

import numpy as np
import pytest
from corpora import WEAK
from hard_families import generate
from oracle import is_feasible

from fastorder._solver.api import run_method
from fastorder._solver.instances import Instances
from fastorder._variants import VARIANTS

pytestmark = pytest.mark.long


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
@pytest.mark.parametrize("model", WEAK)
def test_weak_learners(benchmark, report, corpus, model):
    instances = Instances.from_proba(corpus(model), VARIANTS["PR-H"])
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
