"""The joint forest on thousands of labels: beside the search over all pairs, and beside napkinXC.

Times are CPU seconds on one thread, but for the command line's. An unproven order is an error.
"""

import multiprocessing
import re
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from operator import itemgetter
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn.impute import SimpleImputer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fastorder import OrderClassifier, solve, solve_scores
from fastorder._scaling.generator import generate_rows
from fastorder._variants import VARIANTS
from fastorder.metrics import f_score

pytestmark = [
    pytest.mark.benchmark(timer=time.process_time),
    pytest.mark.filterwarnings("error::fastorder.TimeLimitWarning"),
]


def timed(call, *arguments, **options):
    start = time.process_time()
    result = call(*arguments, **options)
    return result, time.process_time() - start


def best_of_three(call, *arguments, **options):
    return min((timed(call, *arguments, **options) for _ in range(3)), key=itemgetter(1))


def make_model(learner="joint-forest", **params):
    return OrderClassifier(learner, n_jobs=1, random_state=0, **params)


def load_split(real_data, name):
    """Training features, test features, training labels, test labels."""
    if name == "delicious":
        data = real_data(name)
        return train_test_split(data.X, data.Y, test_size=0.3, random_state=0)
    train, test = real_data("eisen-go-train"), real_data("eisen-go-test")
    commonest = np.argsort(-train.Y.sum(axis=0), kind="stable")
    labels = np.sort(commonest[: 2048 if name == "eisen-2048" else None])
    return train.X, test.X, train.Y[:, labels], test.Y[:, labels]


@pytest.mark.parametrize(
    ("name", "n_rows", "learner", "calibrate"),
    [
        ("delicious", 300, "joint-forest", False),
        ("eisen-2048", 80, "joint-forest", False),
        pytest.param("delicious", 300, "joint-forest", True, marks=pytest.mark.long),
        pytest.param("delicious", 300, "linear", True, marks=pytest.mark.long),
    ],
)
def test_beside_all_pairs(benchmark, report, real_data, name, n_rows, learner, calibrate):
    X, X_test, Y, _ = load_split(real_data, name)
    model = make_model(learner, calibrate=calibrate).fit(X, Y)
    rows = X_test[:n_rows]

    def predict_densely():
        chunks = (model.predict_pair_proba(rows[i : i + 4]) for i in range(0, n_rows, 4))
        return np.vstack([solve(proba, n_jobs=1).to_labels() for proba in chunks])

    dense, dense_seconds = timed(predict_densely)
    is_same = (benchmark.pedantic(model.predict, [rows], rounds=3) == dense).all(axis=1)
    report(
        f"{name}, {learner}, calibrate={calibrate}",
        milliseconds_per_row=1e3 * benchmark.stats["min"] / n_rows,
        over_all_pairs=1e3 * dense_seconds / n_rows,
        gain=dense_seconds / benchmark.stats["min"],
        share_of_rows_alike=is_same.mean(),
    )
    # A row may differ only where several orders are optimal: one that loses a little gives way.
    for row in np.flatnonzero(~is_same):
        proba = model.predict_pair_proba(rows[row : row + 1])
        states = solve(proba).states
        assert (solve_scores(proba - 1e-8 * np.eye(4)[states]).states != states).any()
    assert is_same.mean() > 0.9


@pytest.mark.long
@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_on_eisen(benchmark, report, real_data, variant):
    X, X_test, Y, Y_test = load_split(real_data, "eisen")
    model = make_model(**vars(VARIANTS[variant])).fit(X, Y)
    f1 = f_score(Y_test, benchmark.pedantic(model.predict, [X_test]))
    report(variant, milliseconds_per_row=1e3 * benchmark.stats["min"] / len(X_test), f1=f1)
    assert f1 > 0.4


def test_eisen_from_the_command_line(benchmark, report, real_files, tmp_path):
    (train,) = real_files("eisen-go-train")
    (test,) = real_files("eisen-go-test")

    def fit_and_predict():
        start = time.perf_counter()
        for arguments in (
            ["fit", train, "--learner", "joint-forest", "-o", "model"],
            ["predict", "model", test, "-o", "labels.csv"],
        ):
            command = [sys.executable, "-m", "fastorder", *arguments, "-j", "1"]
            done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
            assert "not proven" not in done.stderr
        return time.perf_counter() - start

    report("eisen, fit and predict", seconds=benchmark.pedantic(fit_and_predict))
    predicted = np.loadtxt(tmp_path / "labels.csv", delimiter=",", skiprows=1)
    assert f_score(np.load(test)["Y"], predicted) > 0.4


