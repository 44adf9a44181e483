"""`target="f1"` against enumeration."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import all_orders, is_feasible, random_proba

from fastorder import OrderClassifier, Orders, TimeLimitWarning, metrics, solve

N_STATES = {"preorder": 4, "partial": 3}


def ratios_of(proba, states):
    """Of one row's orders: twice the expected hits, over the expected and chosen strict pairs."""
    is_strict = states < 2
    hits = (proba[np.arange(len(proba)), states] * is_strict).sum(axis=-1)
    return 2 * hits / (proba[:, :2].sum() + is_strict.sum(axis=-1))


@pytest.mark.parametrize("method", ["auto", "milp"])
@pytest.mark.parametrize("height", [None, 2])
@pytest.mark.parametrize(("order", "n_labels"), [("preorder", 3), ("preorder", 4), ("partial", 5)])
def test_no_order_has_a_higher_ratio(order, n_labels, height, method):
    n = 40 if method == "auto" else 2
    batch = np.concatenate([random_proba(0, n, n_labels), random_proba(1, n, n_labels, votes=9)])
    orders = solve(batch, order=order, target="f1", height=height, method=method)
    every = all_orders(n_labels, N_STATES[order], height)
    best = [ratios_of(proba, every).max() for proba in batch]
    assert orders.order == order
    assert orders.optimal.all()
    assert is_feasible(orders.states, N_STATES[order], height).all()
    for found in (list(map(ratios_of, batch, orders.states)), orders.objective, orders.bound):
        assert_allclose(found, best, atol=1e-7, rtol=0)


@pytest.mark.parametrize("height", [None, 2])
def test_the_ties_are_the_likeliest_that_go_with_the_strict_pairs(height):
    batch = np.random.default_rng(0).dirichlet([0.2, 0.2, 1, 1], (60, 6))
    orders, every = solve(batch, target="f1", height=height), all_orders(4, 4, height)
    assert (orders.states == 3).any()
    for proba, states in zip(batch, orders.states, strict=True):
        alike = every[(np.minimum(every, 2) == np.minimum(states, 2)).all(axis=1)]
        best = proba[np.arange(6), alike].sum(axis=1).max()
        assert proba[np.arange(6), states].sum() == pytest.approx(best)


@pytest.mark.parametrize("labels", [[1], [0, 0, 0], [1, 1, 1], [1, 0, 1, 0]], ids=str)
def test_a_certain_order_is_found_with_an_f1_of_one(labels):
    true = Orders.from_labels(labels)
    orders = solve(np.eye(4)[true.states], target="f1")
    assert_array_equal(orders.states, true.states)
    assert (orders.objective[0], orders.bound[0], orders.optimal[0]) == (1, 1, True)


def test_for_a_certain_truth_the_ratio_is_the_metric():
    true = Orders.from_ranks(np.random.default_rng(0).integers(4, size=(9, 6)))
    orders = solve(np.eye(4)[true.states], target="f1", height=2)
    assert orders.objective.mean() == pytest.approx(metrics.order_f_score(true, orders))
    assert orders.objective.mean() < 1


def test_pieces_threads_and_a_total_limit_change_nothing(monkeypatch):
    batch = random_proba(0, 9, 7).astype(np.float32)
    whole = solve(batch, target="f1", n_jobs=1)
    monkeypatch.setattr("fastorder._variants._CHUNK_BYTES", 1)
    assert_array_equal(
        solve(batch, target="f1", n_jobs=2, total_time_limit=99).states, whole.states
    )
    assert len(solve(batch[:0], target="f1")) == 0


@pytest.mark.parametrize("limit", ["time_limit", "total_time_limit"])
def test_out_of_time_there_is_an_order_and_a_bound(limit):
    batch = random_proba(0, 2, 60)
    with pytest.warns(TimeLimitWarning, match="2 of 2 orders"):
        orders = solve(batch, target="f1", **{limit: 1e-3})
    assert is_feasible(orders.states, 4, None).all()
    assert_allclose(list(map(ratios_of, batch, orders.states)), orders.objective)
    assert (orders.objective < orders.bound).all()
    assert (orders.bound < 1).all()


@pytest.mark.parametrize(
    ("cell", "message"), [(np.nan, "not finite"), (-0.1, "negative"), (2, "not a distribution")]
)
def test_bad_probabilities_are_named(cell, message):
    batch = random_proba(0, 3, 3)
    batch[2, 1, 3] = cell
    with pytest.raises(ValueError, match=rf"proba\[2, 1.* {message}"):
        solve(batch, target="f1")


def test_a_reward_is_refused():
    with pytest.raises(ValueError, match='reward needs target="hamming"'):
        solve(random_proba(0, 1, 3), target="f1", reward=np.eye(4))


@pytest.mark.parametrize("n_labels", [5, 70])
def test_the_classifier_solves_over_all_pairs(n_labels):
    random = np.random.default_rng(0)
    X, Y = random.random((60, 3)), random.random((60, n_labels)) < 0.1
    settings = {"estimator_params": {"n_estimators": 5}, "random_state": 0}
    model = OrderClassifier("joint-forest", target="f1", **settings).fit(X[:50], Y[:50])
    orders = solve(model.predict_pair_proba(X[50:]), target="f1")
    assert_array_equal(model.predict_orders(X[50:]).states, orders.states)
    assert_array_equal(model.predict(X[50:]), orders.to_labels())
