"""The calibration's steps, each against an oracle of its own."""

from itertools import product

import numpy as np
import pytest
from learning import make_problem
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.exceptions import ConvergenceWarning

from fastorder import OrderClassifier
from fastorder._calibration import likelihood
from fastorder._calibration.chances import Calibration
from fastorder._calibration.likelihood import Posterior
from fastorder._calibration.noise import Rates
from fastorder._calibration.thresholds import find_macro_thresholds
from fastorder._estimators.inputs import check_labels
from fastorder._plan import make_plan

X, Y, _ = make_problem(n_labels=4)


def test_extra_trees_are_scored_out_of_bag_as_scikit_learn_does():
    forest = ExtraTreesClassifier(30, bootstrap=True, random_state=0)
    labels = check_labels(Y)
    _, marginals = make_plan(forest, labels, "labels").fit_held_out(X.astype(np.float32), labels)
    for label, column in enumerate(marginals.T):
        forest.set_params(oob_score=True).fit(X, Y[:, label])
        assert_allclose(column, forest.oob_decision_function_[:, 1])


@pytest.mark.parametrize("rates", [(0.2, 0.2), (0.05, 0.6)])
def test_bayes_rule_against_enumeration(rates):
    random = np.random.default_rng(0)
    vectors = np.array(list(product([0, 1], repeat=4)))
    marginals, observed = random.random((1, 30, 4)), random.integers(3, size=(30, 4))
    calibration = Calibration(
        Rates(*rates), np.ones((1, 4)), random.normal(size=4), np.array([-1.0, 1])
    )
    odds = (marginals[0] + 0.02) / (1.02 - marginals[0]) * np.exp(calibration.intercepts)
    empty = expit(1 - marginals[0].sum(axis=1))
    prior = (odds[:, None] ** vectors[1:]).prod(axis=2)
    prior = np.c_[empty, prior * ((1 - empty) / prior.sum(axis=1))[:, None]]
    # By the true value, the chance of a given 0, of a given 1, and a constant for an unknown cell.
    given = np.array([[1 - rates[0], rates[0], 1], [rates[1], 1 - rates[1], 1]])
    posterior = prior * given[vectors, observed[:, None]].prod(axis=2)
    posterior /= posterior.sum(axis=1, keepdims=True)
    assert_allclose(calibration.predict(marginals).marginals, prior @ vectors)
    assert_allclose(calibration.infer(marginals, observed).marginals, posterior @ vectors)


def test_the_likelihood_has_the_gradient_that_the_search_is_given():
    random = np.random.default_rng(0)
    observed = np.where(random.random(Y.shape) < 0.2, 2, Y).astype(np.uint8)
    marginals = random.random((2, *Y.shape), "f")
    problem = Posterior(marginals, observed, random.random(len(Y)), "auto", random)
    point = np.r_[problem.means + random.normal(scale=0.2, size=len(problem.means)), 0.15, 0.3]

    def evaluate(point):
        return problem.evaluate(point[:-2], Rates(*point[-2:]))

    steps = 1e-3 * np.eye(len(point))
    differences = [(evaluate(point + step)[0] - evaluate(point - step)[0]) / 2e-3 for step in steps]
    assert_allclose(np.r_[evaluate(point)[1:]], differences, rtol=1e-3, atol=5e-3)


def test_a_search_that_stops_early_says_so(monkeypatch):
    X, Y, _ = make_problem(n_labels=4, n=2000)
    monkeypatch.setattr(likelihood, "_MAX_STEPS", 1)
    with pytest.warns(ConvergenceWarning, match="has not converged") as caught:
        OrderClassifier("linear", noise="auto").fit(X, Y)
    assert caught[0].filename == __file__


def test_macro_thresholds_against_every_cut():
    random = np.random.default_rng(0)
    marginals, weights = random.random((200, 5)) ** [1, 2, 5, 20, 80], random.random(200)
    for column, found in zip(marginals.T, find_macro_thresholds(marginals, weights), strict=True):
        chosen = column >= np.r_[found, column][:, None]
        f1 = 2 * (chosen * column) @ weights / ((chosen + column) @ weights)
        assert f1[0] == pytest.approx(f1.max(), abs=1e-9)
