"""A network's scores, and models per label against models per pair."""

import numpy as np
import pytest
from learner_trials import TEN, fit, split, time_call
from scipy import sparse
from scipy.special import expit
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fastorder.metrics import f_score


@pytest.mark.long
@pytest.mark.filterwarnings("ignore:Stochastic")
@pytest.mark.parametrize("noise", [0, 0.2])
def test_a_networks_probabilities(noise, real_data, benchmark, report):
    """The network trains on 70% of the training rows. The rest tune a threshold, or calibrate."""

    def measure(name):
        X, Y, X_test, truth = split(real_data(name), noise)
        first = int(0.7 * len(Y))
        scaler = "passthrough" if sparse.issparse(X) else StandardScaler()
        network = make_pipeline(scaler, MLPClassifier(random_state=0))
        network.fit(X[:first].astype(np.float32), Y[:first])
        held = network.predict_proba(X[first:].astype(np.float32))
        new = network.predict_proba(X_test.astype(np.float32))
        tuned = max(np.arange(1, 20) / 20, key=lambda cut: f_score(Y[first:], held > cut))
        model, _ = fit(held, Y[first:], "precomputed", noise="auto" if noise else None)
        return [f_score(truth, labels) for labels in (new > 0.5, new > tuned, model.predict(new))]

    half, tuned, ours = benchmark.pedantic(lambda: np.mean([*map(measure, TEN)], axis=0))
    report(f"network at noise {noise}", half=half, tuned=tuned, precomputed=ours)


def test_speed_on_given_scores(benchmark, report):
    random = np.random.default_rng(0)
    logits = random.normal(size=(20_000, 8)) @ random.normal(0, 0.6, (8, 100)) - 4.5
    Y = random.random(logits.shape) < expit(logits + random.normal(size=(20_000, 1)))
    scores = expit(1.3 * logits + random.normal(0, 0.5, logits.shape))
    arguments = [scores[::2], Y[::2], "precomputed"]
    model, fit_seconds = benchmark.pedantic(fit, arguments, warmup_rounds=1)
    predicted, seconds = time_call(model.predict, scores[1::2])
    report("10,000 rows of 100 scores", fit_seconds=fit_seconds, predict_us=1e6 * seconds / 10_000)
    assert f_score(Y[1::2], predicted) > f_score(Y[1::2], scores[1::2] > 0.5)


@pytest.mark.long
@pytest.mark.parametrize("per", ["label", "pair"])
def test_forests_per_label_and_per_pair(per, real_data, benchmark, report):
    def measure(name):
        X, Y, X_test, truth = split(real_data(name))
        model, seconds = fit(X, Y, "forest", per=per, calibrate=True)
        return f_score(truth, model.predict(X_test)), seconds

    f1, seconds = benchmark.pedantic(lambda: np.mean([*map(measure, TEN)], axis=0))
    report(f"forest per {per}, mean of ten sets", f1=f1, seconds=seconds)
