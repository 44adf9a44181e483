"""Missing tags, unknown cells, `audit` and a promised recall: the figures of docs/robust.md."""

from functools import cache

import numpy as np
import pytest
from robustness import TEN, fit, score, split
from sklearn.metrics import average_precision_score

import fastorder
from fastorder._estimators.inputs import check_features, check_labels
from fastorder._plan import make_plan
from fastorder.experiments._running.tuned import predict_tuned

pytestmark = pytest.mark.long


@cache
def find_f1(shared, setting, noise=0, hidden=0):
    """The mean F1 of the joint forest under the F1 rule, and the mean of its `noise_`."""
    scores, rates = [], []
    for name in TEN:
        X, Y, X_test, truth = split(shared, name, noise, hidden)
        model, _ = fit(X, Y, "joint-forest", noise=setting, rule="f1")
        scores.append(score(truth, model.predict(X_test))[0])
        rates.append(np.broadcast_to(model.noise_ or 0, 2))
    return np.mean(scores), np.mean(rates, axis=0)


@pytest.mark.parametrize(
    ("noise", "setting", "least"),
    [
        ((0, 0.5), (0, 0.5), 0.63),
        ((0, 0.5), (0, "auto"), 0.62),
        ((0, 0.3), (0, "auto"), 0.645),
        ((0.1, 0), ("auto", 0), 0.64),
        ((0.1, 0.3), ("auto", "auto"), 0.6),
    ],
    ids=str,
)
def test_noise_that_is_not_symmetric(noise, setting, least, shared, benchmark, report):
    f1, rates = benchmark.pedantic(find_f1, [shared, setting, noise])
    single = find_f1(shared, "auto", noise)[0]
    report(f"{noise} as {setting}", F1=f1, auto=single, spurious=rates[0], missing=rates[1])
    assert f1 >= least


@pytest.mark.parametrize(("setting", "hidden", "gap"), [((0, "auto"), 0, 0.015), (None, 0.5, 0.04)])
def test_beside_clean_labels(setting, hidden, gap, shared, benchmark, report):
    f1, rates = benchmark.pedantic(find_f1, [shared, setting, 0, hidden])
    clean = find_f1(shared, "auto")[0]
    report(f"{hidden} unknown, noise={setting}", F1=f1, clean=clean, missing=rates[1])
    assert f1 >= clean - gap


@pytest.mark.parametrize(
    ("noise", "hidden", "setting"),
    [
        (0, 0, "auto"),
        (0.1, 0, "auto"),
        (0.3, 0, "auto"),
        ((0, 0.3), 0, (0, "auto")),
        ((0, 0.5), 0, (0, "auto")),
        ((0.1, 0), 0, ("auto", 0)),
        ((0.1, 0.3), 0, ("auto", "auto")),
        (0, 0.5, 0),
    ],
    ids=str,
)
def test_every_kind_of_noise(noise, hidden, setting, shared, benchmark, report):
    def work(name):
        X, Y, X_test, truth = split(shared, name, noise, hidden)
        corrected, _ = fit(X, Y, "joint-forest", noise=setting)
        predictions = (
            fit(X, Y, "joint-forest")[0].predict(X_test),
            predict_tuned(make_learner("joint-forest", None, 0, 1), X, Y, X_test),
            corrected.predict(X_test),
            corrected.set_params(rule="f1").predict(X_test),
        )
        return [score(truth, labels) for labels in predictions]

    means = benchmark.pedantic(lambda: np.mean([work(name) for name in TEN], axis=0))
    for metric, column in zip(("F1", "Hamming"), means.T, strict=True):
        figures = zip(("default", "tuned_BR", "order", "rule"), column, strict=True)
        report(f"{metric} at noise {noise}, {hidden} unknown", **dict(figures))
    assert means[3, 0] > means[:3, 0].max()


def test_small_data_with_many_empty_rows(shared, benchmark, report):
    X, Y, X_test, truth = split(shared, "birds-train", 0.3)
    model, _ = benchmark.pedantic(fit, [X, Y, "joint-forest"], {"noise": "auto", "rule": "f1"})
    f1, of_nothing = (score(truth, own)[0] for own in (model.predict(X_test), 0 * truth))
    report("birds-train, 30% flipped", F1=f1, no_label=of_nothing)
    assert f1 >= of_nothing - 0.03


def find_out_of_bag(X, Y):
    """The joint forest and its out-of-bag marginals, which is where ours start from too."""
    labels = check_labels(Y)
    plan = make_plan("joint-forest", labels, "labels", n_jobs=1, random_state=0)
    return plan.fit_held_out(check_features(None, X, "f", True), labels)


@pytest.mark.parametrize(
    ("noise", "setting", "least"), [(0.1, "auto", 0.68), ((0, 0.3), (0, "auto"), 0.42)], ids=str
)
def test_audit_beside_cleanlab(noise, setting, least, shared, benchmark, report):
    rank = pytest.importorskip("cleanlab.multilabel_classification.rank")

    def work(name):
        X, Y, _, _ = split(shared, name, noise)
        is_wrong = (split(shared, name)[1] != Y).ravel()
        ours = fastorder.audit(X, Y, noise=setting, n_jobs=1, random_state=0)
        tags = [np.flatnonzero(row).tolist() for row in Y]
        theirs = -rank.get_label_quality_scores_per_class(tags, find_out_of_bag(X, Y)[1])
        return [average_precision_score(is_wrong, own.ravel()) for own in (ours, theirs)]

    ours, theirs = benchmark.pedantic(lambda: np.mean([work(name) for name in TEN], axis=0))
    report(f"audit at noise {noise}", precision=ours, cleanlab=theirs)
    assert ours >= max(least, theirs)


def test_recall_beside_mapie(shared, benchmark, report):
    control = pytest.importorskip("mapie.risk_control")

    def work(name):
        X, Y, X_test, truth = split(shared, name)
        ours = fit(X, Y, "joint-forest", noise=0)[0].predict_partial(X_test, recall=0.9) != 0
        forest, held_out = find_out_of_bag(X, Y)
        peer = control.MultiLabelClassificationController(np.asarray, method="crc")
        peer.calibrate(held_out[Y.any(axis=1)], Y[Y.any(axis=1)])
        theirs = peer.predict(forest.marginals(check_features(None, X_test, "f", True), 1))[..., 0]
        rows = truth.any(axis=1)
        return [
            [((kept * truth).sum(axis=1)[rows] / truth.sum(axis=1)[rows]).mean(), kept.mean()]
            for kept in (ours, theirs)
        ]

    found = benchmark.pedantic(lambda: np.array([work(name) for name in TEN]))
    for name, (ours, theirs) in [*zip(TEN, found, strict=True), ("mean", found.mean(axis=0))]:
        report(name, recall=ours[0], not_0=ours[1], mapie_recall=theirs[0], mapie_not_0=theirs[1])
    assert found[:, 0, 0].min() >= 0.88
    assert found[:, 0, 1].mean() <= found[:, 1, 1].mean()
