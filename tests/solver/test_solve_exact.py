"""The solver against enumeration and stored optima."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from oracle import (
    VARIANTS,
    all_orders,
    assert_optimal,
    enumerate_optimum,
    is_feasible,
    objective_of,
    random_proba,
    scores_of,
)

import fastorder

heights = st.sampled_from([None, 2])


def test_the_oracle_counts_the_known_numbers_of_orders():
    assert [len(all_orders(k, 4, None)) for k in (2, 3, 4, 5)] == [4, 29, 355, 6942]
    assert [len(all_orders(k, 3, None)) for k in (2, 3, 4, 5)] == [3, 19, 219, 4231]
    assert [len(all_orders(k, 3, 2)) for k in (2, 3, 4, 5)] == [3, 13, 87, 841]


@settings(max_examples=300)
@given(st.data(), st.integers(3, 5), st.sampled_from([3, 4]), heights)
def test_scores_of_mixed_sizes(data, n_labels, n_states, height):
    sizes = st.sampled_from([0, 1, -1, 2, 1e-8, 1e8, -1e8, -1e15, 1e150, -1e150, 1e-300])
    shape = (1, n_labels * (n_labels - 1) // 2, n_states)
    scores = data.draw(arrays(float, shape, elements=sizes | st.floats(-9, 9), fill=st.nothing()))
    # Costs keep the small differences that a sum of huge scores would round away.
    gains = scores - scores.max(axis=2, keepdims=True)
    optimum = enumerate_optimum(gains, height)
    for method in ("auto", "milp"):
        orders = fastorder.solve_scores(scores, height=height, method=method)
        assert orders.optimal.all()
        assert is_feasible(orders.states, n_states, height).all()
        assert objective_of(gains, orders.states) >= optimum * (1 + 2e-9)


@pytest.mark.parametrize("method", ["auto", "milp"])
@pytest.mark.parametrize("height", [None, 2])
@pytest.mark.parametrize("factor", [1e-310, 1e-8, 1e8, 1e307])
def test_the_unit_of_the_scores_does_not_matter(method, height, factor):
    scores = 2 * random_proba(3, 5, 7) - 1
    orders = fastorder.solve_scores(scores * factor, height=height, method=method)
    assert orders.optimal.all()
    assert np.array_equal(orders.states, fastorder.solve_scores(scores, height=height).states)


def test_scores_whose_differences_overflow():
    scores = np.random.default_rng(0).choice([-1.0, 0, 1], (400, 3, 4))
    optimum = enumerate_optimum(scores, None)
    scores, optimum = scores[abs(optimum) <= 1], optimum[abs(optimum) <= 1]  # the sums fit
    assert (optimum < scores.max(axis=2).sum(axis=1)).any()
    orders = fastorder.solve_scores(scores * np.finfo(float).max)
    assert orders.optimal.all()
    assert np.array_equal(objective_of(scores, orders.states), optimum)
    assert np.array_equal(orders.objective, optimum * np.finfo(float).max)


@pytest.mark.parametrize("method", ["auto", "milp"])
@pytest.mark.parametrize("name", ["PR-H", "PA-H", "PR-H-2"])
@pytest.mark.parametrize("per_pair", [(), (10,)])
def test_reward_gives_the_expected_reward(method, name, per_pair):
    variant = VARIANTS[name]
    proba = random_proba(4, 6, 5)
    reward = np.random.default_rng(5).normal(size=(*per_pair, variant.n_states, variant.n_states))
    tables = np.broadcast_to(reward, (10, *reward.shape[-2:]))
    scores = np.einsum("npt,pts->nps", scores_of(proba, variant), tables)
    orders = fastorder.solve(proba, reward=reward, method=method, **vars(variant))
    assert_optimal(orders, scores, variant.height, enumerate_optimum(scores, variant.height))


@pytest.mark.parametrize(
    "corpus",
    [
        *("yeast-forest", "yeast-forest-noise30", "enron-forest", "enron-forest-noise30"),
        *("enron-lightgbm", "cal500-forest", "cal500-joint", "bibtex-joint", "corel5k-joint"),
        "delicious-joint",
    ],
)
def test_stored_optima(shared, corpus):
    stored = np.load(shared / "corpora" / f"{corpus}.npz")
    proba = stored["proba"]
    for name, variant in VARIANTS.items():
        orders = fastorder.solve(proba, time_limit=None, **vars(variant))
        scores = scores_of(proba, variant)
        assert_optimal(orders, scores, variant.height, objective_of(scores, orders.states))
        # The stored optima cap a sum of two float32 states at 1 before taking its logarithm.
        capped = np.minimum(scores, 0) if variant.target == "subset" else scores
        np.testing.assert_allclose(
            objective_of(capped, orders.states), stored[f"optimum_{name}"], rtol=0, atol=1e-6
        )
