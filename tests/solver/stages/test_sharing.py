"""How time is shared among instances and batches, on a clock that the tests move."""

import warnings
from types import SimpleNamespace

import numpy as np
import pytest

import fastorder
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
