"""The learner "linear", against scikit-learn's ridge regression."""

import tracemalloc

import numpy as np
import pytest
from learning import assert_kept, generate, make_problem, small
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

from fastorder._learners import Holdout
from fastorder._learners.linear import learner, unknown
from fastorder._learners.registry import make_learner

each_shape = pytest.mark.parametrize(("n", "width"), [(60, 12), (25, 70)], ids=["tall", "wide"])
each_form = pytest.mark.parametrize("form", [np.asarray, sparse.csr_array], ids=["dense", "sparse"])


def make_data(n, width):
    random = np.random.default_rng(0)
    X = random.uniform(1, 2, (n, width)) * (random.random((n, width)) < 0.5)
    scores = X @ random.normal(size=(width, 3))
    weights = random.uniform(0.5, 2, n)
    return X, (scores > np.median(scores, axis=0)).astype(int), weights / weights.mean()


def hold_out(X, Y, weights=None, groups=None, **params):
    holdout = Holdout(np.random.RandomState(0), 5, groups)
    labels = sparse.csc_array(Y.astype(np.uint8))
    return make_learner("linear", params).fit_held_out(X, labels, weights, holdout)[0]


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
    groups = np.arange(n) ** 2 // n % n_groups if n_groups else np.arange(n)
    groups = np.unique(groups, return_inverse=True)[1]
    scores = hold_out(form(X), Y, weights, groups if n_groups else None, alpha=3.0).scores
    scores -= np.average(Y, axis=0, weights=weights)
    for row in range(0, n, 5):
        others = groups != groups[row]
        ridge = Ridge(3.0).fit(X[others], Y[others], weights[others])
        mean = np.average(Y[others], axis=0, weights=weights[others])
        assert_allclose(scores[row], ridge.predict(X[[row]])[0] - mean, atol=1e-9)


@pytest.mark.parametrize(("width", "max_order"), [(150, 1000), (400, 1000), (400, 0)])
def test_copies_in_a_group_leak_neither_into_scores_nor_into_the_penalty(
    width, max_order, monkeypatch
):
    monkeypatch.setattr(learner, "_MAX_ORDER", max_order)
    random = np.random.default_rng(0)
    groups = np.arange(300) // 3
    X = random.normal(size=(100, width))[groups] + random.normal(0, 0.05, (300, width))
    Y = (random.random((100, 4)) < 0.5)[groups]
    leaky, grouped = hold_out(X, Y), hold_out(X, Y, groups=groups)
    assert roc_auc_score(Y, leaky.scores) > 0.9
    assert roc_auc_score(Y, grouped.scores) < 0.6
    assert grouped.scorer.scores(X, 1).std() < leaky.scorer.scores(X, 1).std() / 2


@each_form
@each_shape
def test_a_label_is_fitted_on_the_rows_that_know_it(n, width, form):
    X, Y, weights = make_data(n, width)
    given = Y.copy()
    given[n // 2 :, 0] = given[::3, 1] = 2
    scored = hold_out(form(X), given, weights, alpha=3.0)
    for label, known in enumerate(given.T != 2):
        expected = Ridge(3.0).fit(X[known], Y[known, label], weights[known]).predict(X)
        assert_allclose(scored.scorer.scores(X, 1)[:, label], expected, atol=1e-9)
        assert_allclose(scored.scores[~known, label], expected[~known], atol=1e-9)


@pytest.mark.parametrize("max_fits", [0, 2, 16])
def test_labels_past_the_budget_of_fits_are_still_learned(max_fits, monkeypatch):
    monkeypatch.setattr(unknown, "_MAX_FITS", max_fits)
    X, chances, Y = generate(2000, 0)
    given = np.where(np.random.default_rng(0).random(Y.shape) < 0.5, np.nan, Y)
    assert abs(small("linear").fit(X, given).predict_marginals(X) - chances).mean() < 0.05


@each_form
@pytest.mark.parametrize("value", [-9999, 1e30, np.nan])
@pytest.mark.parametrize("cells", [np.s_[3], np.s_[::50, 1]], ids=["row", "cells"])
def test_a_few_wild_values_spoil_no_other_row(cells, value, form, tmp_path):
    X, chances, Y = generate(1000, 0)
    X += [0, 2000, 0, 0]
    wild = X.copy()
    wild[cells] = value
    model = small("linear").fit(form(wild), Y)
    assert abs(model.predict_marginals(X) - chances).mean() < 0.07
    assert_allclose(model.predict_marginals(wild), model.predict_marginals(sparse.csr_array(wild)))
    assert_kept(model, wild[:5], tmp_path / "model")


def test_a_wild_row_among_rare_words_spoils_no_other():
    random = np.random.default_rng(0)
    Y = random.random((300, 2)) < 0.3
    X = np.c_[Y, random.random((300, 2000)) < 0.003].astype(float)
    X[0] = -9999
    model = small("linear").fit(sparse.csr_array(X[:200]), Y[:200])
    assert (model.predict(X[200:]) == Y[200:]).all()


@pytest.mark.parametrize("alpha", [1e-30, None])
def test_features_that_are_all_alike_in_single_precision(alpha):
    random = np.random.default_rng(0)
    X = (random.normal(size=(1000, 1)) * random.uniform(1, 2, 800)).astype(np.float32)
    Y = X[:, :1] > 0
    assert roc_auc_score(Y, hold_out(X, Y, alpha=alpha).scores) > 0.99


def test_coefficients_hold_for_features_far_from_zero():
    X, _, Y = generate(300, 0)
    model = small("linear", estimator_params={"alpha": 1.0}).fit(X + 1e4, Y)
    assert_allclose(model.intercept_, Ridge().fit(X + 1e4, Y).intercept_, rtol=1e-6)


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


def test_too_many_coefficients_and_huge_features_are_refused(monkeypatch):
    monkeypatch.setattr(learner, "MAX_COEFFICIENTS", 200)
    X, Y, _ = make_problem()
    with pytest.raises(ValueError, match="past the limit of 200 coefficients"):
        small("linear").fit(sparse.eye_array(len(Y), 100), Y)
    with pytest.raises(ValueError, match="scale the features down"):
        small("linear").fit(X * 1e300, Y)


def test_only_the_linear_learner_has_coefficients():
    X, Y, _ = make_problem()
    assert not hasattr(small("joint-forest", noise=0).fit(X, Y), "coef_")
    assert not hasattr(small("linear").fit(X, Y), "feature_importances_")
    assert not hasattr(small("linear"), "coef_")
