"""Order F1: the time to score it, and what `target="f1"` gains and costs, on one thread."""

import time

import numpy as np
import pytest
from sklearn.model_selection import train_test_split

from fastorder import OrderClassifier, Orders, metrics, solve
from fastorder._solver import api

pytestmark = pytest.mark.benchmark(timer=time.process_time)


def test_scoring(benchmark, report):
    true, predicted = np.random.default_rng(0).random((2, 3000, 100)) < 0.1
    benchmark.pedantic(metrics.order_f_score, [true, Orders.from_labels(predicted)], rounds=3)
    report("order_f_score, 3,000 rows of 100 labels", ms=1e3 * benchmark.stats["min"])


@pytest.mark.parametrize("name", ["yeast", pytest.param("enron", marks=pytest.mark.long)])
def test_the_target_beside_hamming(benchmark, report, real_data, monkeypatch, name):
    """A forest for each pair is fitted on 70% of the rows, and the rest are solved."""
    data = real_data(name)
    X, X_test, Y, Y_test = train_test_split(data.X, data.Y, test_size=0.3, random_state=0)
    proba = OrderClassifier("forest", random_state=0).fit(X, Y).predict_pair_proba(X_test)
    found = benchmark.pedantic(solve, [proba], {"target": "f1", "n_jobs": 1}, rounds=3)
    assert found.optimal.all()
    for target, orders in {"hamming": solve(proba), "f1": found}.items():
        report(
            f"{name}, {target}",
            order_f1=metrics.order_f_score(Y_test, orders),
            label_f1=metrics.f_score(Y_test, orders.to_labels()),
        )

    run_stages, n_solves = api.run_stages, np.zeros(len(proba))

    def count_solve(*arguments):
        n_solves[row] += 1
        return run_stages(*arguments)

    monkeypatch.setattr(api, "run_stages", count_solve)
    for row in range(len(proba)):
        solve(proba[row], target="f1", n_jobs=1)
    ms = 1e3 * benchmark.stats["min"] / len(proba)
    report(f"{name}, for a row", ms=ms, mean_solves=n_solves.mean(), most_solves=n_solves.max())
