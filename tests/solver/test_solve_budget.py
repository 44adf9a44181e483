"""`total_time_limit`, and the early warning without it."""

import warnings
from types import SimpleNamespace

import numpy as np
import pytest
from oracle import is_feasible, objective_of, random_proba

import fastorder
from fastorder._scaling.generator import generate_proba
from fastorder._solver import Budget, Instances, budget, sharing
from fastorder._solver.results import Results


@pytest.fixture
def clock(monkeypatch):
    """Time that passes only when a test says so."""
    clock = SimpleNamespace(seconds=0.0)
    clock.monotonic = lambda: clock.seconds
    monkeypatch.setattr(budget, "time", clock)
    return clock


def simulate(clock, needs, total, time_limit=np.inf):
    """Share a total among instances that are proven after the given seconds."""

    def run(some, limits):
        results = Results(some)
        for position, instance in enumerate(some.chosen):
            seconds = min(needs[instance], limits.each, max(limits.seconds_left(), 0))
            clock.seconds += seconds
            results.stage[position] = seconds == needs[instance]
            results.objective[position], results.bound[position] = seconds, 1000 - seconds
        return results

    instances = Instances.from_scores(np.zeros((len(needs), 1, 4)), None)
    return sharing.share_time(run, instances, budget.Limits(time_limit, total), 1)


@pytest.mark.parametrize("step", [1, -1])
def test_easy_instances_are_proven_wherever_they_stand(clock, step):
    needs = np.array([np.inf] * 3 + [0.001] * 96 + [1.0])[::step]
    results = simulate(clock, needs, total=10)
    assert np.array_equal(results.stage != 0, needs < np.inf)
    assert 8 < clock.seconds <= 10
    longest_turns = results.objective[needs == np.inf]
    assert longest_turns == pytest.approx([longest_turns[0]] * 3)
    assert longest_turns[0] > 1.5


def test_the_limit_of_each_instance_still_holds(clock):
    assert simulate(clock, [np.inf] * 4, total=100, time_limit=2).objective.tolist() == [2] * 4
    assert clock.seconds == 8


def test_batches_share_what_the_work_between_them_leaves(clock):
    call = Budget(None, 100, 40)
    shares = []
    for _ in range(4):
        clock.seconds += 5
        with call.batch(10) as deadline:
            shares.append(deadline - clock.seconds)
            clock.seconds = deadline
    assert shares == pytest.approx([20] * 4)


def test_a_long_wait_is_announced_once_across_batches(clock):
    call = Budget(30, None, 1000)
    with call.batch(1):
        clock.seconds += 30
        call.watch(1, 0)  # slow, but nothing has met the limit
    with call.batch(1):
        clock.seconds += 30
        with pytest.warns(fastorder.TimeLimitWarning, match=r"998 of 1000 .* about 8.3 hours"):
            call.watch(1, 1)
    with warnings.catch_warnings(action="error"):
        call.watch(1, 1)
        Budget(30, 1e6, 1000).watch(1, 1)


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
