"""Missing tags, unknown cells and a promised recall: figures of docs/robust.md."""

import numpy as np
import pytest
from learner_trials import TEN
from robustness import find_out_of_bag, fit, predict_tuned, score, split
from sklearn.datasets import make_multilabel_classification

from fastorder._features import check_features

pytestmark = pytest.mark.long


@pytest.mark.parametrize(
    ("noise", "hidden", "setting"),
    [
        (0, 0, (0, "auto")),
        ((0, 0.3), 0, (0, "auto")),
        ((0, 0.5), 0, (0, "auto")),
        ((0.1, 0), 0, ("auto", 0)),
        ((0.1, 0.3), 0, ("auto", "auto")),
        (0, 0.5, 0),
    ],
    ids=str,
)
def test_every_kind_of_noise(noise, hidden, setting, real_data, benchmark, report):
    def work(name):
        X, Y, X_test, truth = split(real_data, name, noise, hidden)
        corrected, _ = fit(X, Y, "joint-forest", noise=setting)
        predictions = (
            fit(X, Y, "joint-forest")[0].predict(X_test),
            predict_tuned(X, Y, X_test),
            corrected.predict(X_test),
            corrected.set_params(rule="f1").predict(X_test),
        )
        scores = [score(truth, labels)[0] for labels in predictions]
        return [*scores, *np.broadcast_to(corrected.noise_, 2)]

    means = benchmark.pedantic(lambda: np.mean([work(name) for name in TEN], axis=0))
    names = "default", "tuned_BR", "order", "rule", "spurious", "missing"
    report(f"F1 at noise {noise}, {hidden} unknown", **dict(zip(names, means, strict=True)))


def test_the_missing_rate_of_the_guides_example(benchmark, report):
    X, Y = make_multilabel_classification(1500, n_classes=8, length=150, random_state=0)
    X, Y = X[:1000], Y[:1000]
    given = Y * (np.random.default_rng(0).random(Y.shape) > 0.4)
    model, _ = benchmark.pedantic(fit, [X, given, "linear"], {"noise": (0, "auto")})
    report("the guide's example", missing=1 - given.sum() / Y.sum(), estimate=model.noise_[1])


def score_shortlist(truth, kept):
    """The recall of the rows that have a label, and the share of the cells that are kept."""
    rows = truth.any(axis=1)
    return ((kept * truth).sum(axis=1)[rows] / truth.sum(axis=1)[rows]).mean(), kept.mean()


def report_recall(title, scores, report):
    recalls, kept = np.transpose(scores)
    report(title, recall=recalls.mean(), worst_recall=recalls.min(), not_0=kept.mean())


@pytest.mark.parametrize("noise", [0, 0.2])
@pytest.mark.parametrize("learner", ["joint-forest", "linear"])
def test_recall(learner, noise, real_data, benchmark, report):
    def work(name):
        X, Y, X_test, truth = split(real_data, name, noise)
        model, _ = fit(X, Y, learner, calibrate=True, noise="auto" if noise else None)
        return score_shortlist(truth, model.predict_partial(X_test, recall=0.9) != 0)

    scores = benchmark.pedantic(lambda: [work(name) for name in TEN])
    report_recall(f"recall=0.9, {learner}, noise {noise}", scores, report)


def test_recall_of_mapie(real_data, benchmark, report):
    control = pytest.importorskip("mapie.risk_control")

    def work(name):
        X, Y, X_test, truth = split(real_data, name)
        forest, held_out = find_out_of_bag(X, Y)
        peer = control.MultiLabelClassificationController(np.asarray, method="crc")
        peer.calibrate(held_out[Y.any(axis=1)], Y[Y.any(axis=1)])
        marginals = forest.marginals(check_features(None, X_test, "f", True), 1)
        return score_shortlist(truth, peer.predict(marginals)[..., 0])

    report_recall("MAPIE", benchmark.pedantic(lambda: [work(name) for name in TEN]), report)
