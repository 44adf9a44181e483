"""What a user of the commands waits for besides the model: start-up, input checks and output."""

import csv
import subprocess
import sys
import time
from functools import partial
from timeit import repeat

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from fastorder import OrderClassifier
from fastorder._cli import main
from fastorder._features import check_features


def start(*arguments):
    subprocess.run([sys.executable, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)


def find_least_seconds(call, number=1):
    return min(repeat(call, number=number, repeat=3)) / number


def write_task(folder, learner, n_rows, n_features, n_labels):
    """The paths of a model that was fitted on 500 rows, and of a file of `n_rows` new ones."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(500 + n_rows, n_features)).round(3)).add_prefix("x")
    Y = X[:500].to_numpy() @ random.normal(size=(n_features, n_labels)) > n_features**0.5
    model = OrderClassifier(learner, n_jobs=1, random_state=0).fit(X[:500], Y)
    model.save(folder / "model")
    X[500:].to_csv(folder / "new.csv", index=False)
    return folder / "model", folder / "new.csv", model.predict_marginals(X[500:])


def test_help(benchmark, report):
    version = find_least_seconds(partial(start, "-m", "fastorder", "--version"))
    benchmark.pedantic(start, ("-m", "fastorder", "--help"), rounds=3)
    seconds = benchmark.stats["min"]
    report("fastorder --help", seconds=seconds, times_version=seconds / version)


@pytest.mark.parametrize("learner", ["forest", "joint-forest", "linear"])
def test_predict_ten_rows(benchmark, report, tmp_path, learner):
    model, rows, _ = write_task(tmp_path, learner, 10, 20, 6)
    peer = find_least_seconds(partial(start, "-c", "import sklearn.ensemble"))
    benchmark.pedantic(start, ("-m", "fastorder", "predict", model, rows), rounds=3)
    seconds = benchmark.stats["min"]
    report(f"fastorder predict, 10 rows, {learner}", seconds=seconds, importing_sklearn=peer)


def test_probabilities_to_csv(benchmark, report, tmp_path):
    model, rows, marginals = write_task(tmp_path, "linear", 20_000, 10, 100)
    out = tmp_path / "out.csv"
    line = ["predict", str(model), str(rows), "--proba", "-j", "1", "--force", "-o", str(out)]
    benchmark.pedantic(partial(main, line, standalone_mode=False), rounds=3)
    np.testing.assert_allclose(pd.read_csv(out), marginals, rtol=1e-9)
    began = time.perf_counter()
    with out.open("w", newline="") as stream:
        csv.writer(stream).writerows([f"{cell:.10g}" for cell in row] for row in marginals.tolist())
    report(
        "fastorder predict --proba, 20,000 x 100, after start-up",
        seconds=benchmark.stats["min"],
        csv_module_writing_alone=time.perf_counter() - began,
    )


@pytest.mark.parametrize(
    "form",
    [np.asarray, sparse.csr_array, lambda row: pd.DataFrame(row).add_prefix("x")],
    ids=["array", "CSR", "DataFrame"],
)
def test_checking_one_row(benchmark, report, request, form):
    row = form(np.random.default_rng(0).normal(size=(1, 72)))
    model = BaseEstimator()
    check_features(model, row, np.float64, reset=True)
    options = {"accept_sparse": "csr", "ensure_all_finite": "allow-nan", "reset": False}
    peer = find_least_seconds(partial(validate_data, model, row, **options), 200)
    benchmark.pedantic(check_features, (model, row, np.float64, False), rounds=20, iterations=200)
    report(
        f"Checking one row of 72 features, {request.node.callspec.id}",
        microseconds=1e6 * benchmark.stats["min"],
        validate_data=1e6 * peer,
    )
