"""Fit time, predict time, size and F1 of each learner, on one thread."""

import time
import timeit

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import make_multilabel_classification
from sklearn.model_selection import train_test_split

import fastorder
from fastorder import OrderClassifier, metrics
from fastorder._learners.registry import LEARNERS

each_learner = pytest.mark.parametrize(
    "learner", [name for name in LEARNERS if name != "precomputed"]
)


def split(X, Y):
    return train_test_split(X, Y, test_size=0.3, random_state=0)


def measure(benchmark, report, learner, data, path):
    X, X_test, Y, Y_test = data
    model = OrderClassifier(learner, random_state=6, n_jobs=1)
    benchmark.pedantic(model.fit, [X, Y]).save(path)
    start = time.perf_counter()
    loaded = fastorder.load(path)
    load_seconds = time.perf_counter() - start
    predicted = model.predict(X_test)
    assert_array_equal(loaded.predict(X_test[:20]), predicted[:20])

    def seconds(batches):
        return min(timeit.repeat(lambda: list(map(model.predict, batches)), number=1, repeat=3))

    report(
        learner,
        fit_seconds=benchmark.stats["min"],
        batch_ms_per_row=1e3 * seconds([X_test]) / len(X_test),
        # A different row each time, so that its paths are not in the cache already.
        one_row_ms=1e3 * seconds(X_test[:20, None]) / 20,
        file_megabytes=path.stat().st_size / 1e6,
        load_seconds=load_seconds,
        f1=metrics.f_score(Y_test, predicted),
    )
    commonest = np.zeros_like(Y_test)
    commonest[:, np.argsort(-Y.sum(axis=0))[: round(Y.sum(axis=1).mean())]] = 1
    assert (predicted == Y_test).mean() > (commonest == Y_test).mean()


@each_learner
def test_generated(benchmark, report, learner, tmp_path):
    data = split(*make_multilabel_classification(600, 40, n_classes=4, random_state=0))
    measure(benchmark, report, learner, data, tmp_path / "model")


@pytest.mark.long
@each_learner
def test_yeast(benchmark, report, real_data, learner, tmp_path):
    yeast = real_data("Yeast")
    measure(benchmark, report, learner, split(yeast.X, yeast.Y), tmp_path / "model")
