"""Held-out scores where rows are repeated with jitter, or labelled several times."""

import time

import numpy as np
import pytest
from learner_trials import TEN
from scipy import sparse

from fastorder import OrderClassifier, metrics
from fastorder._calibration.near_copies import find_near_copies

FLIPPED = 0.2


def split(data):
    X = data.X.toarray() if sparse.issparse(data.X) else data.X
    rows = np.random.RandomState(0).permutation(len(X))
    train, test = np.split(rows, [int(0.7 * len(X))])
    return X[train], data.Y[train], X[test], data.Y[test]


def flip(Y, rate, seed=1):
    return Y ^ (np.random.RandomState(seed).rand(*Y.shape) < rate)


def repeat_with_jitter(X, Y, rate):
    twice = np.vstack([X, X])
    jitter = 0.05 * X.std(axis=0) * np.random.RandomState(2).randn(*twice.shape)
    return twice + jitter, np.tile(flip(Y, rate), (2, 1))


def repeat_by_labellers(X, Y, rate):
    """Each of three flips its own cells: even the careful ones, one in five hundred."""
    return np.tile(X, (3, 1)), flip(np.tile(Y, (3, 1)), max(rate, 0.002))


@pytest.mark.long
@pytest.mark.parametrize("learner", ["joint-forest", "linear"])
@pytest.mark.parametrize("repeat", [repeat_with_jitter, repeat_by_labellers])
def test_repeated_rows(benchmark, report, real_data, repeat, learner):
    def measure(name):
        X, Y, X_test, Y_test = split(real_data(name))
        model = OrderClassifier(learner, per="label", n_jobs=1, random_state=0)
        kept = model.fit(*repeat(X, Y, 0)).predict_partial(X_test, recall=0.9) != 0
        has_tags = Y_test.any(axis=1)
        noise = model.set_params(noise="auto").fit(*repeat(X, Y, FLIPPED)).noise_
        return metrics.recall(Y_test[has_tags], kept[has_tags]), abs(noise - FLIPPED)

    recalls, errors = np.transpose(benchmark.pedantic(lambda: [*map(measure, TEN)]))
    report(
        f"{learner}, {repeat.__name__}",
        recall=recalls.mean(),
        least_recall=recalls.min(),
        noise_error=errors.mean(),
        largest_noise_error=errors.max(),
    )


@pytest.mark.parametrize("n_rows", [10_000, 100_000])
@pytest.mark.parametrize("n_copies", [1, 2])
def test_finding_them(benchmark, report, n_rows, n_copies):
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows // n_copies, 100)).repeat(n_copies, axis=0)
    X += 0.05 * random.normal(size=X.shape)
    start = time.process_time()
    families = benchmark.pedantic(find_near_copies, [X])
    seconds = time.process_time() - start
    n_families = n_rows if families is None else len(np.unique(families))
    report(f"{n_rows} rows, {n_copies} of each", seconds=seconds, families=n_families)
