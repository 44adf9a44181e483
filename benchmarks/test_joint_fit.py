"""The joint forest's whole `fit`, in CPU time on one thread, beside scikit-learn and XGBoost.

scikit-learn grows a few regression trees on the same kind of projection of Y, from the form of X
that it fits fastest.
"""

import pickle
import time

import numpy as np
import pytest
from scipy import sparse
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import train_test_split

from fastorder import OrderClassifier
from fastorder.metrics import f_score

pytestmark = [pytest.mark.long, pytest.mark.benchmark(timer=time.process_time)]


def make_model(**params):
    return OrderClassifier(
        "joint-forest", estimator_params=params, rule="f1", n_jobs=1, random_state=0
    )


def compare(benchmark, forms, Y, n_theirs):
    model = make_model(min_samples_leaf=1)
    forest = benchmark.pedantic(model.fit, [forms[0], Y])._fitted.model.forests
    ours = benchmark.stats["min"] / len(forest.roots)

    targets = Y @ np.random.default_rng(0).standard_normal((Y.shape[1], 16))
    peer, seconds = RandomForestRegressor(n_theirs, max_features="sqrt", random_state=0), []
    for X in forms:
        start = time.process_time()
        peer.fit(X, targets)
        seconds.append((time.process_time() - start) / n_theirs)
    their_leaves = np.mean([tree.get_n_leaves() for tree in peer])
    assert len(forest.values) / len(forest.roots) == pytest.approx(their_leaves, rel=0.2)
    return {
        "milliseconds_per_tree": 1e3 * ours,
        "scikit_learn_milliseconds": 1e3 * min(seconds),
        "gain": min(seconds) / ours,
    }


@pytest.mark.parametrize(("name", "n_theirs"), [("bibtex", 10), ("delicious", 5), ("Imdb", 1)])
def test_real_sets(benchmark, report, real_data, name, n_theirs):
    data = real_data(name)
    X, _, Y, _ = train_test_split(data.X.astype(np.float32), data.Y, test_size=0.3, random_state=0)
    report(name, **compare(benchmark, [X, X.toarray()], Y, n_theirs))


def test_coarse_trees_on_imdb(benchmark, report, real_data):
    """The default, which takes coarse trees here, beside leaves of one row."""
    data = real_data("Imdb")
    X, X_test, Y, Y_test = train_test_split(data.X, data.Y, test_size=0.3, random_state=0)

    def measure(leaf):
        model, start = make_model(min_samples_leaf=leaf), time.process_time()
        model.fit(X, Y)
        return {
            f"seconds_{leaf}": time.process_time() - start,
            f"megabytes_{leaf}": len(pickle.dumps(model)) / 1e6,
            f"f1_{leaf}": f_score(Y_test, model.predict(X_test)),
        }

    report("Imdb, by min_samples_leaf", **benchmark.pedantic(measure, ["auto"]), **measure(1))


def make_embeddings(n_rows):
    """384 noisy views of 32 hidden numbers, which decide 28 labels of 2% to 25% of the rows."""
    random = np.random.default_rng(0)
    hidden = random.standard_normal((n_rows, 32), np.float32) / np.float32(32**0.5)
    X = hidden @ random.standard_normal((32, 384), np.float32)
    X += random.standard_normal(X.shape, np.float32) / 2
    scores = hidden @ random.standard_normal((32, 28)) + random.standard_normal((n_rows, 28)) / 2
    limits = np.quantile(scores, 1 - np.geomspace(0.25, 0.02, 28), axis=0).diagonal()
    return X, np.uint8(scores > limits)


def test_many_dense_rows_beside_xgboost(benchmark, report):
    """XGBoost's multi-output trees grow until they reach our F1, or four times our time.

    They get 32 bins and a tenth of the columns, which makes them quicker, and the threshold that
    is best on the test rows.
    """
    xgboost = pytest.importorskip("xgboost")
    X, X_test, Y, Y_test = train_test_split(
        *make_embeddings(105_000), test_size=5000, shuffle=False
    )
    model = benchmark.pedantic(make_model().fit, [X, Y])
    seconds, f1 = benchmark.stats["min"], f_score(Y_test, model.predict(X_test))

    params = {
        "objective": "binary:logistic",
        "multi_strategy": "multi_output_tree",
        "max_bin": 32,
        "colsample_bytree": 0.1,
        "nthread": 1,
    }
    start = time.process_time()
    table = xgboost.QuantileDMatrix(X, Y, max_bin=32, nthread=1)
    peer = xgboost.Booster(params, [table])
    their_seconds, their_f1 = time.process_time() - start, 0
    while their_f1 < f1 and their_seconds < 4 * seconds:
        start = time.process_time()
        peer.update(table, peer.num_boosted_rounds())
        their_seconds += time.process_time() - start
        chances = peer.inplace_predict(X_test)
        their_f1 = max(f_score(Y_test, chances > limit) for limit in np.arange(0.1, 0.5, 0.025))
    report(
        "100,000 x 384, 28 labels",
        seconds=seconds,
        f1=f1,
        xgboost_seconds=their_seconds,
        xgboost_f1=their_f1,
        xgboost_rounds=peer.num_boosted_rounds(),
    )


def test_a_million_features(benchmark, report):
    """Rows on 50 topics have 50 words each, a third of them from their topic's own thousand."""
    random, shape = np.random.default_rng(0), (10_000, 50)
    topics = random.integers(50, size=shape[0])
    on_topic = 1000 * topics[:, None] + random.zipf(1.5, shape) % 1000
    words = np.where(random.random(shape) < 1 / 3, on_topic, random.integers(10**6, size=shape))
    cells = np.indices(shape, np.int32)[0].ravel(), words.astype(np.int32).ravel()
    X = sparse.csr_array((random.random(words.size, np.float32), cells), (shape[0], 10**6))
    Y = random.random((shape[0], 30)) < random.random((50, 30))[topics] ** 6
    report("10,000 x 1,000,000", **compare(benchmark, [X], Y, 1))
