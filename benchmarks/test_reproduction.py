"""The published accuracy on emotions, and the authors' package beside ours on VirusPseAAC."""

from itertools import product

import numpy as np
import pytest
from sklearn.model_selection import KFold

from fastorder import OrderClassifier, metrics, solve
from fastorder._variants import VARIANTS
from fastorder.compat import convert_proba
from fastorder.compat._reference import run_original
from fastorder.experiments import evaluate
from fastorder.experiments._reporting.paper import fetch_published


@pytest.mark.long
def test_emotions_beside_the_published_f1(benchmark, report, real_data):
    data = real_data("emotions")
    try:
        published = fetch_published(["emotions"])
    except ConnectionError as error:
        pytest.skip(str(error))
    protocol = {"methods": [*VARIANTS, "BR"], "noise": 0, "repeats": 1, "paper": True}
    scores = benchmark.pedantic(evaluate, [data], protocol, rounds=1)
    for method, f1 in scores.groupby("method")["f1"].mean().items():
        expected = published["emotions", method, 0.0, "f1"]
        report(f"emotions {method}", f1=f1, published_f1=expected)
        assert f1 == pytest.approx(expected, abs=0.01)


def fit_both(data):
    """For each of the authors' folds: its labels, their pair probabilities, and ours."""
    module = pytest.importorskip("preorder4mlc.inference_models")
    folds = []
    for train, test in KFold(5, shuffle=True, random_state=6).split(data.Y):
        theirs = module.PredictBOPOs(module.BaseLearnerName.RF.value)
        theirs.fit(data.X[train], data.Y[train].astype(int))
        square = theirs.predict_proba(data.X[test], data.Y.shape[1])
        ours = OrderClassifier(random_state=6).fit(data.X[train], data.Y[train])
        folds.append((data.Y[test], square, ours.predict_pair_proba(data.X[test])))
    return folds


@pytest.mark.long
def test_virus_has_the_probabilities_and_objectives_of_preorder4mlc(benchmark, report, real_data):
    folds = benchmark.pedantic(fit_both, [real_data("VirusPseAAC")])
    for name, solver in product(("PR-H", "PR-H-2"), ("glpk", "highs")):
        f1, n_other = [], 0
        for truth, square, proba in folds:
            np.testing.assert_allclose(convert_proba(square), proba, rtol=0, atol=1.01e-10)
            orders = solve(proba, **vars(VARIANTS[name]))
            _, (labels, one_hot, _, _) = run_original(square, VARIANTS[name], solver)
            one_hot = np.round(one_hot).reshape(proba.shape)
            objective = (one_hot * proba).sum(axis=(1, 2))
            np.testing.assert_allclose(objective, orders.objective, rtol=0, atol=1e-9)
            n_other += int((one_hot.argmax(axis=2) != orders.states).any(axis=1).sum())
            f1.append([metrics.f_score(truth, Y) for Y in (labels, orders.to_labels("paper"))])
        theirs, ours = np.mean(f1, axis=0)
        report(f"VirusPseAAC {name} {solver}", their_f1=theirs, our_f1=ours, other_optima=n_other)
