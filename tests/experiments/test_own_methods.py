"""Users' methods that abstain or give orders."""

import numpy as np
import pytest
from click.testing import CliRunner
from experimenting import X, Y, Zeros, quick
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from fastorder import OrderClassifier, Orders, metrics
from fastorder._cli import main

TRAIN, TEST = (X[:25], Y[:25]), (X[25:], Y[25:])


class Cautious(Zeros):
    def predict_partial(self, X):
        return np.where(X[:, :3] > 12, -1, X[:, :3] > 9)


class Ranker(Zeros):
    def predict_orders(self, X):
        return Orders.from_labels(X[:, :3] > 12, "partial")


def test_each_method_is_scored_on_what_it_gives(tmp_path):
    own = {"cautious": Cautious(), "ranker": Ranker(), "zeros": Zeros()}
    scores = quick(TRAIN, tmp_path, test=TEST, methods=[], estimators=own).set_index("method")
    partial, orders = Cautious().predict_partial(TEST[0]), Ranker().predict_orders(TEST[0])
    expected = {
        ("cautious", "aabs"): np.mean(partial == -1),
        ("cautious", "f1_pa"): metrics.f_score(TEST[1], partial),
        ("ranker", "order_hamming_accuracy"): metrics.order_hamming_accuracy(TEST[1], orders),
        ("ranker", "order_f1"): metrics.order_f_score(TEST[1], orders),
    }
    for (method, metric), value in expected.items():
        assert 0 < value < 1
        assert scores[metric].dropna().to_dict() == {method: pytest.approx(value)}

    options = ["--no-plots", "--metric", "order_f1", "--metric", "hamming_accuracy"]
    assert CliRunner().invoke(main, ["report", str(tmp_path), *options]).exit_code == 0
    text = (tmp_path / "report" / "report.md").read_text(encoding="utf-8")
    assert f"| ranker | **{expected['ranker', 'order_f1']:.4f}**" in text
    assert f"({expected['cautious', 'aabs']:.1%})" in text


def test_our_classifier_scores_as_its_variant_also_inside_wrappers():
    model = OrderClassifier(GaussianNB(), n_jobs=1)
    piped = make_pipeline(FunctionTransformer(np.negative), model)
    search = GridSearchCV(piped, {"orderclassifier__rule": ["consistent"]}, cv=2)
    own = {"plain": model, "piped": piped, "searched": search}
    scores = quick(TRAIN, test=TEST, methods="PR-H", estimators=own)
    values = scores.drop(columns="unproven").iloc[:, 5:].to_numpy()
    np.testing.assert_allclose(values, values[[0] * 4], equal_nan=False)


def test_past_the_limit_on_pairs_only_labels_are_scored():
    data = X[:4], np.eye(4, 2049)
    model = OrderClassifier("joint-forest", estimator_params={"n_estimators": 2}, rule="f1")
    scores = quick(data, test=data, methods=[], estimators={"a": model}, noise=0)
    assert scores[["f1", "order_f1"]].notna().to_numpy().tolist() == [[True, False]]


@pytest.mark.parametrize(
    ("call", "result", "message"),
    [
        ("predict_partial", np.full((15, 3), np.nan), "must give only 0, 1, -1; got nan"),
        ("predict_partial", np.zeros((15, 2)), r"shape \(15, 3\); got \(15, 2\)"),
        ("predict_orders", np.zeros((15, 3)), "must give fastorder.Orders for 15 rows of 3 labels"),
        ("predict_orders", Orders.from_labels(Y), "must give fastorder.Orders for 15 rows"),
    ],
)
def test_a_wrong_result_is_named(call, result, message):
    method = type("Wrong", (Zeros,), {call: lambda self, X: result})()
    with pytest.raises(ValueError, match=f"{call} of the method mine .*{message}"):
        quick(TRAIN, test=TEST, methods=[], estimators={"mine": method})
