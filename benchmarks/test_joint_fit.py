"""The joint forest's whole `fit`, in CPU time on one thread, beside scikit-learn.

scikit-learn grows a few regression trees on the same kind of projection of Y, from the form of X
that it fits fastest.
"""

import time

import numpy as np
import pytest
from scipy import sparse
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import train_test_split

from fastorder import OrderClassifier, datasets

pytestmark = [pytest.mark.long, pytest.mark.benchmark(timer=time.process_time)]


def compare(benchmark, forms, Y, n_theirs):
    model = OrderClassifier("joint-forest", n_jobs=1, random_state=0)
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


@pytest.mark.parametrize(
    ("name", "n_theirs"), [("bibtex.arff", 10), ("delicious.arff", 5), ("Imdb.arff.gz", 1)]
)
def test_real_sets(benchmark, report, shared, name, n_theirs):
    data = datasets.load(shared / "data" / name)
    X, _, Y, _ = train_test_split(data.X.astype(np.float32), data.Y, test_size=0.3, random_state=0)
    report(name, **compare(benchmark, [X, X.toarray()], Y, n_theirs))


def test_a_million_features(benchmark, report):
    """Rows on 50 topics have 50 words each, a third of them from their topic's own thousand."""
    random, shape = np.random.default_rng(0), (10_000, 50)
    topics = random.integers(50, size=shape[0])
    own = 1000 * topics[:, None] + random.zipf(1.5, shape) % 1000
    words = np.where(random.random(shape) < 1 / 3, own, random.integers(10**6, size=shape))
    cells = np.indices(shape, np.int32)[0].ravel(), words.astype(np.int32).ravel()
    X = sparse.csr_array((random.random(words.size, np.float32), cells), (shape[0], 10**6))
    Y = random.random((shape[0], 30)) < random.random((50, 30))[topics] ** 6
    report("10,000 x 1,000,000", **compare(benchmark, [X], Y, 1))
