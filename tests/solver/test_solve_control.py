"""Time limits, and results that depend on their instance alone."""

import numpy as np
import pytest
from oracle import VARIANT_NAMES, VARIANTS, is_feasible, objective_of, random_proba, scores_of

import fastorder
from fastorder._scaling.generator import generate_proba


@pytest.mark.parametrize("name", VARIANT_NAMES)
def test_a_result_depends_on_its_instance_alone(name):
    options = vars(VARIANTS[name])
    proba = np.concatenate([generate_proba(12, 12, 0.4), random_proba(0, 8, 12, votes=4)])
    together = fastorder.solve(proba, n_jobs=1, **options)
    reversed_ = fastorder.solve(proba[::-1], n_jobs=3, **options)[::-1]
    alone = [fastorder.solve(instance, **options) for instance in proba]
    for field in ("states", "objective", "bound"):
        expected = getattr(together, field)
        assert np.array_equal(getattr(reversed_, field), expected)
        assert np.array_equal(np.concatenate([getattr(one, field) for one in alone]), expected)


@pytest.mark.parametrize("method", ["auto", "milp"])
@pytest.mark.parametrize("name", ["PR-H", "PA-S", "PR-S-2", "PA-H-2"])
@pytest.mark.parametrize("time_limit", [1e-9, 0.05])
def test_a_time_limit_gives_a_good_order_and_one_warning(method, name, time_limit):
    variant = VARIANTS[name]
    proba = random_proba(1, 2, 70 if method == "auto" else 30)
    with pytest.warns(fastorder.TimeLimitWarning, match="2 of 2 orders") as caught:
        orders = fastorder.solve(proba, method=method, time_limit=time_limit, **vars(variant))
    scores = scores_of(proba, variant)
    assert [warning.filename for warning in caught] == [__file__]
    assert is_feasible(orders.states, variant.n_states, variant.height).all()
    assert not orders.optimal.any()
    np.testing.assert_allclose(orders.objective, objective_of(scores, orders.states))
    assert (orders.bound > orders.objective).all()
    assert (orders.bound <= scores.max(axis=2).sum(axis=1) + 1e-6).all()
