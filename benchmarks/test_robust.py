"""Accuracy under label noise, and what the correction costs: the figures of docs/robust.md."""

import numpy as np
import pytest
from robustness import COSTS, TEN, collect, fit, measure, plot_abstention, plot_f1, score, split
from sklearn.linear_model import LogisticRegression

pytestmark = pytest.mark.long

each_noise = pytest.mark.parametrize("noise", [0, 0.1, 0.3])
no_gain = pytest.mark.xfail(reason="its F1 is higher without the correction")
METHODS = (
    *("order", "BR", "tuned BR", "F1 rule"),
    *("corrected order", "corrected BR", "corrected F1 rule"),
)


@pytest.fixture
def once(benchmark):
    return lambda work: benchmark.pedantic(work, rounds=1)


def report_methods(shared, noise, report):
    means = {method: collect(shared, noise, method).mean(axis=0) for method in METHODS}
    for place, metric in enumerate(("F1", "Hamming")):
        report(
            f"noise {noise}", **{f"{name} {metric}": both[place] for name, both in means.items()}
        )
    return means


@pytest.mark.parametrize(("noise", "least"), [(0, 0.65), (0.1, 0.64), (0.3, 0.58)])
def test_f1(noise, least, shared, once, report):
    assert once(lambda: report_methods(shared, noise, report))["corrected F1 rule"][0] >= least


@pytest.mark.parametrize(
    ("method", "noise", "least"),
    [
        ("corrected F1 rule", 0, 0.82),
        ("corrected F1 rule", 0.1, 0.82),
        pytest.param("corrected F1 rule", 0.3, 0.81, marks=pytest.mark.xfail(reason="it is 0.807")),
        ("corrected order", 0.3, 0.82),
    ],
)
def test_hamming_accuracy(method, noise, least, shared, once):
    assert once(lambda: collect(shared, noise, method))[:, 1].mean() >= least


@each_noise
def test_estimated_rate(noise, shared, once, report):
    rates = once(lambda: collect(shared, noise, "rate"))
    report(f"rate at noise {noise}", **dict(zip(TEN, rates, strict=True)))
    assert np.sum(abs(rates - noise) <= 0.03) >= 8


@each_noise
def test_decided_cells_at_a_cost_of_a_tenth(noise, shared, once, report):
    curves = once(lambda: collect(shared, noise, "corrected abstains"))
    left_open, right = curves[:, list(COSTS).index(0.1)].T
    report(f"cost 0.1 at noise {noise}", left_open=left_open.mean(), least_right=right.min())
    assert right.min() >= (0.9 if noise <= 0.1 else 0.8)


@each_noise
def test_fit_time_of_the_joint_forest(noise, shared, once, report):
    ratios = once(lambda: collect(shared, noise, "time ratio"))
    report(f"joint forest's fit at noise {noise}", least_ratio=min(ratios), most_ratio=max(ratios))
    assert max(ratios) <= 4


@each_noise
def test_pair_forests(noise, shared, once, report):
    def work(name):
        X, Y, X_test, truth = split(shared, name, noise)
        return score(truth, fit(X, Y, "forest", noise="auto", rule="f1")[0].predict(X_test))

    means = once(lambda: np.mean([work(name) for name in TEN], axis=0))
    report(f"pair forests at noise {noise}", F1=means[0], Hamming=means[1])
    assert (means >= collect(shared, noise, "corrected F1 rule").mean(axis=0) - 0.01).all()


@each_noise
def test_rows_without_labels(noise, shared, once, report):
    X, Y, X_test, truth = split(shared, "birds", noise)
    default, _ = score(truth, fit(X, Y, "forest")[0].predict(X_test))
    corrected, _ = once(lambda: measure(shared, "birds", noise))["corrected F1 rule"]
    report(f"birds at noise {noise}", default=default, corrected=corrected)
    assert corrected >= default - 0.02


@pytest.mark.parametrize(("name", "least"), [("bibtex", 0.42), ("delicious", 0.36)])
def test_tagging(name, least, shared, once, report):
    X, Y, X_test, truth = split(shared, name, 0)
    plain, plain_seconds = fit(X, Y, "joint-forest", rule="f1")
    model, seconds = once(lambda: fit(X, Y, "joint-forest", noise="auto", rule="f1"))
    alone, corrected = (score(truth, own.predict(X_test))[0] for own in (plain, model))
    report(name, rule_alone=alone, corrected=corrected, time_ratio=seconds / plain_seconds)
    assert corrected >= least
    assert seconds <= 4 * plain_seconds


@pytest.mark.parametrize(
    "learner",
    [
        "forest",
        "extra-trees",
        pytest.param("lightgbm", marks=no_gain),
        pytest.param(LogisticRegression(max_iter=1000), marks=no_gain),
    ],
    ids=str,
)
def test_other_learners(learner, shared, once, report):
    X, Y, X_test, truth = split(shared, "emotions", 0.3)
    fit(X[:20], Y[:20, :2], learner)  # the first fit pays for imports
    plain, plain_seconds = fit(X, Y, learner)
    model, seconds = once(lambda: fit(X, Y, learner, noise="auto", rule="f1"))
    before, after = (score(truth, own.predict(X_test))[0] for own in (plain, model))
    report(f"emotions, {learner}", F1=before, corrected=after, time_ratio=seconds / plain_seconds)
    assert after > before


@pytest.mark.parametrize(("name", "plot"), [("f1", plot_f1), ("abstention", plot_abstention)])
def test_plots(name, plot, shared, once, pytestconfig):
    path = pytestconfig.rootpath / ".benchmarks" / f"robust-{name}.png"
    path.parent.mkdir(exist_ok=True)
    once(lambda: plot(shared)).savefig(path, dpi=110)
