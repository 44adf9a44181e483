"""The whole `fit` of the pair forests, in CPU time on one thread, beside scikit-learn and oneDAL.

All fit the same pairs. The others get X by column, and dense unless it is large, which is how they
fit fastest. oneDAL (`scikit-learn-intelex`) takes part if it is installed.
"""

import _thread
import multiprocessing
import sys
import threading
import time
from importlib.util import find_spec

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

from fastorder import OrderClassifier, Orders
from fastorder._ext.trees.random_forest.grow import usable_paths
from fastorder._learners.random_forest import learner as forest

SETS = "enron", "medical", "Yeast", "PlantPseAAC", "Water-quality", "emotions", "cal500"
N_LABELS = 5

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory in /proc")


def cpu_seconds(call, *arguments):
    start = time.process_time()
    call(*arguments)
    return time.process_time() - start


def best_of_three(call, *arguments):
    return min(cpu_seconds(call, *arguments) for _ in range(3))


def load_rows(data, noise):
    """A random 70% of the rows, and labels from rare to common with this share flipped."""
    X, _, Y, _ = train_test_split(data.X, data.Y, test_size=0.3, random_state=0)
    places = (np.arange(N_LABELS) + 0.5) * Y.shape[1] / N_LABELS
    Y = Y[:, Y.sum(axis=0).argsort(kind="stable")[places.astype(int)]]
    X = X.toarray() if sparse.issparse(X) else X
    return X.astype(np.float32), Y ^ (np.random.default_rng(0).random(Y.shape) < noise)


def make_model(n_trees=100):
    return OrderClassifier(estimator_params={"n_estimators": n_trees}, n_jobs=1, random_state=6)


def make_peers():
    peers = {"scikit_learn": RandomForestClassifier(n_jobs=1, random_state=6)}
    if find_spec("sklearnex"):
        from sklearnex import ensemble

        peers["onedal"] = ensemble.RandomForestClassifier(n_jobs=1, random_state=6)
    return peers


def compare(benchmark, monkeypatch, X, Y):
    """Our milliseconds per forest, and how many times faster than scikit-learn everyone is."""
    model, seconds = make_model(), {}
    *slower, fastest = usable_paths()
    for path in slower:
        with monkeypatch.context() as patch:
            patch.setattr(forest, "usable_paths", lambda path=path: [path])
            seconds[path] = best_of_three(model.fit, X, Y)
    seconds[fastest] = benchmark.pedantic(best_of_three, [model.fit, X, Y])

    states, columns = Orders.from_labels(Y).states.T, np.asfortranarray(X)
    proba = model.predict_pair_proba(X[:20])
    for name, peer in make_peers().items():
        seconds[name] = 0
        for pair, y in enumerate(states):
            seconds[name] += best_of_three(peer.fit, columns, y)
            if name == "scikit_learn":
                assert_allclose(proba[:, pair, peer.classes_], peer.predict_proba(X[:20]), 0, 1e-12)
    theirs = seconds.pop("scikit_learn")
    ratios = {name: theirs / taken for name, taken in seconds.items()}
    return {"ms_per_forest": 1e3 * seconds[fastest] / len(states), **ratios}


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
def test_real_sets(benchmark, report, monkeypatch, real_data, name, noise):
    figures = compare(benchmark, monkeypatch, *load_rows(real_data(name), noise))
    report(f"{name}, noise {noise}", **figures)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "params", [{"verbose": 1}, {"ccp_alpha": 0}, {"class_weight": "balanced"}], ids=str
)
def test_parameters_that_keep_the_speed(benchmark, report, params):
    X, Y = generate("continuous", 1000)
    plain = best_of_three(make_model().fit, X, Y)
    model = make_model().set_params(estimator_params={"n_estimators": 100, **params})
    seconds = benchmark.pedantic(best_of_three, [model.fit, X, Y])
    report(str(params), seconds=seconds, times_as_long_as_without=seconds / plain)


def read_status(field):
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith(field)) * 1024 / 1e6


def measure_fit(who, X, Y, n_trees):
    """CPU seconds, and the most megabytes that the process holds beyond what it had."""
    model, peer = make_model(n_trees), RandomForestClassifier(n_trees, random_state=6)
    states = Orders.from_labels(Y).states

    def fit():
        if who == "ours":
            return model.fit(X, Y)
        columns = X.tocsc() if sparse.issparse(X) else X
        return [clone(peer).fit(columns, y) for y in states.T]

    with open("/proc/self/clear_refs", "w") as peak:
        peak.write("5")
    before = read_status("VmRSS")
    return cpu_seconds(fit), read_status("VmHWM") - before


def compare_with_memory(benchmark, X, Y, n_trees):
    def measure(who):
        with multiprocessing.get_context("spawn").Pool(1) as fresh:
            return fresh.apply(measure_fit, [who, X, Y, n_trees])

    seconds, megabytes = benchmark.pedantic(measure, ["ours"])
    their_seconds, their_megabytes = measure("theirs")
    return {
        "seconds": seconds,
        "over_scikit_learn": their_seconds / seconds,
        "megabytes": megabytes,
        "scikit_learn_megabytes": their_megabytes,
    }


@pytest.mark.long
@on_linux
def test_imdb(benchmark, report, real_data):
    data = real_data("Imdb")
    X, _, Y, _ = train_test_split(data.X.astype(np.float32), data.Y, test_size=0.3, random_state=0)
    commonest = np.argsort(-Y.sum(axis=0))[:3]
    report("Imdb, 3 labels, 1 tree", **compare_with_memory(benchmark, X, Y[:, commonest], 1))


@pytest.mark.filterwarnings("error:Fitting a model")
def test_the_wait_for_the_warning_of_a_long_fit(benchmark, report, real_data):
    """The default forests on Imdb. The warning is made an error, which ends the fit."""
    data = real_data("Imdb")

    def fit_until_warned():
        with pytest.raises((UserWarning, MemoryError), match="a model for each pair") as caught:
            make_model().fit(data.X, data.Y)
        return str(caught.value)

    message = benchmark.pedantic(fit_until_warned)
    report(message, seconds_until_warned=benchmark.stats["min"])


@pytest.mark.long
@on_linux
@pytest.mark.parametrize("scale", [1, 10])
@pytest.mark.parametrize("kind", ["continuous", "two-valued", "sparse"])
def test_ten_times_the_rows(benchmark, report, kind, scale):
    X, Y = generate(kind, scale * (1000 if kind == "sparse" else 10_000))
    figures = compare_with_memory(benchmark, X, Y, 2)
    report(f"{kind}, {X.shape[0]:,} x {X.shape[1]:,}, 3 labels, 2 trees", **figures)


@pytest.mark.long
@pytest.mark.parametrize("kind", ["continuous", "two-valued", "sparse"])
def test_the_wait_after_ctrl_c(benchmark, report, kind):
    """The longest wait, with Ctrl-C at several moments of preparing X and growing large trees."""
    X, Y = generate(kind, {"continuous": 500_000, "two-valued": 200_000, "sparse": 30_000}[kind])
    model = make_model().set_params(estimator__max_features=None)

    def interrupt(delay):
        threading.Timer(delay, _thread.interrupt_main).start()
        start = time.perf_counter()
        with pytest.raises(KeyboardInterrupt):
            model.fit(X, Y)
        return time.perf_counter() - start - delay

    waits = benchmark.pedantic(lambda: [interrupt(delay) for delay in (0.1, 0.5, 3)])
    report(f"Ctrl-C, {kind}, {X.shape[0]:,} x {X.shape[1]:,}", seconds=max(waits))
