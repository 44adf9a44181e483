"""The searches that leave labels out: merged twins, and the sinks of height 2."""

import numpy as np
import pytest
from oracle import (
    VARIANTS,
    assert_optimal,
    enumerate_optimum,
    is_feasible,
    objective_of,
    optimum_by_rows,
    scores_of,
)

import fastorder
from fastorder._ext.search.stages import STAGES
from fastorder._solver.budget import Limits
from fastorder._solver.instances import Instances
from fastorder._solver.staged import run_stages

TWINS = STAGES.index("twins")


def scores_with_twins(rng, kinds, n_states, forbidden=0.0):
    """Labels of one kind have the same scores against every other label."""
    table = rng.normal(size=(kinds.max() + 1, kinds.max() + 1, 4))
    table[rng.random(table.shape) < forbidden] = -np.inf
    table = np.minimum(table, table.transpose(1, 0, 2)[..., [1, 0, 2, 3]])
    first, second = np.triu_indices(len(kinds), 1)
    return table[kinds[first], kinds[second], :n_states]


def neighbours_proba(seed, n_labels, n_rows):
    """The shares of a few random label vectors, as nearest neighbours give them."""
    Y = np.random.default_rng(seed).random((n_rows, n_labels)) < 0.4
    return np.eye(4, dtype=np.float32)[fastorder.Orders.from_labels(Y).states].mean(axis=0)[None]


@pytest.mark.parametrize("n_states", [3, 4])
@pytest.mark.parametrize("forbidden", [0, 0.05])
def test_merged_twins_match_enumeration(n_states, forbidden):
    rng = np.random.default_rng(0)
    scores = np.array(
        [scores_with_twins(rng, rng.integers(3, size=5), n_states, forbidden) for _ in range(300)]
    )
    optimum = enumerate_optimum(scores, None)
    results = run_stages(Instances.from_scores(scores, None), Limits(), stages=["twins", "cuts"])
    allowed = optimum > -np.inf
    assert (results.stage == TWINS).sum() > 50
    assert_optimal(results.to_orders()[allowed], scores[allowed], None, optimum[allowed])
    assert (results.bound[~allowed] == -np.inf).all()


def test_twins_that_part_because_only_one_can_join_a_tie():
    # Labels 0 and 1 gain 1 each from a tie with label 2, and lose 5 by one with each other.
    kinds = np.array([0, 0, 1, *[2] * 9])
    first, second = kinds[np.array(np.triu_indices(len(kinds), 1))]
    scores = np.tile([-9.0, -9, 0, -5], (1, len(first), 1))
    scores[0, (first == 0) & (second == 1), 3] = 1
    results = run_stages(Instances.from_scores(scores, None), Limits(), stages=["twins", "cuts"])
    assert results.stage.tolist() == [TWINS]
    assert_optimal(results.to_orders(), scores, None, 1)


@pytest.mark.parametrize("name", ["PR-H", "PR-S", "PA-H"])
def test_merged_neighbours_match_the_oracle(name):
    proba = neighbours_proba(1, 16, 3)
    scores = scores_of(proba, VARIANTS[name])
    instances = Instances.from_proba(proba, VARIANTS[name])
    results = run_stages(instances, Limits(), stages=["twins", "cuts", "highs"])
    assert results.stage.tolist() == [TWINS]
    assert_optimal(results.to_orders(), scores, None, optimum_by_rows(scores[0], None))


def test_many_labels_of_few_neighbours_are_proven_and_bounded_at_any_limit():
    proba = neighbours_proba(0, 140, 5)
    instances = Instances.from_proba(proba, VARIANTS["PR-H"])
    best = run_stages(instances, Limits())
    assert best.stage.tolist() == [TWINS]
    for seconds in (1e-9, 1e-3, 3e-3, 0.01):
        cut = run_stages(instances, Limits(seconds), stages=["twins", "cuts", "annealing"])
        assert is_feasible(cut.states, 4, None).all()
        assert cut.objective == pytest.approx(objective_of(proba.astype(float), cut.states))
        assert cut.objective - 1e-7 <= best.objective <= cut.bound + 1e-9


@pytest.mark.parametrize("n_states", [3, 4])
def test_height_two_with_sinks_matches_enumeration(n_states):
    """Labels 3 and 4 want no arc to another label, but would often rather have one than none."""
    scores = np.random.default_rng(0).normal(size=(600, 10, n_states))
    first, second = np.triu_indices(5, 1)
    scores[:, second >= 3, 0] = scores[:, second >= 3].max(axis=2) + 0.1
    scores[:, first >= 3, 2] += 9
    results = run_stages(Instances.from_scores(scores, 2), Limits(), stages=["height-2"])
    assert_optimal(results.to_orders(), scores, 2, enumerate_optimum(scores, 2))


@pytest.mark.parametrize("n_labels", [12, 16, 17, 63, 64, 65, 128, 129])
def test_one_wrong_pair_is_found_at_any_place_in_the_bit_rows(n_labels):
    rng = np.random.default_rng(n_labels)
    first, second = np.triu_indices(n_labels, 1)
    ranks = rng.permuted(np.tile(np.arange(n_labels) // 3, (20, 1)), axis=1)
    states = np.array([3, 1, 0])[np.sign(ranks[:, first] - ranks[:, second])]
    scores = 9 * np.eye(4)[states]
    wrong = np.r_[0, len(first) - 1, rng.integers(len(first), size=18)]
    scores[np.arange(20), wrong, 2] = 10
    assert np.array_equal(fastorder.solve_scores(scores).states, states)
