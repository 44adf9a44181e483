"""The whole `fit` of the pair forests, in CPU time on one thread, beside scikit-learn and oneDAL.

The others fit an even sample of the pairs, and their time is scaled up to all pairs. They get the
form of X that they fit fastest. oneDAL (`scikit-learn-intelex`) takes part if it is installed.
"""

import time
from importlib.util import find_spec

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
from test_learner_speed import in_fresh_process, on_linux

from fastorder import OrderClassifier, Orders, datasets
from fastorder._ext.trees.grow import usable_paths
from fastorder._learners import forest

# Each set's `labels` argument, where its file needs one.
SETS = {
    "enron": None,
    "medical": None,
    "Yeast": 14,
    "PlantPseAAC": None,
    "Water-quality": 14,
    "emotions": None,
    "cal500": None,
}
MAX_LABELS = 60  # of cal500's 174, every third is kept
SAMPLED_PAIRS = 15


def cpu_seconds(call, *arguments):
    start = time.process_time()
    call(*arguments)
    return time.process_time() - start


def load_rows(shared, name, noise=0.0):
    """A random 70% of the rows, with this share of the labels flipped."""
    data = datasets.load(shared / f"data/{name}.arff", SETS[name])
    X, _, Y, _ = train_test_split(data.X, data.Y, test_size=0.3, random_state=0)
    Y = Y[:, :: -(-Y.shape[1] // MAX_LABELS)]
    X = X.toarray() if sparse.issparse(X) else X
    return X.astype(np.float32), Y ^ (np.random.default_rng(0).random(Y.shape) < noise)


def make_model(n_trees=100):
    return OrderClassifier(estimator_params={"n_estimators": n_trees}, n_jobs=1, random_state=6)


def make_peers(n_trees=100):
    peers = {"scikit_learn": RandomForestClassifier(n_trees, n_jobs=1, random_state=6)}
    if find_spec("sklearnex"):
        from sklearnex import ensemble

        peers["onedal"] = ensemble.RandomForestClassifier(n_trees, n_jobs=1, random_state=6)
    return peers


def compare(benchmark, monkeypatch, X, Y):
    """Our milliseconds per forest, and how many times faster each path is than each peer."""
    model, seconds = make_model(), {}
    *slower, fastest = usable_paths()
    for path in slower:
        with monkeypatch.context() as patch:
            patch.setattr(forest, "usable_paths", lambda path=path: [path])
            seconds[path] = cpu_seconds(model.fit, X, Y)
    seconds[fastest] = benchmark.pedantic(cpu_seconds, [model.fit, X, Y])

    states = Orders.from_labels(Y).states
    n_pairs = states.shape[1]
    sample = np.unique(((np.arange(SAMPLED_PAIRS) + 0.5) * n_pairs / SAMPLED_PAIRS).astype(int))
    proba, columns = model.predict_pair_proba(X[:20]), np.asfortranarray(X)
    theirs = {}
    for name, peer in make_peers().items():
        fitted = [clone(peer) for _ in sample]
        spent = 0
        for pair, own in zip(sample, fitted, strict=True):
            spent += cpu_seconds(own.fit, columns, states[:, pair])
            if name == "scikit_learn":
                assert_allclose(proba[:, pair, own.classes_], own.predict_proba(X[:20]), atol=1e-12)
        theirs[name] = spent * n_pairs / len(sample)
        if name == "scikit_learn":
            n_splits = sum(tree.get_n_leaves() - 1 for own in fitted for tree in own)
    return {
        "ms_per_forest": 1e3 * seconds[fastest] / n_pairs,
        **{
            f"{path}_over_scikit_learn": theirs["scikit_learn"] / own
            for path, own in seconds.items()
        },
        **{f"{fastest}_over_{name}": own / seconds[fastest] for name, own in theirs.items()},
        # Near 1 if the sample's trees are as large as those of all pairs.
        "sample_size": n_splits
        * n_pairs
        / len(sample)
        / len(model._fitted.model.pairs.forests.splits),
    }


def generate(kind, n_rows):
    """Three labels that follow ten features, with noise."""
    random = np.random.default_rng(0)
    if kind == "sparse":
        X = sparse.random(n_rows, 100_000, 0.001, "csr", np.float32, random)
        signal = X @ random.normal(size=(100_000, 3))
    else:
        X = random.random((n_rows, 500 if kind == "two-valued" else 100), np.float32)
        X = (X < 0.1).astype(np.float32) if kind == "two-valued" else X
        signal = X[:, :10] @ random.normal(size=(10, 3))
    scores = signal + random.normal(size=signal.shape) * signal.std(axis=0) / 2
    return X, scores > np.quantile(scores, 0.7, axis=0)


def test_a_few_hundred_rows(benchmark, report, monkeypatch):
    """Three pairs only, so what a call costs beside its trees counts."""
    X, Y = generate("continuous", 200)
    make_model().fit(X, Y)
    report("200 x 100, 3 labels", **compare(benchmark, monkeypatch, X, Y))


@pytest.mark.long
@pytest.mark.parametrize(("name", "noise"), [*((name, 0) for name in SETS), ("enron", 0.3)])
def test_real_sets(benchmark, report, monkeypatch, shared, name, noise):
    figures = compare(benchmark, monkeypatch, *load_rows(shared, name, noise))
    report(f"{name}, noise {noise}", **figures)


def read_status(field):
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith(field)) * 1024 / 1e6


def measure_fit(who, X, Y, n_trees):
    """CPU seconds, and the most megabytes that the process holds beyond what it had."""
    model, peer = make_model(n_trees), make_peers(n_trees)["scikit_learn"]
    states = Orders.from_labels(Y).states

    def fit():
        if who == "ours":
            return model.fit(X, Y)
        columns = X.tocsc() if sparse.issparse(X) else X
        return [clone(peer).fit(columns, own) for own in states.T]

    with open("/proc/self/clear_refs", "w") as peak:
        peak.write("5")
    before = read_status("VmRSS")
    return cpu_seconds(fit), read_status("VmHWM") - before


def compare_with_memory(benchmark, X, Y, n_trees):
    seconds, megabytes = benchmark.pedantic(in_fresh_process, [measure_fit, "ours", X, Y, n_trees])
    their_seconds, their_megabytes = in_fresh_process(measure_fit, "theirs", X, Y, n_trees)
    return {
        "seconds": seconds,
        "over_scikit_learn": their_seconds / seconds,
        "megabytes": megabytes,
        "scikit_learn_megabytes": their_megabytes,
    }


@pytest.mark.long
@on_linux
def test_imdb(benchmark, report, shared):
    data = datasets.load(shared / "data/Imdb.arff.gz")
    X, _, Y, _ = train_test_split(data.X.astype(np.float32), data.Y, test_size=0.3, random_state=0)
    commonest = np.argsort(-Y.sum(axis=0))[:3]
    report("Imdb, 3 labels, 3 trees", **compare_with_memory(benchmark, X, Y[:, commonest], 3))


@pytest.mark.long
@on_linux
@pytest.mark.parametrize("scale", [1, 10])
@pytest.mark.parametrize("kind", ["continuous", "two-valued", "sparse"])
def test_ten_times_the_rows(benchmark, report, kind, scale):
    X, Y = generate(kind, scale * (1000 if kind == "sparse" else 10_000))
    figures = compare_with_memory(benchmark, X, Y, 5)
    report(f"{kind}, {X.shape[0]:,} x {X.shape[1]:,}, 3 labels, 5 trees", **figures)