def measure_generated(n_labels, n=100_000):
    """Fit on n rows, and predict as many others."""
    X, Y = generate_rows(2 * n, n_labels)
    model, fit_seconds = timed(make_model().fit, X[:n], Y[:n])
    predicted, seconds = timed(model.predict, X[n:], sparse_output=True)
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    return {
        "fit_seconds": fit_seconds,
        "microseconds_per_row": 1e6 * seconds / n,
        "peak_megabytes": int(peak) * 1024 / 1e6,
        "f1": f_score(Y[n:], predicted),
    }


@pytest.mark.long
@pytest.mark.skipif(not Path("/proc/self").exists(), reason="reads peak memory in /proc")
def test_generated(benchmark, report):
    sizes = 1000, 100_000
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        few, many = benchmark.pedantic(lambda: list(pool.map(measure_generated, sizes)))
    report("K = 1,000", **few)
    ratio = many["microseconds_per_row"] / few["microseconds_per_row"]
    report("K = 100,000", **many, times_as_long=ratio)


def make_few_distinct_rows(n):
    """Two 0/1 columns and 14 random labels, so that a leaf holds a quarter of the rows."""
    random = np.random.default_rng(0)
    return random.integers(2, size=(n, 2)), random.integers(2, size=(n, 14))


def test_fit_with_noise_on_few_distinct_rows(benchmark, report):
    def fit(n):
        return timed(make_model(noise=0.1).fit, *make_few_distinct_rows(n))[1]

    sizes = 2000, 8000, 32_000
    seconds = benchmark.pedantic(lambda: [fit(n) for n in sizes])
    report("seconds to fit", **dict(zip([f"{n} rows" for n in sizes], seconds, strict=True)))


def test_predict_after_few_distinct_rows(benchmark, report):
    X, Y = make_few_distinct_rows(100_000)
    model = make_model().fit(X, Y)
    first_seconds = timed(model.predict, X[:1])[1]
    benchmark.pedantic(model.predict, [X[:1000]], rounds=3)
    pair_seconds = best_of_three(model.predict_pair_proba, X[:1000])[1]
    report(
        "100,000 rows",
        first_call_seconds=first_seconds,
        ms_per_row=benchmark.stats["min"],
        of_which_pair_probabilities=pair_seconds,
    )


def run_napkinxc(models, folder, X, X_test, Y, Y_test):
    """Its probabilistic label tree, with the threshold that has the best F1 on a held-out fifth."""

    def fit(name, X, Y):
        tree = models.PLT(str(folder / name), threads=1, seed=0)
        tree.fit(X, sparse.csr_matrix(Y, dtype=np.float32))
        return tree

    def score(Y, lists):
        predicted = np.zeros_like(Y)
        for row, labels in zip(predicted, lists, strict=True):
            row[labels] = 1
        return f_score(Y, predicted)

    if not sparse.issparse(X):
        scaler = make_pipeline(SimpleImputer(), StandardScaler()).fit(X)
        X, X_test = scaler.transform(X), scaler.transform(X_test)
    X, X_test = (sparse.csr_matrix(part, dtype=np.float32) for part in (X, X_test))
    X_fit, X_held, Y_fit, Y_held = train_test_split(X, Y, test_size=0.2, random_state=0)
    trial = fit("trial", X_fit, Y_fit)
    tuned = max(
        np.arange(1, 11) / 20, key=lambda value: score(Y_held, trial.predict(X_held, 0, value))
    )
    tree, fit_seconds = timed(fit, "whole", X, Y)
    tree.load()
    for threshold in (0.5, tuned):
        lists, seconds = best_of_three(tree.predict, X_test, threshold=threshold)
        yield f"napkinXC at {threshold}", score(Y_test, lists), fit_seconds, seconds


def run_ours(X, X_test, Y, Y_test):
    model, fit_seconds = timed(make_model().fit, X, Y)
    for rule in ("consistent", "f1"):
        model.set_params(rule=rule)
        predicted, seconds = best_of_three(model.predict, X_test, sparse_output=True)
        yield f"rule {rule}", f_score(Y_test, predicted), fit_seconds, seconds


@pytest.mark.long
@pytest.mark.parametrize("name", ["eisen", "delicious"])
def test_beside_napkinxc(benchmark, report, real_data, tmp_path, name):
    models = pytest.importorskip("napkinxc.models")
    data = load_split(real_data, name)
    results = benchmark.pedantic(lambda: [*run_ours(*data), *run_napkinxc(models, tmp_path, *data)])
    for who, f1, fit_seconds, seconds in results:
        figures = {"f1": f1, "fit s": fit_seconds, "ms a row": 1e3 * seconds / len(data[3])}
        report(name, **{f"{who}: {key}": value for key, value in figures.items()})
        assert f1 > 0.1
