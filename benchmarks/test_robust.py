"""Accuracy under flipped labels, and what the correction costs: figures of docs/robust.md."""

import numpy as np
import pytest
from learner_trials import TEN
from robustness import (
    COSTS,
    NOISES,
    collect,
    fit,
    measure,
    plot_abstention,
    plot_f1,
    score,
    split,
)
from sklearn.linear_model import LogisticRegression

pytestmark = pytest.mark.long

each_noise = pytest.mark.parametrize("noise", [0, 0.1, 0.3])
METHODS = ("order", "tuned BR", "F1 rule", "corrected order", "corrected F1 rule")


@pytest.fixture
def once(benchmark):
    return lambda work: benchmark.pedantic(work, rounds=1)


@pytest.mark.parametrize("noise", NOISES)
def test_f1_and_hamming_accuracy(noise, real_data, once, report):
    scores = once(lambda: {method: collect(real_data, noise, method) for method in METHODS})
    for place, metric in enumerate(("F1", "Hamming")):
        means = {f"{name} {metric}": both[:, place].mean() for name, both in scores.items()}
        report(f"noise {noise}", **means)
    report(f"noise {noise}", worst_F1=scores["corrected F1 rule"][:, 0].min())


@each_noise
def test_estimated_rate(noise, real_data, once, report):
    rates = once(lambda: collect(real_data, noise, "rate"))
    report(f"rate at noise {noise}", **dict(zip(TEN, rates, strict=True)))


@each_noise
def test_decided_cells_at_a_cost_of_a_tenth(noise, real_data, once, report):
    curves = once(lambda: collect(real_data, noise, "corrected abstains"))
    left_open, right = curves[:, list(COSTS).index(0.1)].T
    report(f"cost 0.1 at noise {noise}", left_open=left_open.mean(), least_right=right.min())


@each_noise
def test_fit_time_of_the_joint_forest(noise, real_data, once, report):
    ratios = once(lambda: collect(real_data, noise, "time ratio"))
    report(f"joint forest's fit at noise {noise}", least_ratio=min(ratios), most_ratio=max(ratios))


@each_noise
def test_pair_forests(noise, real_data, once, report):
    def work(name):
        X, Y, X_test, truth = split(real_data, name, noise)
        return score(truth, fit(X, Y, "forest", noise="auto", rule="f1")[0].predict(X_test))

    means = once(lambda: np.mean([work(name) for name in TEN], axis=0))
    report(f"pair forests at noise {noise}", F1=means[0], Hamming=means[1])


@each_noise
@pytest.mark.parametrize("name", ["birds", "birds-train"])
def test_data_with_many_empty_rows(name, noise, real_data, once, report):
    truth = split(real_data, name, noise)[3]
    f1, _ = once(lambda: measure(real_data, name, noise))["corrected F1 rule"]
    report(f"{name} at noise {noise}", F1=f1, no_label=score(truth, 0 * truth)[0])


@pytest.mark.parametrize("noise", [0.3, 0.4])
def test_knowing_that_every_row_has_a_tag(noise, real_data, once, report):
    def work(name):
        X, Y, X_test, truth = split(real_data, name, noise)
        model, _ = fit(X, Y, "joint-forest", noise="auto", rule="f1", allow_empty=False)
        return score(truth, model.predict(X_test))[0]

    scores = once(lambda: [work(name) for name in TEN])
    report(f"allow_empty=False at noise {noise}", F1=np.mean(scores), worst_F1=min(scores))


@pytest.mark.parametrize("name", ["bibtex", "delicious"])
def test_tagging(name, real_data, once, report):
    X, Y, X_test, truth = split(real_data, name, 0)
    plain, plain_seconds = fit(X, Y, "joint-forest", rule="f1")
    model, seconds = once(lambda: fit(X, Y, "joint-forest", noise="auto", rule="f1"))
    alone, corrected = (score(truth, fitted.predict(X_test))[0] for fitted in (plain, model))
    report(name, rule_alone=alone, corrected=corrected, time_ratio=seconds / plain_seconds)


@pytest.mark.parametrize(
    "learner", ["forest", "extra-trees", "lightgbm", LogisticRegression(max_iter=1000)], ids=str
)
def test_other_learners(learner, real_data, once, report):
    X, Y, X_test, truth = split(real_data, "emotions", 0.3)
    fit(X[:20], Y[:20, :2], learner)  # the first fit pays for imports
    plain, plain_seconds = fit(X, Y, learner)
    model, seconds = once(lambda: fit(X, Y, learner, noise="auto", rule="f1"))
    before, after = (score(truth, fitted.predict(X_test))[0] for fitted in (plain, model))
    report(f"emotions, {learner}", F1=before, corrected=after, time_ratio=seconds / plain_seconds)


@pytest.mark.parametrize(("name", "plot"), [("f1", plot_f1), ("abstention", plot_abstention)])
def test_plots(name, plot, real_data, once, pytestconfig):
    path = pytestconfig.rootpath / ".benchmarks" / f"robust-{name}.png"
    path.parent.mkdir(exist_ok=True)
    once(lambda: plot(real_data)).savefig(path, dpi=110)
