"""Prediction by packed trees, beside the library that defines them. One thread, the whole call."""

import time
import timeit

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import make_multilabel_classification
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.model_selection import train_test_split

from fastorder import OrderClassifier, Orders
from fastorder._learners.packed import walkers
from fastorder._learners.packed.forests import ForestModels
from fastorder._learners.pairwise.boosting import make_lightgbm

PEERS = {
    "forest": RandomForestClassifier,
    "extra-trees": ExtraTreesClassifier,
    "lightgbm": make_lightgbm,
}
# The peer fits only this many pairs, evenly spaced, and its time is scaled up to all of them.
N_PEER_PAIRS = 12
N_SINGLE_ROWS = 20


def best_seconds(call, repeat=3):
    return min(timeit.repeat(call, timer=time.process_time, number=1, repeat=repeat))


def load(request, name):
    if name == "generated":
        return make_multilabel_classification(1000, 40, n_classes=4, random_state=0)
    data = request.getfixturevalue("real_data")(name)
    return (data.X.toarray() if sparse.issparse(data.X) else data.X), data.Y


@pytest.mark.parametrize(
    ("name", "learner"),
    [
        *(("generated", learner) for learner in PEERS),
        pytest.param("enron", "forest", marks=pytest.mark.long),
        pytest.param("Yeast", "forest", marks=pytest.mark.long),
        pytest.param("Yeast", "lightgbm", marks=pytest.mark.long),
    ],
)
@pytest.mark.benchmark(group="predict_pair_proba on 30% of the rows")
def test_pair_proba(benchmark, report, request, monkeypatch, name, learner):
    X, Y = load(request, name)
    X, X_test, Y, _ = train_test_split(X.astype(np.float32), Y, test_size=0.3, random_state=0)
    model = OrderClassifier(learner, random_state=6, n_jobs=1).fit(X, Y)
    states = Orders.from_labels(Y).states
    sample = np.unique(np.arange(1, 2 * N_PEER_PAIRS, 2) * states.shape[1] // (2 * N_PEER_PAIRS))
    peers = [PEERS[learner]().set_params(random_state=6).fit(X, states[:, i]) for i in sample]

    proba = benchmark.pedantic(model.predict_pair_proba, [X_test], rounds=5)
    for pair, peer in zip(sample, peers, strict=True):
        assert_allclose(proba[:, pair, peer.classes_], peer.predict_proba(X_test), atol=1e-12)

    def peer_seconds(rows):
        seconds = best_seconds(lambda: [peer.predict_proba(rows) for peer in peers])
        return seconds * states.shape[1] / len(sample)

    # A different row each time, so that its paths are not in the cache already.
    rows = X_test[:N_SINGLE_ROWS, None]
    one_row = best_seconds(lambda: [model.predict_pair_proba(row) for row in rows]) / len(rows)
    batch = best_seconds(lambda: model.predict_pair_proba(X_test))
    peer_batch = peer_seconds(X_test)
    monkeypatch.setattr(walkers, "HAS_AVX2", False)
    portable = best_seconds(lambda: model.predict_pair_proba(X_test))
    report(
        f"{name}, {learner}, {len(X_test)} rows",
        batch_ms_per_row=1e3 * batch / len(X_test),
        batch_gain=peer_batch / batch,
        portable_gain=peer_batch / portable,
        one_row_ms=1e3 * one_row,
        one_row_gain=peer_seconds(rows[0]) / one_row,
    )


@pytest.mark.parametrize("n_features", [2**11, 2**21, 2**30], ids=["2^11", "2^21", "2^30"])
@pytest.mark.benchmark(group="100 trees, 2,000 sparse rows of 40 cells, by the number of columns")
def test_wide_sparse(benchmark, report, n_features):
    """The same trees and rows, with the columns spread further and further apart."""
    rng = np.random.default_rng(0)
    narrow = sparse.csr_array(rng.random((2000, 2**11)) * (rng.random((2000, 2**11)) < 40 / 2**11))
    y = narrow @ rng.normal(size=2**11) > 0
    forest = RandomForestClassifier(random_state=0, max_depth=40).fit(narrow, y)
    packed = ForestModels.keep(forest, np.arange(2), 2)
    spread = n_features // 2**11
    tests = packed.splits["test"]
    tests[:] = tests // 2 * spread * 2 + tests % 2
    models = ForestModels.join([packed], n_features, 2)
    X = sparse.csr_array((narrow.data, narrow.indices * spread, narrow.indptr), (2000, n_features))

    proba = benchmark.pedantic(models.predict, [X, 1], rounds=5)
    assert_allclose(proba[:, 0], forest.predict_proba(narrow), atol=1e-12)
    rows = [X[[row]] for row in range(N_SINGLE_ROWS)]
    report(
        f"{n_features:,} sparse columns",
        batch_us_per_row=1e6 * best_seconds(lambda: models.predict(X, 1)) / 2000,
        one_row_us=1e6 * best_seconds(lambda: [models.predict(row, 1) for row in rows]) / len(rows),
    )
