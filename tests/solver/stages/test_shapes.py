"""Rankings and partitions, which have moves of their own, and first orders that are allowed."""

import numpy as np
import pytest
from hard_families import agreeing_votes, generate
from oracle import arcs_of, assert_optimal, enumerate_optimum, is_feasible, objective_of

import fastorder
from fastorder._ext.search.stages import STAGES
from fastorder._solver.budget import Limits
from fastorder._solver.instances import Instances
from fastorder._solver.staged import run_stages

SHAPED = ["linear", "weak", "partition"]


def solve(scores, seconds=np.inf, height=None, grace=np.inf, **options):
    instances = Instances.from_scores(scores, height)
    return run_stages(instances, Limits(seconds, grace=grace), **options)


def places_of(label, levels, family):
    """The levels with the label in each other place."""
    if family == "partition":
        places = [*np.unique(levels), -1]
    else:
        places = [*np.unique(levels) + 0.5, -1, *(np.unique(levels) if family == "weak" else [])]
    moved = np.tile(levels.astype(float), (len(places), 1))
    moved[:, label] = places
    return moved


@pytest.mark.parametrize("family", SHAPED)
def test_no_move_of_one_label_improves_the_first_order(family):
    scores = generate(family, 1, 70)
    found = solve(scores, stages=[])
    arcs = arcs_of(found.states)[0] | np.eye(70, dtype=bool)
    levels = arcs.argmax(axis=1) if family == "partition" else 70 - arcs.sum(axis=1)
    first, second = np.triu_indices(70, 1)
    for label in range(70):
        moved = places_of(label, levels, family)
        strict = 2 if family == "partition" else moved[:, first] > moved[:, second]
        states = np.where(moved[:, first] == moved[:, second], 3, strict)
        assert objective_of(scores, states).max() == pytest.approx(found.objective[0], abs=1e-4)


@pytest.mark.parametrize("family", SHAPED)
@pytest.mark.parametrize("ban", [-np.inf, -1e7, -6])
def test_shapes_match_enumeration_however_they_are_asked_for(family, ban):
    scores = np.maximum(generate(family, 60, 5), ban)
    optimum = enumerate_optimum(scores, None)
    for stages in (["cuts", "annealing"], STAGES):
        assert_optimal(solve(scores, stages=stages).to_orders(), scores, None, optimum)


def test_a_result_does_not_depend_on_the_batch_or_the_threads():
    families = ["weak", "partition", "uniform", "partition", "weak"]
    scores = np.concatenate([generate(name, 1, 14, seed) for seed, name in enumerate(families)])
    scores = np.round(4 * scores)  # so that there are many best orders
    stages = ["cuts", "annealing"]
    alone = np.concatenate([solve(table, stages=stages).states for table in scores])
    for n_threads in (1, 2):
        assert np.array_equal(solve(scores, n_threads=n_threads, stages=stages).states, alone)


def test_twins_without_ties_form_a_chain():
    rng = np.random.default_rng(0)
    first, second = rng.integers(3, size=(200, 5)).T[np.array(np.triu_indices(5, 1))]
    leads = rng.normal(size=(200, 3, 3))
    leads = (leads - leads.swapaxes(1, 2))[np.arange(200), first, second].T
    scores = np.dstack([leads, -leads, np.full(leads.shape, -np.inf)])
    results = solve(scores, stages=["twins", "cuts"])
    assert (results.stage == STAGES.index("twins")).all()
    assert_optimal(results.to_orders(), scores, None, enumerate_optimum(scores, None))


def test_agreeing_voters_on_shuffled_items_are_all_followed():
    ranks = agreeing_votes(60, 15, 600)
    first, second = np.triu_indices(600, 1)
    leads = np.nansum(np.sign(ranks[:, second] - ranks[:, first]), axis=0)
    scores = np.dstack([leads, -leads, np.full(leads.shape, -np.inf)])
    assert_optimal(fastorder.solve_scores(scores), scores, None, np.abs(leads).sum())


def hidden_states(kind, rng, n_labels):
    first, second = np.triu_indices(n_labels, 1)
    if kind == "any":
        points = rng.integers(6, size=(n_labels, 2))
        forward = (points[first] >= points[second]).all(axis=1)
        backward = (points[first] <= points[second]).all(axis=1)
        return np.array([2, 0, 1, 3])[forward + 2 * backward]
    levels = rng.permutation(n_labels) // (1 if kind == "linear" else 8)
    strict = 2 if kind == "partition" else levels[first] > levels[second]
    return np.where(levels[first] == levels[second], 3, strict)


@pytest.mark.parametrize("kind", [*SHAPED, "any"])
@pytest.mark.parametrize("share", [0.01, 0.1])
@pytest.mark.parametrize("grace", [0, np.inf])
def test_an_allowed_order_is_found_without_any_time(kind, share, grace):
    """Some pairs must have their states in a hidden order, whatever their scores say."""
    rng = np.random.default_rng(0)
    scores = generate("uniform" if kind == "any" else kind, 1, 150)
    states = hidden_states(kind, rng, 150)
    is_fixed = rng.random(len(states)) < share
    is_other = np.arange(scores.shape[2]) != states[:, None]
    scores[0, is_fixed[:, None] & is_other] = -np.inf
    found = solve(scores, 1e-9, grace=grace)
    assert is_feasible(found.states, scores.shape[2], None).all()
    assert np.array_equal(found.states[0, is_fixed], states[is_fixed])
    assert found.objective == pytest.approx(objective_of(scores, found.states))


def test_required_arcs_are_found_at_height_two_without_any_time():
    rng = np.random.default_rng(0)
    scores = generate("uniform", 1, 150)
    first, second = np.triu_indices(150, 1)
    is_fixed = (first % 2 == 0) & (second % 2 == 1) & (rng.random(len(first)) < 0.05)
    scores[0, is_fixed, 1:] = -np.inf
    found = solve(scores, 1e-9, height=2, grace=0)
    assert is_feasible(found.states, 4, 2).all()
    assert (found.states[0, is_fixed] == 0).all()
