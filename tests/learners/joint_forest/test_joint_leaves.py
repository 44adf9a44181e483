"""Large leaves, which are read through summaries, against the training rows' own frequencies."""

import pickle

import numpy as np
import pytest
from learning import ORDERS, pair_states, small
from numpy.testing import assert_allclose, assert_array_equal

import fastorder
from fastorder._variants import VARIANTS

# Without a bootstrap, every tree has one leaf for each group, which holds all of its rows.
SIZES = [1, 3, 15, 16, 17, 60, 300, 300, 300, 300]
GROUPS = np.arange(len(SIZES))[:, None]


def make_groups(n_labels, seed=0):
    """X, Y and weights. A group has a few labels of its own, and one group has none."""
    random = np.random.default_rng(seed)
    groups = np.repeat(GROUPS, SIZES)
    chances = np.zeros((len(SIZES), n_labels))
    for own in chances[:-1]:
        own[random.choice(n_labels, 12)] = random.random(12)
    Y = random.random((len(groups), n_labels)) < chances[groups]
    return groups[:, None], Y.astype(int), random.random(len(groups)) + 0.1


def fit(X, Y, weights, **params):
    trees = {"n_estimators": 3, "bootstrap": False}
    return small("joint-forest", estimator_params=trees, n_jobs=2, **params).fit(X, Y, weights)


def weigh_groups(X, weights):
    own = (GROUPS == X.T) * weights
    return own / own.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("n_labels", [2, 14, 3000])
def test_marginals_are_those_of_the_leafs_rows(n_labels):
    X, Y, weights = make_groups(n_labels)
    model, expected = fit(X, Y, weights), weigh_groups(X, weights) @ Y
    assert_allclose(model.predict_marginals(GROUPS), expected, atol=1e-12)
    listed = model.predict_marginals(GROUPS, sparse_output=True)
    assert_allclose(listed.toarray(), expected, atol=1e-12)
    assert listed.nnz == np.count_nonzero(expected)


@pytest.mark.parametrize("order", ORDERS)
def test_pairs_are_those_of_the_leafs_rows(order):
    X, Y, weights = make_groups(14)
    proba = fit(X, Y, weights, order=order).predict_pair_proba(GROUPS)
    one_hot = np.eye(proba.shape[2])[pair_states(Y, order)]
    assert_allclose(proba, np.einsum("tn,pns->tps", weigh_groups(X, weights), one_hot), atol=1e-12)
    assert proba.min() >= 0


@pytest.mark.parametrize("share_of_empty", [0.1, 0.6])
def test_the_f1_rule_knows_how_many_of_a_leafs_rows_are_empty(share_of_empty):
    Y = np.eye(400, 10)[np.arange(400) % 10]
    Y[: int(400 * share_of_empty)] = 0
    labels = fit(np.zeros((400, 1)), Y, None, rule="f1").predict([[0]])
    assert labels.any() == (share_of_empty < 0.5)


@pytest.mark.parametrize("variant", VARIANTS.values(), ids=list(VARIANTS))
def test_cores_of_summaries_give_the_order_of_all_pairs(variant):
    X, Y, weights = make_groups(70)
    # Trees split on either column, so a row of two groups has the leaves of both.
    trees = {"n_estimators": 7, "max_features": 1, "bootstrap": False}
    model = small("joint-forest", estimator_params=trees, **vars(variant))
    model.fit(np.hstack([X, X]), Y, weights)
    rows = np.argwhere(np.ones((7, 7))) + 2
    assert_array_equal(model.predict_partial(rows), model.predict_orders(rows).to_partial_labels())


def test_a_row_has_no_more_neighbours_than_there_are_trees():
    random = np.random.default_rng(0)
    X, Y = random.integers(2, size=(2000, 2)).astype(np.float32), random.random((2000, 14)) < 0.5
    (near,) = fit(X, Y, None)._fitted.model.neighbours(X[:5], 1)
    assert_array_equal(np.diff(near.starts), 3)


def test_summaries_are_not_stored(tmp_path):
    model = fit(*make_groups(14))
    size = len(pickle.dumps(model))
    proba = model.predict_pair_proba(GROUPS)
    assert len(pickle.dumps(model)) == size
    model.save(tmp_path / "model")
    assert_array_equal(fastorder.load(tmp_path / "model").predict_pair_proba(GROUPS), proba)
