"""`OrderRanker` with its defaults on the public label-ranking sets, in ten-fold cross-validation.

Each training rank is deleted independently, and the test rankings are whole. The peer is the usual
pairwise method's learner: one scikit-learn forest for each pair, without any merging of the pairs.
"""

import time

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import KFold

from fastorder import OrderRanker, Orders

pytestmark = pytest.mark.benchmark(timer=time.process_time)


def read_folds(paths):
    """Each set's name, features, ranks and folds."""
    for path in paths:
        with np.load(path) as data:
            X, ranks = data["X"], data["ranks"]
        yield path.stem, X, ranks, list(KFold(10, shuffle=True, random_state=0).split(X))


def fit(X, ranks):
    return OrderRanker(n_jobs=1, random_state=0).fit(X, ranks)


@pytest.mark.long
@pytest.mark.parametrize(("kind", "percent"), [("ties", 0), ("ties", 60), ("strict", 0)])
def test_mean_tau_x(benchmark, report, added_files, kind, percent):
    paths = added_files(f"rankings/{kind}-*.npz")

    def cross_validate():
        means = {}
        for name, X, ranks, folds in read_folds(paths):
            random, scores = np.random.default_rng(0), []
            for seen, held in folds:
                is_deleted = random.random(ranks[seen].shape) < percent / 100
                model = fit(X[seen], np.where(is_deleted, np.nan, ranks[seen]))
                scores.append(model.score(X[held], ranks[held]))
            means[name] = np.mean(scores)
        return pd.Series(means)

    ours = benchmark.pedantic(cross_validate)
    report(f"{kind}, {percent}% deleted, by set", **ours)
    report(f"{kind}, {percent}% deleted, mean of {len(ours)} sets", tau_x=ours.mean())


@pytest.mark.long
@pytest.mark.parametrize("kind", ["ties", "strict"])
def test_fit_and_predict_on_the_first_fold(benchmark, report, added_files, kind):
    paths = added_files(f"rankings/{kind}-*.npz")
    seconds = []

    def take_turns():
        for _, X, ranks, [(seen, held), *_] in read_folds(paths):
            start = time.process_time()
            fit(X[seen], ranks[seen]).predict(X[held])
            middle = time.process_time()
            for states in Orders.from_ranks(ranks[seen]).states.T:
                RandomForestClassifier(random_state=0).fit(X[seen], states).predict_proba(X[held])
            seconds.append((middle - start, time.process_time() - middle))

    benchmark.pedantic(take_turns)
    ours, theirs = np.sum(seconds, axis=0)
    report(f"{len(seconds)} sets, {kind}", seconds=ours, scikit_learn=theirs, gain=theirs / ours)


@pytest.mark.parametrize(
    ("n_labels", "n_missing"), [(100, 0), (100, 50_000), (140, 0), (140, 1)], ids=str
)
def test_fit_with_missing_ranks(benchmark, report, n_labels, n_missing):
    """On 1,000 generated rows, whose ranks are linear in ten features, with some noise."""
    random = np.random.default_rng(0)
    X = random.normal(size=(1000, 10))
    ranks = X @ random.normal(size=(10, n_labels)) + random.normal(0, 0.5, (1000, n_labels))
    ranks.flat[random.choice(ranks.size, n_missing, replace=False)] = np.nan
    benchmark.pedantic(fit, [X, ranks], rounds=3)
    report(f"{n_labels} labels, {n_missing:,} ranks missing", seconds=benchmark.stats["min"])
