"""Minus infinity in `solve_scores`."""

import numpy as np
import pytest
from hard_families import generate
from oracle import assert_optimal, optimum_by_rows

import fastorder

FORBIDDEN_STATES = {"weak": [2], "linear": [2, 3], "cliques": [0, 1]}


def random_scores(seed, n, n_labels, n_states=4):
    return np.random.default_rng(seed).normal(size=(n, n_labels * (n_labels - 1) // 2, n_states))


@pytest.mark.parametrize("kind", FORBIDDEN_STATES)
def test_special_orders_match_the_oracle(kind):
    scores = random_scores(2, 2, 11)
    scores[..., FORBIDDEN_STATES[kind]] = -np.inf
    optimum = [optimum_by_rows(table, None) for table in scores]
    assert_optimal(fastorder.solve_scores(scores), scores, None, optimum)


@pytest.mark.parametrize(("family", "n_labels"), [("uniform", 16), ("graph", 20)])
def test_a_huge_penalty_gives_the_optimum_of_a_ban(family, n_labels):
    scores = generate(family, 4, n_labels)
    banned = np.random.default_rng(0).random(scores.shape) < [0.08, 0.08, 0.02, 0.08]
    forbidden, penalised = (
        fastorder.solve_scores(np.where(banned, score, scores)) for score in (-np.inf, -1e7)
    )
    assert forbidden.optimal.all()
    assert penalised.optimal.all()
    np.testing.assert_allclose(penalised.objective, forbidden.objective, rtol=0, atol=1e-6)


def test_no_allowed_order_in_time_is_marked():
    """A cycle through all labels is required, so there is no order, but no time to prove it."""
    scores = random_scores(4, 1, 300, 3)
    first, second = np.triu_indices(300, 1)
    scores[0, second - first == 1, 1:] = -np.inf
    scores[0, second - first == 299, ::2] = -np.inf
    with pytest.warns(fastorder.TimeLimitWarning, match="1 of 1 instances got no allowed order"):
        orders = fastorder.solve_scores(scores, time_limit=1e-9)
    assert (orders.objective.tolist(), orders.optimal.tolist()) == ([-np.inf], [False])
    assert np.isfinite(orders.bound).all()


@pytest.mark.parametrize("decode", ["to_labels", "to_partial_labels", "to_matrix"])
def test_an_instance_without_an_allowed_order_is_not_decoded(decode):
    cycle = [[0, -np.inf, -np.inf], [-np.inf, 0, -np.inf], [0, -np.inf, -np.inf]]
    with pytest.warns(RuntimeWarning, match="1 of 2 instances have no allowed order"):
        orders = fastorder.solve_scores([np.eye(3), cycle])
    assert orders.feasible.tolist() == [True, False]
    with pytest.raises(
        ValueError, match=r"instance 1 has no allowed order; orders\[orders.feasible"
    ):
        getattr(orders, decode)()
    assert len(getattr(orders[orders.feasible], decode)()) == 1
