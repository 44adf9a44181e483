"""preorder4mlc's `PredictBOPOs` with the backend on, beside the original. One thread."""

import os
import time
from contextlib import nullcontext
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest
from joblib import parallel_config

from fastorder import compat
from fastorder._scaling.sources import from_data
from fastorder._variants import VARIANTS
from fastorder.compat._layout import to_square
from fastorder.compat._reference import time_original

pytest.importorskip("preorder4mlc")

from preorder4mlc.config import AlgorithmType, ConfigManager, TrainingConfig
from preorder4mlc.constants import BaseLearnerName, TargetMetric
from preorder4mlc.inference_models import PredictBOPOs, PreferenceOrder
from preorder4mlc.training_orchestrator import TrainingOrchestrator

each_variant = pytest.mark.parametrize("variant", VARIANTS.values(), ids=VARIANTS)

# The original takes seconds for each instance of enron.
N_ORIGINAL = 4


def forest_votes(n, n_labels):
    """Pair probabilities as 100 trees give them, where few labels are relevant."""
    rng = np.random.default_rng(0)
    relevance = rng.beta(0.3, 1.2, (n, n_labels))
    a, b = (relevance[:, labels] for labels in np.triu_indices(n_labels, 1))
    return rng.multinomial(100, np.dstack([a - a * b, b - a * b, (1 - a) * (1 - b), a * b])) / 100


def compare(benchmark, report, monkeypatch, proba, variant):
    """Time the whole call, and report its gain on the original's faster solver."""
    monkeypatch.setenv("PREORDER_SEARCH_N_JOBS", "1")
    preorder = variant.order == "preorder"
    model = PredictBOPOs("RF", PreferenceOrder("PreOrder" if preorder else "PartialOrder"))
    square = to_square(proba, variant.n_states)
    arguments = (
        square,
        len(square),
        len(proba),
        TargetMetric(variant.target.title()),
        variant.height,
    )
    with compat.backend():
        call = model.predict_preference_orders
        orders = benchmark.pedantic(call, arguments, rounds=20, warmup_rounds=1)[1]
    scores = compat.convert_proba(square).reshape(len(proba), -1)
    if variant.target == "subset":
        scores = np.log(scores.clip(1e-12))
    objective = (scores * orders).sum(axis=1)

    seconds = {}
    # GLPK takes minutes for one preorder of enron.
    for solver in ["highs"] if preorder else ["highs", "glpk"]:
        seconds[solver], theirs = time_original(
            proba[:N_ORIGINAL], variant, solver, with_encoder=False
        )
        np.testing.assert_allclose(objective[:N_ORIGINAL], theirs, rtol=1e-4)
        assert (objective[:N_ORIGINAL] >= theirs - 1e-6).all()
    if benchmark.stats:
        theirs = min(seconds.values())
        ours = benchmark.stats["mean"] / len(proba)
        title = f"compat, K = {len(square)}, {variant.name}"
        report(title, their_ms=theirs * 1e3, our_ms=ours * 1e3, gain=theirs / ours)


@each_variant
@pytest.mark.benchmark(group="compat: predict_preference_orders, 300 generated instances, K = 14")
def test_generated(benchmark, report, monkeypatch, variant):
    compare(benchmark, report, monkeypatch, forest_votes(300, 14), variant)


@pytest.fixture(scope="module")
def enron(real_data):
    return from_data(real_data("enron"), "forest", 300, 0, verbose=False).take(53, slice(0, 300))


@each_variant
@pytest.mark.long
@pytest.mark.benchmark(group="compat: predict_preference_orders, enron-forest")
def test_enron(benchmark, report, monkeypatch, enron, variant):
    compare(benchmark, report, monkeypatch, enron, variant)


@pytest.mark.parametrize("context", [nullcontext, compat.backend], ids=["original", "backend"])
@pytest.mark.benchmark(group="compat: predict_proba without its classifiers, 300 rows, K = 53")
def test_predict_proba(benchmark, context):
    proba = forest_votes(300, 53)
    model = PredictBOPOs("RF")
    for pair, (i, j) in enumerate(combinations(range(53), 2)):
        output = proba[:, pair].copy()
        model.pairwise_classifier[f"{i}_{j}"] = SimpleNamespace(
            classes_=lambda: range(4), predict_proba=lambda X, output=output: output
        )
    with context(), parallel_config("sequential"):
        square = benchmark.pedantic(model.predict_proba, (np.empty((300, 1)), 53), rounds=3)
    np.testing.assert_allclose(compat.convert_proba(square), proba, rtol=0, atol=2e-10)
    assert compat.convert_proba(square).min() > 0


@pytest.mark.long
@pytest.mark.benchmark(group="compat: the orchestrator on five folds of emotions, with forests")
def test_orchestrator(benchmark, report, monkeypatch, real_files):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    config = TrainingConfig(
        data_path=f"{real_files('emotions')[0].parent}{os.sep}",
        results_dir="",
        noisy_rates=[0.0],
        base_learners=[BaseLearnerName.RF],
        total_repeat_times=1,
        number_folds=5,
        algorithms=[AlgorithmType.BOPOS, AlgorithmType.CLR, AlgorithmType.BR, AlgorithmType.CC],
    )
    orchestrator = TrainingOrchestrator(config)
    orchestrator.setup(ConfigManager.get_dataset_config("emotions"))

    def run():
        seconds, proba = {}, []
        for algorithm in config.algorithms:
            start = time.process_time()
            records = orchestrator.process_training_data(0, 0.0, "emotions", algorithm)
            seconds[algorithm.name] = time.process_time() - start
            proba += [record["Y_proba"] for record in records]
        return seconds, proba

    with compat.backend():
        ours, proba = benchmark.pedantic(run)
    theirs, expected = run()
    assert proba == expected
    report(
        "preorder4mlc's orchestrator",
        seconds_off=sum(theirs.values()),
        seconds_on=sum(ours.values()),
        gain=sum(theirs.values()) / sum(ours.values()),
        **{f"gain_{name}": theirs[name] / ours[name] for name in ours},
    )
