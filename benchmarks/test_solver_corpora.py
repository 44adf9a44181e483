"""The solver on real pair probabilities, beside preorder4mlc, and on scores without structure."""

import subprocess
import sys

import numpy as np
import pytest
from corpora import REAL, check_certificates, find_corpus
from oracle import count_labels
from test_solver_speed import least_seconds

import fastorder
from fastorder._scaling.generator import generate_proba
from fastorder._variants import VARIANTS, count_pairs
from fastorder.compat._reference import time_original

N_ORIGINAL = 3  # instances for preorder4mlc, which takes seconds for each
# The other corpora's models take a minute or more to fit.
QUICK = "generated-forest", "yeast-forest", "bibtex-joint", "cal500-joint", "corel5k-joint"
SLOW = [pytest.param(name, marks=pytest.mark.long) for name in REAL if name not in QUICK]


def time_corpus(benchmark, proba, name, rounds):
    """The orders, and the least seconds for one of them."""
    options = {"n_jobs": 1, **vars(VARIANTS[name])}
    orders = benchmark.pedantic(fastorder.solve, [proba], options, rounds=rounds)
    check_certificates(orders, proba, VARIANTS[name])
    return orders, benchmark.stats["min"] / len(orders)


@pytest.mark.parametrize("name", VARIANTS)
@pytest.mark.parametrize("corpus_name", [*QUICK, *SLOW])
def test_corpus(benchmark, report, corpus, corpus_name, name):
    benchmark.group = f"solve, one thread: all of {corpus_name}"
    _, seconds = time_corpus(benchmark, corpus(corpus_name), name, rounds=3)
    report(f"{corpus_name} {name}", us=seconds * 1e6)


@pytest.mark.long
@pytest.mark.benchmark(group="enron-forest beside preorder4mlc")
@pytest.mark.parametrize("name", VARIANTS)
def test_against_preorder4mlc(benchmark, report, corpus, name):
    pytest.importorskip("preorder4mlc")
    proba, variant = corpus("enron-forest"), VARIANTS[name]
    orders, ours = time_corpus(benchmark, proba, name, rounds=50)
    theirs = {}
    # GLPK takes minutes for one preorder of enron.
    for solver in ["highs"] if variant.order == "preorder" else ["highs", "glpk"]:
        few = proba[:N_ORIGINAL]
        theirs[solver], objective = time_original(few, variant, solver, with_encoder=False)
        np.testing.assert_allclose(objective, orders.objective[:N_ORIGINAL], rtol=1e-4)
    report(f"beside {name}", us=ours * 1e6, **theirs, ratio=min(theirs.values()) / ours)


@pytest.mark.long
@pytest.mark.benchmark(group="two threads against one")
@pytest.mark.parametrize(
    ("corpus_name", "copies"),
    [("enron-forest", 1), ("enron-forest", 10), ("enron-forest-noise30", 1)],
)
def test_two_threads(benchmark, report, corpus, corpus_name, copies):
    proba = np.tile(corpus(corpus_name), (copies, 1, 1))
    one_thread = []

    def time_one_thread():
        one_thread.append(least_seconds(lambda: fastorder.solve(proba, n_jobs=1), 1))

    rounds = 20 if "noise" in corpus_name else 60
    orders = benchmark.pedantic(
        lambda: fastorder.solve(proba, n_jobs=2), (), {}, time_one_thread, rounds=rounds
    )
    assert np.array_equal(orders.states, fastorder.solve(proba, n_jobs=1).states)
    report(
        f"threads {corpus_name} x{copies}",
        one_thread_ms=np.median(one_thread) * 1e3,
        median_gain=np.median(one_thread) / benchmark.stats["median"],
        best_gain=min(one_thread) / benchmark.stats["min"],
    )


PEAK_MEMORY = """
import re, sys, numpy as np, fastorder
def read(field):
    return int(re.search(field + r":\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
proba = np.tile(np.load(sys.argv[1]), (int(sys.argv[2]), 1, 1))
open("/proc/self/clear_refs", "w").write("5")
before = read("VmRSS")
orders = fastorder.solve(proba, n_jobs=1, target="subset")
print((read("VmHWM") - before - orders.states.nbytes) / 1e6, orders.optimal.all())
"""


@pytest.mark.long
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.benchmark(group="ten times the instances")
@pytest.mark.parametrize("copies", [1, 10])
@pytest.mark.parametrize("corpus_name", ["enron-forest-noise30", "delicious-joint"])
def test_batch_size(benchmark, report, real_data, corpus, corpus_name, copies):
    proba = np.tile(corpus(corpus_name), (copies, 1, 1))
    benchmark.pedantic(fastorder.solve, [proba], {"n_jobs": 1, "target": "subset"})
    path = find_corpus(corpus_name, real_data)
    command = [sys.executable, "-c", PEAK_MEMORY, path, str(copies)]
    megabytes, proven = subprocess.check_output(command, text=True).split()
    assert proven == "True"
    seconds = benchmark.stats["mean"]
    report(f"batch {corpus_name} x{copies}", seconds=seconds, working_mb=float(megabytes))


def describe_conflicts(proba):
    arcs = fastorder.Orders(proba.argmax(axis=2).astype(np.uint8), *[proba] * 3, "").to_matrix()
    steps = arcs.astype(np.float32)
    broken = ((steps @ steps) * ~(arcs | np.eye(arcs.shape[1], dtype=bool))).sum(axis=(1, 2))
    orders = fastorder.solve(proba)
    assert orders.optimal.all()
    return {
        "arcs": arcs.sum() / len(proba),
        "violated_rows": float(broken.mean()),
        "share_without": np.mean(broken == 0),
        "loss": np.mean(proba.max(axis=2).sum(axis=1, dtype=float) - orders.objective),
    }


@pytest.mark.long
@pytest.mark.benchmark(group="the generator's conflicts beside real ones")
@pytest.mark.parametrize(
    ("corpus_name", "noise"),
    [
        *(("yeast-forest", 0), ("enron-forest", 0), ("enron-forest-noise30", 0.3)),
        *(("cal500-joint", 0.2), ("delicious-joint", 0)),
    ],
)
def test_generator(benchmark, report, corpus, corpus_name, noise):
    proba = corpus(corpus_name)
    generated = benchmark.pedantic(
        generate_proba, [len(proba), count_labels(proba.shape[1]), noise]
    )
    report(f"conflicts {corpus_name}", **describe_conflicts(proba))
    report(f"conflicts generated, noise {noise}", **describe_conflicts(generated))


@pytest.mark.long
@pytest.mark.filterwarnings("ignore::fastorder.TimeLimitWarning")
@pytest.mark.benchmark(group="uniformly random probabilities, time_limit=1")
@pytest.mark.parametrize("name", ["PR-H", "PA-H", "PR-H-2"])
@pytest.mark.parametrize("n_labels", [20, 53, 200, 2048])
def test_without_structure(benchmark, report, n_labels, name):
    proba = np.random.default_rng(0).dirichlet(np.ones(4), count_pairs(n_labels))
    options = {"time_limit": 1, **vars(VARIANTS[name])}
    orders = benchmark.pedantic(fastorder.solve, [proba], options)
    empty = proba[:, 2:].sum() if name == "PA-H" else proba[:, 2].sum()
    assert empty < orders.objective[0] <= orders.bound[0]
    report(
        f"random K={n_labels} {name}",
        seconds=benchmark.stats["mean"],
        over_empty_percent=100 * (orders.objective[0] / empty - 1),
        gap_percent=100 * (orders.bound[0] / orders.objective[0] - 1),
    )
