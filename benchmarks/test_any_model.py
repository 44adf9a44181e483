"""A network's scores, models per label and the linear learner: the figures of docs/learners.md."""

import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import combinations

import numpy as np
import pytest
from robustness import TEN, fit, read, split
from scipy import sparse
from scipy.special import expit
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

from fastorder import OrderClassifier, Orders, solve
from fastorder.metrics import f_score

pytestmark = pytest.mark.filterwarnings("ignore:Label not", "ignore:Stochastic", "ignore:Liblinear")
long = pytest.mark.long
TEXTS = ("medical", "enron", "bibtex")


@pytest.fixture(autouse=True)
def one_thread():
    with threadpool_limits(1):
        yield


def seconds(work, rounds=1):
    """The least CPU time of these rounds."""
    times = []
    for _ in range(rounds):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def macro_f1(truth, predicted):
    return f1_score(truth, predicted, average="macro", zero_division=0)


@long
@pytest.mark.parametrize(
    ("noise", "gain"),
    [pytest.param(0, 0.025, marks=pytest.mark.xfail(reason="the gain is 0.022")), (0.2, 0.05)],
)
def test_a_networks_probabilities(noise, gain, shared, benchmark, report):
    def work(name):
        X, Y, X_test, truth = split(shared, name, noise)
        first = int(0.7 * len(Y))
        scaler = "passthrough" if sparse.issparse(X) else StandardScaler()
        network = make_pipeline(scaler, MLPClassifier(random_state=0))
        network.fit(X[:first].astype("f"), Y[:first])
        held, new = (network.predict_proba(own.astype("f")) for own in (X[first:], X_test))
        tuned = max(np.arange(1, 20) / 20, key=lambda cut: f_score(Y[first:], held > cut))
        ours = (
            fit(held, Y[first:], "precomputed", rule="f1", noise=own)[0].predict(new)
            for own in (None, "auto")
        )
        return [f_score(truth, labels) for labels in (new > 0.5, new > tuned, *ours)]

    half, tuned, plain, auto = benchmark.pedantic(lambda: np.mean([*map(work, TEN)], axis=0))
    report(f"network at noise {noise}", half=half, tuned=tuned, precomputed=plain, auto=auto)
    assert (auto if noise else plain) >= max(half, tuned) + gain


def test_speed_on_given_scores(benchmark, report):
    random = np.random.default_rng(0)
    logits = random.normal(size=(20_000, 8)) @ random.normal(0, 0.6, (8, 100)) - 4.5
    Y = random.random(logits.shape) < expit(logits + random.normal(size=(20_000, 1)))
    scores = expit(1.3 * logits + random.normal(0, 0.5, logits.shape))
    model = OrderClassifier("precomputed", rule="f1", n_jobs=1)
    fit_seconds = benchmark.pedantic(seconds, [lambda: model.fit(scores[::2], Y[::2]), 3])
    per_row = seconds(lambda: model.predict(scores[1::2]), 3) / 10_000
    report("10,000 rows of 100 scores", fit_seconds=fit_seconds, predict_us=1e6 * per_row)
    assert f_score(Y[1::2], model.predict(scores[1::2])) > f_score(Y[1::2], scores[1::2] > 0.5)


@long
@pytest.mark.parametrize("name", ["enron", "medical"])
def test_speed_of_lightgbm_per_label(name, shared, benchmark, report):
    """The time per pair is that of 60 pairs at random, less the overhead of their calls."""
    X, Y, _, _ = split(shared, name)
    fit(X[:20], Y[:20, :2], "lightgbm")  # the first fit pays for imports
    pairs = np.random.default_rng(0).permutation([*combinations(range(Y.shape[1]), 2)])
    sample = [
        fit(X, Y[:, pair], "lightgbm")[1] - fit(X, 0 * Y[:, pair], "lightgbm")[1]
        for pair in pairs[:60]
    ]
    _, per_label = benchmark.pedantic(fit, [X, Y, "lightgbm"], {"per": "label"})
    per_pair = np.mean(sample) * len(pairs)
    report(
        f"LightGBM on {name}", per_label=per_label, per_pair=per_pair, ratio=per_pair / per_label
    )
    assert per_pair > per_label


@long
@pytest.mark.parametrize("noise", [0, 0.3])
def test_accuracy_of_lightgbm_per_label(noise, shared, benchmark, report):
    names = "log_loss", "order_accuracy", "order_f1", "rule_f1", "seconds"

    def work(name, per):
        X, Y, X_test, truth = split(shared, name, noise)
        model, cost = fit(X, Y, "lightgbm", per=per)
        proba, states = model.predict_pair_proba(X_test), Orders.from_labels(truth).states
        chances = np.take_along_axis(proba, states[..., None].astype(int), 2)
        orders = solve(proba)
        figures = [
            -np.log(chances.clip(1e-6)).mean(),
            (orders.states == states).mean(),
            f_score(truth, orders.to_labels()),
            f_score(truth, model.set_params(rule="f1").predict(X_test)),
            cost,
        ]
        report(f"{name} at noise {noise}, per {per}", **dict(zip(names, figures, strict=True)))
        return figures

    def compare():
        return [np.mean([work(name, per) for name in TEN[:8]], 0) for per in ("label", "pair")]

    label, pair = benchmark.pedantic(compare)
    for per, means in (("label", label), ("pair", pair)):
        report(f"mean at noise {noise}, per {per}", **dict(zip(names, means, strict=True)))
    assert label[0] <= pair[0]
    assert label[1] >= pair[1]


