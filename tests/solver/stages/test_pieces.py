"""Instances that fall into pieces, and others that only nearly do."""

import numpy as np
import pytest
from hard_families import generate
from oracle import (
    VARIANT_NAMES,
    VARIANTS,
    assert_optimal,
    enumerate_optimum,
    is_feasible,
    objective_of,
    optimum_by_rows,
    scores_of,
)

from fastorder._ext.search.stages import STAGES
from fastorder._solver.budget import Limits
from fastorder._solver.instances import Instances
from fastorder._solver.staged import run_stages

PIECES = STAGES.index("pieces")
ALONE = ["pieces", "cuts", "highs"]  # so that no other stage is tried first


def states_between(pieces, is_stacked):
    """The state that joins each pair's pieces, or -1 within a piece."""
    first, second = pieces[np.array(np.triu_indices(len(pieces), 1))]
    return np.where(first == second, -1, first > second if is_stacked else 2)


def make_votes(rng, n, n_labels, n_states):
    """Few votes, so that many states are equally good. Each instance may have one stray pair."""
    votes = rng.integers(1, 5, (n, n_labels * (n_labels - 1) // 2, n_states)).astype(float)
    for table in votes:
        states = states_between(rng.integers(rng.integers(2, 4), size=n_labels), rng.random() < 0.5)
        states[rng.integers(len(states), size=rng.integers(2))] = -1
        joined = np.flatnonzero(states >= 0)
        table[joined, states[joined]] = table[joined].max(axis=1) + rng.integers(
            2, size=len(joined)
        )
    return votes


def join(tables, is_stacked, seed=0):
    """One instance with these pieces on shuffled labels. Pairs between them score 0 at best."""
    rng = np.random.default_rng(seed)
    sizes = [round((2 * len(table)) ** 0.5 + 0.5) for table in tables]
    pieces = rng.permutation(np.repeat(np.arange(len(tables)), sizes))
    states = states_between(pieces, is_stacked)
    scores = -rng.integers(1, 3, (len(states), tables[0].shape[1])).astype(float)
    scores[np.arange(len(states)), states] = 0
    first = pieces[np.triu_indices(len(pieces), 1)[0]]
    for piece, table in enumerate(tables):
        scores[(states < 0) & (first == piece)] = table
    return scores[None]


@pytest.mark.parametrize("name", VARIANT_NAMES)
def test_every_variant_matches_enumeration(name):
    variant = VARIANTS[name]
    votes = make_votes(np.random.default_rng(0), 150, 5, variant.n_states)
    proba = votes / votes.sum(axis=2, keepdims=True)
    scores = scores_of(proba, variant)
    results = run_stages(Instances.from_proba(proba, variant), Limits(), stages=ALONE)
    assert 30 < (results.stage == PIECES).sum() < len(proba)
    optimum = enumerate_optimum(scores, variant.height)
    assert_optimal(results.to_orders(), scores, variant.height, optimum)


@pytest.mark.parametrize("height", [None, 2])
@pytest.mark.parametrize("n_states", [3, 4])
@pytest.mark.parametrize("factor", [1, 1e-300, 1e300])
def test_forbidden_states_match_enumeration(height, n_states, factor):
    rng = np.random.default_rng(1)
    scores = make_votes(rng, 150, 5, n_states) * factor
    is_forbidden = rng.random(scores.shape) < rng.uniform(0, 1, (len(scores), 1, 1))
    scores[is_forbidden & (scores < scores.max(axis=2, keepdims=True))] = -np.inf
    optimum = enumerate_optimum(scores, height)
    allowed = optimum > -np.inf
    results = run_stages(Instances.from_scores(scores, height), Limits(), stages=ALONE)
    assert set(allowed[results.stage == PIECES]) == {False, True}
    orders = results.to_orders()
    assert_optimal(orders[allowed], scores[allowed], height, optimum[allowed], 1e-7 * factor)
    assert (orders.bound[~allowed] == -np.inf).all()


@pytest.mark.parametrize("height", [None, 2])
def test_several_pieces_with_conflicts_match_the_oracle(height):
    scores = make_votes(np.random.default_rng(2), 6, 9, 4)
    results = run_stages(Instances.from_scores(scores, height), Limits(), stages=ALONE)
    assert PIECES in results.stage
    optimum = [optimum_by_rows(table, height) for table in scores]
    assert_optimal(results.to_orders(), scores, height, optimum)


@pytest.mark.parametrize(("is_stacked", "height"), [(False, None), (True, None), (False, 2)])
def test_many_pieces_are_proven_and_bounded_at_any_limit(is_stacked, height):
    tables = generate("uniform", 27, 5)
    optimum = enumerate_optimum(tables, height).sum()
    scores = join(tables, is_stacked)
    instances = Instances.from_scores(scores, height)
    stages = ["pieces", "height-2" if height else "cuts"]
    results = run_stages(instances, Limits(), stages=stages)
    assert results.stage.tolist() == [PIECES]
    assert_optimal(results.to_orders(), scores, height, optimum)
    for seconds in (1e-9, 3e-4, 1e-3, 3e-3):
        cut = run_stages(instances, Limits(seconds), stages=stages)
        assert is_feasible(cut.states, 4, height).all()
        assert cut.objective == pytest.approx(objective_of(scores, cut.states))
        assert cut.objective - 1e-7 <= optimum <= cut.bound + 1e-9


def test_hard_pieces_take_turns_until_all_are_proven():
    tables = generate("uniform", 3, 17)
    apart = run_stages(Instances.from_scores(tables, None), Limits())
    scores = join(tables, is_stacked=True)
    results = run_stages(Instances.from_scores(scores, None), Limits())
    assert results.stage.tolist() == [PIECES]
    assert_optimal(results.to_orders(), scores, None, apart.objective.sum())


@pytest.mark.parametrize("stage", ["simplex", "ascent", "cuts"])
@pytest.mark.parametrize("family", ["linear", "weak"])
def test_a_long_ranking_is_proven_whole_too(stage, family):
    """Past 128 labels, conflicts in a ranking are sought from the incumbent."""
    tables = generate(family, 27, 5)
    tables = tables / tables.max()
    scores = join(tables, is_stacked=True)
    scores[..., 2] = -np.inf
    results = run_stages(Instances.from_scores(scores, None), Limits(), stages=[stage])
    assert_optimal(results.to_orders(), scores, None, enumerate_optimum(tables, None).sum())
