"""Fit time, predict time, memory and F1 of the learners. Ratios are in each `extra_info`."""

import multiprocessing
import os
import pickle
import re
import time
import timeit
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from joblib.externals.loky import get_reusable_executor
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_multilabel_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split

import fastorder
from fastorder import OrderClassifier, Orders, datasets
from fastorder._learners import LEARNERS

each_learner = pytest.mark.parametrize("learner", LEARNERS)
on_linux = pytest.mark.skipif(not Path("/proc/self").exists(), reason="reads peak memory in /proc")

# scikit-learn's own forests are fitted for every 40th pair of enron, and their cost scaled up.
ENRON_STRIDE = 40


def make_model(learner):
    return OrderClassifier(learner, random_state=6)


def split(X, Y):
    """Training features, test features, training labels, test labels."""
    return train_test_split(X, Y, test_size=0.3, random_state=0)


def load_split(path):
    """Dense, because scikit-learn's trees fit these sets faster that way."""
    data = datasets.load(path)
    return split(data.X.astype(np.float32).toarray(), data.Y)


def example_f1(Y, predicted):
    return f1_score(Y, predicted, average="samples", zero_division=1)


def assert_beats_commonest_labels(Y_train, Y_test, predicted):
    commonest = np.argsort(-Y_train.sum(axis=0))[: round(Y_train.sum(axis=1).mean())]
    guess = np.zeros_like(Y_test)
    guess[:, commonest] = 1
    assert (predicted == Y_test).mean() > (guess == Y_test).mean()


def best_seconds(call, repeat=3):
    return min(timeit.repeat(call, number=1, repeat=repeat))


