"""The joint forest, against weighted frequencies worked out from scikit-learn's own trees."""

import pickle

import numpy as np
import pytest
from learning import ORDERS, make_problem, marginals, pair_states, small
from numpy.testing import assert_allclose
from sklearn.tree import DecisionTreeRegressor


@pytest.fixture
def grown(monkeypatch):
    """Every tree that is fitted, with its targets and sample weights."""
    calls, fit = [], DecisionTreeRegressor.fit

    def record(tree, X, y, sample_weight):
        calls.append((tree, y, sample_weight))
        return fit(tree, X, y, sample_weight)

    monkeypatch.setattr(DecisionTreeRegressor, "fit", record)
    return calls


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("weights", [None, np.linspace(0.1, 3, 60)])
@pytest.mark.parametrize(
    "params", [{}, {"min_samples_leaf": 5, "n_components": 2}, {"bootstrap": False, "max_depth": 2}]
)
def test_probabilities_are_weighted_frequencies(grown, order, weights, params):
    X, Y, X_test = make_problem(7)
    X[::7, 0] = X_test[::3, :2] = np.nan
    model = small("joint-forest", order=order, estimator_params={"n_estimators": 5, **params})
    proba = model.fit(X, Y, weights).predict_pair_proba(X_test)

    assert len(grown) == 5
    row_weights = 0
    for tree, _, counts in grown:
        together = (tree.apply(X_test)[:, None] == tree.apply(X)) * counts
        row_weights += together / together.sum(axis=1, keepdims=True) / 5
    one_hot = np.eye(proba.shape[2])[pair_states(Y, order)]
    assert_allclose(proba, np.einsum("tn,pns->tps", row_weights, one_hot), atol=1e-12)
    assert_allclose(marginals(model, X_test), row_weights @ Y, atol=1e-12)
    assert proba.min() >= 0


@pytest.mark.parametrize("bootstrap", [True, False])
def test_weights_set_the_frequencies(bootstrap):
    Y = np.tile([[1, 0], [0, 1]], (500, 1))
    model = small("joint-forest").set_params(estimator__bootstrap=bootstrap)
    model.fit(np.zeros((1000, 1)), Y, np.tile([3, 1], 500))
    assert_allclose(model.predict_pair_proba([[0]]), [[[0.75, 0.25, 0, 0]]], atol=0.03)


def test_each_tree_splits_on_its_own_narrow_projection(grown):
    X, Y, _ = make_problem(40)
    small("joint-forest").set_params(estimator__n_components=3).fit(X, Y)
    (_, first, _), (_, second, _) = grown[:2]
    assert first.shape == second.shape == (60, 3)
    assert not np.allclose(first, second)
    assert_allclose(Y @ np.linalg.lstsq(Y, first)[0], first, atol=1e-9)


def test_size_does_not_grow_with_nodes_times_labels():
    X = make_problem(n=200)[0]
    sizes = []
    for n_labels in (200, 2000):
        model = small("joint-forest").fit(X, np.eye(200, n_labels))
        sizes.append(len(pickle.dumps(model._fitted.model)))
    assert sizes[1] < 1.1 * sizes[0]


def test_it_learns_through_the_projection():
    X, _, X_test = make_problem(n=400)
    cuts = np.linspace(-1, 1, 30)
    model = small("joint-forest", estimator_params={"n_estimators": 20, "n_components": 4})
    model.fit(X, X[:, :1] > cuts)
    assert (model.predict(X_test) == (X_test[:, :1] > cuts)).mean() > 0.95


@pytest.mark.parametrize(
    "params",
    [{"n_estimators": 0}, {"n_components": 0}, {"bootstrap": "no"}, {"max_depth": -1}, {"size": 1}],
)
def test_a_bad_parameter_is_named(params):
    with pytest.raises((ValueError, TypeError), match=next(iter(params))):
        small("joint-forest", estimator_params=params).fit(*make_problem()[:2])
