"""From training rows to labels, beside preorder4mlc: the README's headline. One thread.

The data is birds, on which none of the forests' or the solver's constants was chosen.
"""

import time
import timeit

import numpy as np
import pytest
from joblib import parallel_config

from fastorder import OrderClassifier, compat, solve
from fastorder._variants import VARIANTS
from fastorder.compat._reference import run_original

pytest.importorskip("preorder4mlc")

from preorder4mlc.inference_models import PredictBOPOs

# The seed that preorder4mlc gives every model.
SEED = 6


def run_theirs(X, Y, X_test):
    """Each step's seconds, the probabilities and the orders, on its faster solver, HiGHS."""
    model = PredictBOPOs("RF")
    with parallel_config("sequential"):
        start = time.perf_counter()
        # Its `fit` would also train a model per label, which the orders do not need.
        model.pairwise_classifier = model.base_classifier.pairwise_pre_order_classifier_fit(X, Y)
        fitted = time.perf_counter()
        square = model.predict_proba(X_test, Y.shape[1])
        seconds = {"fit": fitted - start, "probabilities": time.perf_counter() - fitted}
    seconds["search"], (_, orders, _, _) = run_original(square, VARIANTS["PR-H"], "highs")
    seconds["whole"] = sum(seconds.values())
    return seconds, compat.convert_proba(square), np.round(orders)


@pytest.mark.long
def test_birds(benchmark, report, real_data, monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    train, test = real_data("birds-train"), real_data("birds-test")
    model = OrderClassifier(random_state=SEED, n_jobs=1)
    benchmark.pedantic(lambda: model.fit(train.X, train.Y).predict(test.X), rounds=5)
    proba = model.predict_pair_proba(test.X)
    steps = {
        "fit": lambda: model.fit(train.X, train.Y),
        "probabilities": lambda: model.predict_pair_proba(test.X),
        "search": lambda: solve(proba, n_jobs=1).to_labels(),
    }
    ours = {name: np.median(timeit.repeat(step, number=1)) for name, step in steps.items()}
    ours["whole"] = benchmark.stats["median"]

    theirs, their_proba, their_orders = run_theirs(train.X, train.Y, test.X)
    for step, seconds in ours.items():
        report(
            f"birds, {step}",
            **{
                f"{step}_seconds": seconds,
                f"{step}_their_seconds": theirs[step],
                f"{step}_gain": theirs[step] / seconds,
            },
        )
    np.testing.assert_allclose(proba, their_proba, rtol=0, atol=1e-9)
    orders = solve(proba)
    assert orders.optimal.all()
    their_objective = (proba.reshape(len(proba), -1) * their_orders).sum(axis=1)
    np.testing.assert_allclose(orders.objective, their_objective, rtol=1e-4)