def compare_with_scikit_learn(benchmark, model, X, Y, X_test, stride):
    """Time `predict_pair_proba` beside scikit-learn's forests for a sample of the pairs."""
    states = Orders.from_labels(Y).states
    sample = range(stride // 2, states.shape[1], stride)
    forests = [RandomForestClassifier(random_state=6).fit(X, states[:, pair]) for pair in sample]
    scale = states.shape[1] / len(sample)

    model.set_params(n_jobs=1)
    proba = benchmark.pedantic(model.predict_pair_proba, [X_test], rounds=3)
    for pair, forest in zip(sample, forests, strict=True):
        assert_allclose(proba[:, pair, forest.classes_], forest.predict_proba(X_test), atol=1e-12)

    def theirs(rows):
        return scale * best_seconds(lambda: [forest.predict_proba(rows) for forest in forests])

    # A different row each time, so that its paths are not in the cache already.
    rows = X_test[:20, None]
    figures = {
        "megabytes": (
            len(pickle.dumps(model)) / 1e6,
            scale * len(pickle.dumps(forests)) / 1e6,
        ),
        "batch_seconds_per_row": (
            benchmark.stats["min"] / len(X_test),
            theirs(X_test) / len(X_test),
        ),
        "one_row_seconds": (
            best_seconds(lambda: [model.predict_pair_proba(row) for row in rows]) / len(rows),
            theirs(rows[0]),
        ),
    }
    for name, (packed, original) in figures.items():
        benchmark.extra_info[name] = {"packed": packed, "scikit-learn": original}
        benchmark.extra_info[name]["gain"] = original / packed
    benchmark.extra_info["sample"] = {
        "pairs": len(sample),
        # Near 1 if the sample's trees are as large as those of all pairs.
        "relative_size": scale
        * sum(tree.get_n_leaves() - 1 for forest in forests for tree in forest)
        / len(model._fitted.model.pairs.forests.splits),
    }


@pytest.fixture(scope="module")
def generated():
    return split(*make_multilabel_classification(600, 40, n_classes=4, random_state=0))


@pytest.fixture(scope="module")
def forest(generated):
    X, _, Y, _ = generated
    return make_model("forest").set_params(n_jobs=1).fit(X, Y)


@each_learner
def test_fit_and_predict(benchmark, generated, learner):
    X, X_test, Y, Y_test = generated
    model = make_model(learner).set_params(n_jobs=1)
    predicted = benchmark.pedantic(lambda: model.fit(X, Y).predict(X_test))
    benchmark.extra_info["f1"] = example_f1(Y_test, predicted)
    assert_beats_commonest_labels(Y, Y_test, predicted)


def test_packed_forests(benchmark, generated, forest):
    X, X_test, Y, _ = generated
    compare_with_scikit_learn(benchmark, forest, X, Y, X_test, stride=1)


def test_save_and_load(benchmark, generated, forest, tmp_path):
    def round_trip():
        forest.save(tmp_path / "model")
        return fastorder.load(tmp_path / "model")

    loaded = benchmark.pedantic(round_trip, rounds=5)
    assert_array_equal(loaded.predict(generated[1]), forest.predict(generated[1]))


def in_fresh_process(function, *arguments):
    """So that the peak memory is that of the one call."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def peak_megabytes():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e6


def timed_fit(learner, X, Y):
    """The model and its fit's times. The workers' CPU time is known once they have ended."""
    start = os.times()
    model = make_model(learner).fit(X, Y)
    seconds = os.times().elapsed - start.elapsed
    get_reusable_executor(reuse=True).shutdown(wait=True)
    return model, {"fit_seconds": seconds, "fit_cpu_seconds": sum(os.times()[:4]) - sum(start[:4])}


def fit_and_save(learner, data_path, model_path):
    X, _, Y, _ = load_split(data_path)
    model, figures = timed_fit(learner, X, Y)
    model.metadata_ = figures
    model.save(model_path)
    return {**figures, "peak_megabytes": peak_megabytes()}


@pytest.fixture
def enron_path(request):
    """Where `test_enron_fit` leaves a learner's model for the benchmarks after it."""
    return lambda learner: request.config.cache.mkdir("enron") / f"{learner}.fastorder"


@pytest.fixture
def enron_model(enron_path):
    def load(learner):
        if not enron_path(learner).exists():
            pytest.skip(f"run test_enron_fit[{learner}] first")
        return fastorder.load(enron_path(learner))

    return load


@pytest.fixture(scope="module")
def enron(shared):
    return load_split(shared / "data/enron.arff")


@pytest.mark.long
@on_linux
@each_learner
def test_enron_fit(benchmark, shared, enron, enron_path, learner):
    arguments = fit_and_save, learner, shared / "data/enron.arff", enron_path(learner)
    benchmark.extra_info.update(benchmark.pedantic(in_fresh_process, arguments))
    benchmark.extra_info["file_megabytes"] = enron_path(learner).stat().st_size / 1e6
    _, X_test, Y, Y_test = enron
    marginals = fastorder.load(enron_path(learner)).predict_proba(X_test[:64])
    assert_beats_commonest_labels(Y, Y_test[:64], np.argmax(marginals, axis=2).T)


@pytest.mark.long
@each_learner
def test_enron_predict(benchmark, enron, enron_model, learner):
    _, X_test, Y, Y_test = enron
    model = enron_model(learner)
    orders = benchmark.pedantic(model.predict_orders, [X_test], rounds=2)
    rows = X_test[:20, None]
    benchmark.extra_info.update(
        seconds_per_row=benchmark.stats["min"] / len(X_test),
        one_row_seconds=best_seconds(lambda: [model.predict(row) for row in rows]) / len(rows),
        load_seconds=best_seconds(lambda: enron_model(learner)),
        f1=example_f1(Y_test, model.predict(X_test)),
        f1_paper_rule=example_f1(Y_test, orders.to_labels("paper")),
    )
    assert orders.optimal.all()
    assert_beats_commonest_labels(Y, Y_test, orders.to_labels())


@pytest.mark.long
def test_enron_packed_forests(benchmark, enron, enron_model):
    X, X_test, Y, _ = enron
    compare_with_scikit_learn(benchmark, enron_model("forest"), X, Y, X_test, ENRON_STRIDE)


@pytest.mark.long
def test_enron_joint_forest_gain(benchmark, enron, enron_model):
    """In CPU time. The per-pair fit's is the one that `test_enron_fit` recorded."""
    X, X_test, Y, Y_test = enron

    def cpu_seconds(call):
        start = time.process_time()
        assert_beats_commonest_labels(Y, Y_test, call())
        return time.process_time() - start

    pairs, joint = enron_model("forest"), make_model("joint-forest")
    slow = pairs.metadata_["fit_cpu_seconds"] + cpu_seconds(lambda: pairs.predict(X_test))
    fast = benchmark.pedantic(cpu_seconds, [lambda: joint.fit(X, Y).predict(X_test)])
    benchmark.extra_info.update(pair_cpu_seconds=slow, joint_cpu_seconds=fast, gain=slow / fast)


def fit_and_predict_joint(data_path):
    X, X_test, Y, Y_test = load_split(data_path)
    model, figures = timed_fit("joint-forest", X, Y)
    start = time.process_time()
    with warnings.catch_warnings(record=True) as caught:
        predicted = model.predict(X_test)
    figures["warnings"] = [str(warning.message) for warning in caught]
    figures["predict_cpu_seconds"] = time.process_time() - start
    figures["peak_megabytes"] = peak_megabytes()
    assert_beats_commonest_labels(Y, Y_test, predicted)
    megabytes = len(pickle.dumps(model)) / 1e6
    return {**figures, "model_megabytes": megabytes, "f1": example_f1(Y_test, predicted)}


@pytest.mark.long
@on_linux
def test_delicious(benchmark, shared):
    arguments = fit_and_predict_joint, shared / "data/delicious.arff"
    benchmark.extra_info.update(benchmark.pedantic(in_fresh_process, arguments))
    assert benchmark.extra_info["peak_megabytes"] < 4000
