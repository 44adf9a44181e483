"""The learner "linear", against scikit-learn's ridge regression."""

import tracemalloc

import numpy as np
import pytest
from learning import generate, make_problem, small
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import Ridge

from fastorder._learners import Holdout
from fastorder._learners.linear import learner
from fastorder._learners.linear.direct import solve_directly
from fastorder._learners.linear.problem import Problem

each_shape = pytest.mark.parametrize(("n", "width"), [(60, 12), (25, 70)], ids=["tall", "wide"])
each_form = pytest.mark.parametrize("form", [np.asarray, sparse.csr_array], ids=["dense", "sparse"])


def make_data(n, width):
    random = np.random.default_rng(0)
    X = random.uniform(1, 2, (n, width)) * (random.random((n, width)) < 0.5)
    scores = X @ random.normal(size=(width, 3))
    weights = random.uniform(0.5, 2, n)
    return X, (scores > np.median(scores, axis=0)).astype(int), weights / weights.mean()


@each_form
@each_shape
@pytest.mark.parametrize(("max_order", "tolerance"), [(100, 1e-9), (0, 0.02)])
def test_the_coefficients_are_those_of_ridge(max_order, tolerance, n, width, form, monkeypatch):
    monkeypatch.setattr(learner, "_MAX_ORDER", max_order)  # past it, the solver is iterative
    X, Y, weights = make_data(n, width)
    model = small("linear", estimator_params={"alpha": 3.0}).fit(form(X), Y, weights)
    ridge = Ridge(3.0).fit(X, Y, weights)
    assert_allclose(model.coef_, ridge.coef_, atol=tolerance)
    assert_allclose(X @ model.coef_.T + model.intercept_, ridge.predict(X), atol=2 * tolerance)


@each_form
@each_shape
@pytest.mark.parametrize("n_groups", [None, 3, 15])
def test_held_out_scores_are_those_of_a_fit_without_the_group(n_groups, n, width, form):
    X, Y, weights = make_data(n, width)
    targets = Y - np.average(Y, axis=0, weights=weights)
    groups = np.arange(n) % (n_groups or n)
    holdout = Holdout(np.random.RandomState(0), 5, groups if n_groups else None)
    _, scores = solve_directly(Problem.of(form(X), targets, weights), 3.0, holdout)
    for row in range(0, n, 5):
        others = groups != groups[row]
        ridge = Ridge(3.0).fit(X[others], Y[others], weights[others])
        mean = np.average(Y[others], axis=0, weights=weights[others])
        assert_allclose(scores[row], ridge.predict(X[[row]])[0] - mean, atol=1e-9)


@pytest.mark.parametrize("max_order", [1000, 0])
@pytest.mark.parametrize("n_useless", [0, 200])
def test_the_chosen_penalty_is_about_the_best(n_useless, max_order, monkeypatch):
    monkeypatch.setattr(learner, "_MAX_ORDER", max_order)
    X, _, Y = generate(1300, 0)
    X = np.c_[X, np.random.default_rng(1).normal(size=(len(X), n_useless))]
    model = small("linear").fit(X[:300], Y[:300])
    ours = np.square(X[300:] @ model.coef_.T + model.intercept_ - Y[300:]).mean()
    errors = [
        np.square(Ridge(alpha).fit(X[:300], Y[:300]).predict(X[300:]) - Y[300:]).mean()
        for alpha in np.geomspace(0.1, 1e4, 11)
    ]
    assert ours < 1.05 * min(errors)


def test_the_features_units_hardly_matter():
    X, chances, Y = generate(1000, 0)
    for scaled in (X, X * [1e6, 1, 1, 1e-6], X * 1e-30, X + 1e5, np.c_[X, X, np.ones(1000)]):
        assert abs(small("linear").fit(scaled, Y).predict_marginals(scaled) - chances).mean() < 0.04


def test_wide_sparse_features_are_never_made_dense():
    random, n, width = np.random.default_rng(0), 2100, 200_000
    Y = random.random((n, 2)) < 0.3
    words = np.c_[2 * np.arange(2) + Y, random.integers(4, width, (n, 5))]
    X = sparse.csr_array((np.ones(words.size), words.ravel(), 7 * np.arange(n + 1)), (n, width))
    tracemalloc.start()
    try:
        predicted = small("linear").fit(X[:-20], Y[:-20]).predict(X[-20:])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (predicted == Y[-20:]).all()
    assert peak < n * width / 4


@pytest.mark.parametrize("alpha", [0, -1, np.inf, np.nan, "auto"])
def test_a_wrong_penalty_is_refused(alpha):
    with pytest.raises(ValueError, match="alpha must be a positive number"):
        small("linear").set_params(estimator__alpha=alpha).fit(*make_problem()[:2])


def test_too_many_coefficients_and_huge_features_are_refused():
    X, Y, _ = make_problem()
    with pytest.raises(ValueError, match="past the limit of 268435456 coefficients"):
        small("linear").fit(sparse.eye_array(len(Y), 2**27), Y)
    with pytest.raises(ValueError, match="scale the features down"):
        small("linear").fit(X * 1e300, Y)


def test_only_the_linear_learner_has_coefficients():
    X, Y, _ = make_problem()
    assert not hasattr(small("joint-forest", noise=0).fit(X, Y), "coef_")
    assert not hasattr(small("linear").fit(X, Y), "feature_importances_")
    assert not hasattr(small("linear"), "coef_")
