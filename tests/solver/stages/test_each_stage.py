"""Each stage alone, against enumeration, HiGHS and the other stages."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import (
    VARIANT_NAMES,
    VARIANTS,
    assert_optimal,
    enumerate_optimum,
    is_feasible,
    objective_of,
    random_proba,
    scores_of,
)

import fastorder
from fastorder._ext.search.polytope.clauses import list_patterns
from fastorder._ext.search.screen import HAS_AVX2
from fastorder._ext.search.stages import STAGES
from fastorder._scaling.generator import generate_proba
from fastorder._solver.budget import Limits
from fastorder._solver.instances import Instances
from fastorder._solver.staged import run_stages

each_variant = pytest.mark.parametrize("name", VARIANT_NAMES)


def searches(height):
    return ["height-2", "simplex", "highs"] if height else ["ascent", "simplex", "cuts", "highs"]


def solve_with(stage, instances):
    """Solve with one stage alone, so that no other can hide its faults."""
    results = run_stages(instances, Limits(), stages=[stage])
    assert [STAGES[index] for index in results.stage] == [stage] * len(instances.values)
    return results.to_orders()


@each_variant
@pytest.mark.parametrize("n_labels", [2, 3, 4, 5])
@pytest.mark.parametrize("votes", [None, 3])
def test_every_path_matches_enumeration(name, n_labels, votes):
    variant = VARIANTS[name]
    proba = random_proba(n_labels, 30, n_labels, votes)
    scores = scores_of(proba, variant)
    optimum = enumerate_optimum(scores, variant.height)
    assert_optimal(fastorder.solve(proba, **vars(variant)), scores, variant.height, optimum)
    for stage in searches(variant.height):
        orders = solve_with(stage, Instances.from_proba(proba, variant))
        assert_optimal(orders, scores, variant.height, optimum)
    orders = fastorder.solve(proba[:4], method="milp", **vars(variant))
    assert_optimal(orders, scores[:4], variant.height, optimum[:4])


@each_variant
def test_the_screen_proves_exactly_the_instances_without_conflict(name):
    variant = VARIANTS[name]
    proba = random_proba(0, 300, 4)
    scores = scores_of(proba, variant)
    best = scores.argmax(axis=2)
    clean = is_feasible(best, variant.n_states, variant.height)
    results = run_stages(Instances.from_proba(proba, variant), Limits(), stages=["screen"])
    assert 0 < clean.sum() < len(clean)
    assert np.array_equal(results.stage == STAGES.index("screen"), clean)
    assert np.array_equal(results.states[clean], best[clean])


@pytest.mark.skipif(not HAS_AVX2, reason="needs a processor with AVX2")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("order", "n_columns"), [("PR", 4), ("PA", 4), ("PA", 3)])
@pytest.mark.parametrize("target", "HS")
@pytest.mark.parametrize("n_labels", [2, 4, 9, 31, 70])
def test_vector_and_portable_screens_agree(dtype, order, n_columns, target, n_labels):
    variant = VARIANTS[f"{order}-{target}"]
    proba = random_proba(1, 2, n_labels, votes=5)
    if n_columns == 3:
        proba = scores_of(proba, VARIANTS["PA-H"])
    proba = proba.astype(dtype)
    instances = Instances.from_proba(proba, variant)
    vector, portable = (
        run_stages(instances, Limits(9), stages=[], use_avx2=on) for on in (True, False)
    )
    assert np.array_equal(vector.states, portable.states)
    expected = objective_of(scores_of(proba, variant), vector.states)
    np.testing.assert_allclose([vector.objective, portable.objective], [expected] * 2, rtol=1e-12)


def test_clauses_hold_for_all_preorders_and_cut_off_everything_else():
    arcs_of_state = np.array([1, 2, 0, 3])
    states = np.array(list(itertools.product(range(4), repeat=3)))
    masks = np.array(list_patterns())
    violates = (masks[:, None] >> arcs_of_state[states] & 1).all(axis=2).any(axis=0)
    assert np.array_equal(violates, ~is_feasible(states, 4, None))
    # The ascent has one loop for each of these sizes of a clause's three sets.
    sizes = {tuple(sorted(mask.bit_count() for mask in clause)) for clause in list_patterns()}
    assert sizes == {(1, 1, 3), (1, 2, 2), (1, 2, 3), (2, 2, 2)}


@settings(max_examples=25)
@given(
    st.integers(0, 2**32),
    st.integers(6, 10),
    st.sampled_from([None, 2, 10]),
    st.sampled_from(VARIANT_NAMES),
)
def test_every_stage_matches_the_whole_program(seed, n_labels, votes, name):
    variant = VARIANTS[name]
    proba = random_proba(seed, 1, n_labels, votes)
    scores = scores_of(proba, variant)
    reference = fastorder.solve(proba, method="milp", time_limit=None, **vars(variant))
    optimum = objective_of(scores, reference.states)
    assert_optimal(reference, scores, variant.height, optimum)
    assert_optimal(fastorder.solve(proba, **vars(variant)), scores, variant.height, optimum)
    for stage in searches(variant.height):
        orders = solve_with(stage, Instances.from_proba(proba, variant))
        assert_optimal(orders, scores, variant.height, optimum)


@pytest.mark.parametrize(("name", "n_labels"), [("PR-H", 9), ("PA-S", 17), ("PR-S-2", 11)])
def test_the_stages_agree_where_they_must_branch(name, n_labels):
    variant = VARIANTS[name]
    proba = random_proba(2, 8, n_labels)
    instances = Instances.from_proba(proba, variant)
    first, *others = (solve_with(stage, instances) for stage in searches(variant.height))
    for orders in others:
        assert_optimal(orders, scores_of(proba, variant), variant.height, first.objective)


@each_variant
@pytest.mark.parametrize(("n_labels", "noise"), [(30, 0.3), (70, 0.1), (130, 0.0)])
def test_generated_instances_match_highs(name, n_labels, noise):
    variant = VARIANTS[name]
    proba = generate_proba(4, n_labels, noise, seed=7)
    optimum = solve_with("highs", Instances.from_proba(proba, variant)).objective
    orders = fastorder.solve(proba, **vars(variant))
    assert_optimal(orders, scores_of(proba, variant), variant.height, optimum)


def test_many_labels_that_all_want_a_tie():
    """Under height 2 this is a matching problem, on which the role search alone is hopeless."""
    tie = np.random.default_rng(0).uniform(0.8, 1, (1, 31 * 30 // 2, 1))
    proba = np.dstack([(1 - tie) / 3] * 3 + [tie])
    optimum = solve_with("highs", Instances.from_proba(proba, VARIANTS["PR-H-2"])).objective
    orders = fastorder.solve(proba, height=2)
    assert_optimal(orders, proba, 2, optimum)
    assert (orders.states == 3).sum() == 15
    certain = fastorder.solve(np.tile([0, 0, 0, 1], (53 * 26, 1)), height=2)
    assert (certain.objective.tolist(), certain.optimal.tolist()) == ([26], [True])
