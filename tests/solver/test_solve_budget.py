"""`total_time_limit`, and the early warning without it."""

import warnings

import numpy as np
import pytest
from oracle import is_feasible, objective_of, random_proba

import fastorder
from fastorder._scaling.generator import generate_proba


@pytest.mark.parametrize("method", ["auto", "milp"])
def test_the_early_warning_comes_before_the_work_is_done(method):
    proba = np.broadcast_to(random_proba(0, 1, 30), (2000, 435, 4))
    with (
        warnings.catch_warnings(action="error"),
        pytest.raises(fastorder.TimeLimitWarning, match=r"will take about .* total_time_limit"),
    ):
        fastorder.solve(proba, time_limit=0.1, method=method)


def test_a_total_ends_a_call_and_leaves_the_easy_results_alone():
    easy = generate_proba(20, 50)
    proba = np.concatenate([random_proba(0, 3, 50), easy])
    with pytest.warns(fastorder.TimeLimitWarning, match=r"3 of 23 .* total_time_limit") as caught:
        orders = fastorder.solve(proba, time_limit=None, total_time_limit=1, n_jobs=2)
    assert [warning.filename for warning in caught] == [__file__]
    assert np.array_equal(orders.states[3:], fastorder.solve(easy).states)
    assert is_feasible(orders.states, 4, None).all()
    np.testing.assert_allclose(orders.objective, objective_of(proba, orders.states))
    assert (orders.bound[:3] > orders.objective[:3]).all()


@pytest.mark.parametrize("method", ["auto", "milp"])
def test_every_instance_gets_an_order_however_short_the_total(method):
    scores = random_proba(1, 50, 30)
    with pytest.warns(fastorder.TimeLimitWarning, match="50 of 50"):
        orders = fastorder.solve_scores(scores, total_time_limit=1e-9, method=method)
    assert is_feasible(orders.states, 4, None).all()
    np.testing.assert_allclose(orders.objective, objective_of(scores, orders.states))
    assert len(fastorder.solve_scores(scores[:0], total_time_limit=1, method=method)) == 0