@cache
def split_text(shared, name, embedded):
    """On the words, or on unit vectors of 256 SVD components of their TF-IDF."""
    embedding = make_pipeline(TfidfTransformer(), TruncatedSVD(256, random_state=0), Normalizer())
    return split(
        shared, name, X=embedding.fit_transform(read(shared, name)[0]) if embedded else None
    )


def predict_by_tuned_svm(X, Y, X_test):
    """One-vs-rest, with the C and the threshold that are best on the last quarter of the rows."""

    def score(C, X, Y, X_test):
        columns = [
            LinearSVC(C=C, dual=True, max_iter=200, random_state=0)
            .fit(X, y)
            .decision_function(X_test)
            if y.any()
            else np.full(X_test.shape[0], -np.inf)
            for y in Y.T
        ]
        return np.column_stack(columns)

    first, found = 3 * len(Y) // 4, {}
    for C in (0.01, 0.03, 0.1, 0.3) if sparse.issparse(X) else (0.3, 1, 3):
        scores = score(C, X[:first], Y[:first], X[first:])
        found |= {(C, cut): f_score(Y[first:], scores > cut) for cut in np.arange(-8, 2) / 10}
    C, cut = max(found, key=found.get)
    return score(C, X, Y, X_test) > cut


@long
@pytest.mark.parametrize("embedded", [True, False], ids=["embedded", "words"])
def test_accuracy_of_the_linear_learner(embedded, shared, benchmark, report):
    def work(name):
        X, Y, X_test, truth = split_text(shared, name, embedded)
        model, peer = fit(X, Y, "linear", rule="f1")[0], predict_by_tuned_svm(X, Y, X_test)
        figures = {
            "f1": f_score(truth, model.predict(X_test)),
            "svm_f1": f_score(truth, peer),
            "macro": macro_f1(truth, model.set_params(rule="macro-f1").predict(X_test)),
            "svm_macro": macro_f1(truth, peer),
        }
        report(f"{name}, {'embedded' if embedded else 'words'}", **figures)
        return list(figures.values())

    f1, svm_f1, macro, svm_macro = benchmark.pedantic(lambda: np.transpose([*map(work, TEXTS)]))
    assert (f1 >= ([0.82, 0.615, 0.495] if embedded else svm_f1)).all()
    assert macro.mean() >= svm_macro.mean()


@long
@pytest.mark.parametrize("name", TEXTS)
def test_speed_of_the_linear_learner(name, shared, benchmark, report):
    X, Y, _, _ = split_text(shared, name, True)
    ours = benchmark.pedantic(seconds, [lambda: fit(X, Y, "linear"), 3])
    theirs = seconds(lambda: OneVsRestClassifier(LinearSVC()).fit(X, Y), 1 + 2 * (name != "bibtex"))
    report(f"linear on {name}", seconds=ours, svm_seconds=theirs, ratio=theirs / ours)
    assert ours < theirs


def fit_wide_data():
    """In a process of its own, for its peak memory. The SVM is timed on a tenth of the labels."""
    random, n, width = np.random.default_rng(0), 55_000, 100_000
    frequencies = 1 / (np.arange(width) + 10)
    words = random.choice(width, 60 * n, p=frequencies / frequencies.sum())
    X = sparse.csr_matrix((np.ones(60 * n), words, 60 * np.arange(n + 1)), (n, width))
    X.sum_duplicates()
    X = TfidfTransformer().fit_transform(X)
    signal = X[:, :5000] @ (random.normal(size=(5000, 100)) * (random.random((5000, 100)) < 0.05))
    Y = signal / signal.std(axis=0) + random.normal(0, 0.3, signal.shape) > 2.2
    with threadpool_limits(1):
        model, ours = fit(X[:50_000], Y[:50_000], "linear", rule="f1")
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        peer = OneVsRestClassifier(LinearSVC())
        theirs = 10 * seconds(lambda: peer.fit(X[:50_000], Y[:50_000, :10]))
    f1 = f_score(Y[50_000:], model.predict(X[50_000:]))
    return {"seconds": ours, "svm_seconds": theirs, "peak_gigabytes": peak, "f1": f1}


@long
def test_the_linear_learner_on_wide_data(benchmark, report):
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        figures = benchmark.pedantic(lambda: pool.submit(fit_wide_data).result())
    report("50,000 rows of 100,000 columns", **figures)
    assert figures["peak_gigabytes"] <= 2
    assert figures["seconds"] <= figures["svm_seconds"]


@long
@pytest.mark.parametrize(
    ("learner", "per"),
    [
        ("forest", "pair"),
        ("forest", "label"),
        ("extra-trees", "label"),
        ("lightgbm", "label"),
        ("joint-forest", "pair"),
        ("linear", "pair"),
    ],
)
def test_which_learner(learner, per, shared, benchmark, report):
    sets = {name: split(shared, name) for name in ("emotions", "Yeast", "medical")}
    sets["medical, embedded"] = split_text(shared, "medical", True)

    def work():
        for name, (X, Y, X_test, truth) in sets.items():
            model, cost = fit(X, Y, learner, per=per, noise=0, rule="f1")
            f1 = f_score(truth, model.predict(X_test))
            report(f"{learner} per {per} on {name}", f1=f1, seconds=cost)
            assert f1 > f_score(truth, np.tile(Y.mean(axis=0) > 0.25, (len(truth), 1)))

    benchmark.pedantic(work)
