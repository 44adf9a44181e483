"""Scores of the corrected model and its rivals under label noise, and the plots of them."""

import time
from functools import cache

import numpy as np
from learner_trials import TEN
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from fastorder import OrderClassifier, metrics
from fastorder._estimators.inputs import check_labels
from fastorder._features import check_features
from fastorder._plan import make_plan
from fastorder.experiments._running.tuned import TunedRelevance

NOISES = (0, 0.1, 0.2, 0.3, 0.4)
COSTS = np.r_[0.01, 0.02, np.arange(1, 11) / 20]


@cache
def _read(real_data, name):
    data = real_data(name)
    return data.X, data.Y


def swap_tags(Y, random):
    """In a tenth of the rows, replace one tag by another, drawn by frequency."""
    swapped = Y.copy()
    frequencies = Y.mean(axis=0)
    for row in np.flatnonzero(random.rand(len(Y)) < 0.1):
        others = frequencies * (Y[row] == 0)
        if Y[row].any() and others.any():
            swapped[row, random.choice(np.flatnonzero(Y[row]))] = 0
            swapped[row, random.choice(len(others), p=others / others.sum())] = 1
    return swapped


def split(real_data, name, noise=0, hidden=0):
    """Training and test data, 70:30.

    `noise` is a rate, the rates at which 0s and 1s are flipped, or "swapped". `hidden` is the rate
    of unknown cells.
    """
    X, Y = _read(real_data, name)
    random = np.random.RandomState(0)
    train, test = np.split(random.permutation(len(Y)), [int(0.7 * len(Y))])
    if noise == "swapped":
        return X[train], swap_tags(Y[train], random), X[test], Y[test]
    draws = random.rand(*Y[train].shape)
    given = Y[train] ^ (draws < np.broadcast_to(noise, 2)[Y[train]])
    if hidden:
        given = np.where(draws < hidden, np.nan, given)
    return X[train], given, X[test], Y[test]


def predict_tuned(X, Y, X_test):
    return TunedRelevance("joint-forest", n_jobs=1, random_state=0).fit(X, Y).predict(X_test)


def find_out_of_bag(X, Y):
    """The joint forest and its out-of-bag marginals, which is where ours start from too."""
    labels = check_labels(Y)
    plan = make_plan("joint-forest", labels, "labels", n_jobs=1, random_state=0)
    return plan.fit_held_out(check_features(None, X, "f", True), labels)


def fit(X, Y, learner, **params):
    """A model fitted on one core, and the CPU seconds that this took."""
    start = time.process_time()
    model = OrderClassifier(learner, n_jobs=1, random_state=0, **params).fit(X, Y)
    return model, time.process_time() - start


def score(truth, predicted):
    return metrics.f_score(truth, predicted), metrics.hamming_accuracy(truth, predicted)


def _score_abstentions(truth, predicted):
    decided = predicted >= 0
    return 1 - decided.mean(), (predicted == truth)[decided].mean() if decided.any() else np.nan


@cache
def measure(real_data, name, noise):
    """By method, F1 and Hamming accuracy with the joint forest; and the other figures."""
    X, Y, X_test, truth = split(real_data, name, noise)
    plain, plain_seconds = fit(X, Y, "joint-forest")
    corrected, seconds = fit(X, Y, "joint-forest", noise="auto")
    predictions = {
        "order": plain.predict(X_test),
        "tuned BR": predict_tuned(X, Y, X_test),
        "F1 rule": plain.set_params(rule="f1").predict(X_test),
        "corrected order": corrected.predict(X_test),
        "corrected F1 rule": corrected.set_params(rule="f1").predict(X_test),
    }
    return {method: score(truth, labels) for method, labels in predictions.items()} | {
        "rate": corrected.noise_,
        "time ratio": seconds / plain_seconds,
        "order abstains": _score_abstentions(truth, plain.predict_partial(X_test)),
        **{
            key: [_score_abstentions(truth, model.predict_partial(X_test, c)) for c in COSTS]
            for key, model in (("plain abstains", plain), ("corrected abstains", corrected))
        },
    }


def collect(real_data, noise, key):
    """A figure of `measure` for each of the ten sets."""
    return np.array([measure(real_data, name, noise)[key] for name in TEN])


def plot_f1(real_data):
    figure = Figure((6, 3.6), layout="constrained")
    axes = figure.subplots()
    for method, label, style in (
        ("corrected F1 rule", 'noise="auto", rule="f1"', "o-"),
        ("tuned BR", "BR with a tuned threshold", "s--"),
        ("order", "The paper's method (PR-H)", "^-."),
    ):
        means = [collect(real_data, noise, method)[:, 0].mean() for noise in NOISES]
        axes.plot(NOISES, means, style, label=label)
    axes.set(xlabel="Training labels flipped", ylabel="Example F1", xticks=NOISES)
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(alpha=0.3)
    axes.legend()
    return figure


def plot_abstention(real_data):
    figure = Figure((8, 3.6), layout="constrained")
    panels = figure.subplots(1, 2, sharex=True, sharey=True)
    for axes, noise in zip(panels, (0, 0.3), strict=True):
        for key, label, style in (
            ("corrected abstains", 'cost, with noise="auto"', ".-"),
            ("plain abstains", "cost, without noise", ".--"),
            ("order abstains", "no cost: by the order", "^"),
        ):
            # Each set counts as one table of the same size, so its accuracy weighs what it decides.
            left_open, right = np.moveaxis(collect(real_data, noise, key), -1, 0)
            decided = (1 - left_open).sum(axis=0)
            with np.errstate(invalid="ignore"):
                accuracy = np.nansum(right * (1 - left_open), axis=0) / decided
            shown = np.where(decided > 0.05 * len(TEN), accuracy, np.nan)
            axes.plot(left_open.mean(axis=0), shown, style, label=label)
        axes.set(title=f"{noise:.0%} of training labels flipped", xlabel="Cells left open")
        axes.grid(alpha=0.3)
    for axis in (panels[0].xaxis, panels[0].yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    panels[0].set_ylabel("Accuracy of the decided cells")
    panels[0].legend(loc="lower right")
    return figure
