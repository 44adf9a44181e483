"""Forbidden states in each stage."""

import numpy as np
import pytest
from oracle import assert_optimal, enumerate_optimum, is_feasible, objective_of

import fastorder
from fastorder._solver.budget import Limits
from fastorder._solver.instances import Instances
from fastorder._solver.staged import run_stages

FORBIDDEN_STATES = {"weak": [2], "linear": [2, 3], "cliques": [0, 1]}


def random_scores(seed, n, n_labels, n_states=4):
    return np.random.default_rng(seed).normal(size=(n, n_labels * (n_labels - 1) // 2, n_states))


@pytest.mark.parametrize("height", [None, 2])
@pytest.mark.parametrize("n_states", [3, 4])
@pytest.mark.parametrize("factor", [0, 1, 1e-300, 1e300])
@pytest.mark.parametrize("method", ["auto", "milp", "simplex", "ascent", "cuts", "highs"])
def test_random_bans_match_enumeration(height, n_states, factor, method):
    scores = random_scores(0, 12 if method == "milp" else 60, 5, n_states) * factor
    rng = np.random.default_rng(1)
    scores[rng.random(scores.shape) < rng.uniform(0.05, 0.55, (len(scores), 1, 1))] = -np.inf
    optimum = enumerate_optimum(scores, height)
    possible = optimum > -np.inf
    assert 0 < possible.sum() < len(scores)
    if method in ("auto", "milp"):
        message = f"{np.sum(~possible)} of {len(scores)} instances have no allowed order"
        with pytest.warns(RuntimeWarning, match=message) as caught:
            orders = fastorder.solve_scores(scores, height=height, method=method)
        assert [warning.filename for warning in caught] == [__file__]
    else:
        instances = Instances.from_scores(scores, height)
        stages = ["height-2", "simplex"] if height and method == "cuts" else [method]
        orders = run_stages(instances, Limits(), stages=stages).to_orders()
    assert_optimal(orders[possible], scores[possible], height, optimum[possible], 1e-7 * factor)
    assert not orders.optimal[~possible].any()
    assert (orders.objective[~possible] == -np.inf).all()
    assert (orders.bound[~possible] == -np.inf).all()


@pytest.mark.parametrize("kind", FORBIDDEN_STATES)
def test_a_search_that_is_cut_off_still_has_an_allowed_order(kind):
    scores = random_scores(3, 1, 100)
    scores[..., FORBIDDEN_STATES[kind]] = -np.inf
    limits = Limits(1e-9, grace=np.inf)
    orders = run_stages(Instances.from_scores(scores, None), limits).to_orders()
    assert is_feasible(orders.states, 4, None).all()
    assert -np.inf < orders.objective[0] < orders.bound[0] < np.inf
    np.testing.assert_allclose(objective_of(scores, orders.states), orders.objective)
