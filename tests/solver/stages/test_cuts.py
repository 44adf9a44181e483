"""The search for hard instances: its cuts, its reductions and its bounds."""

import functools
import itertools

import numpy as np
import pytest
from hard_families import FAMILIES, generate
from oracle import all_orders, assert_optimal, enumerate_optimum, optimum_by_rows

import fastorder
from fastorder._ext.search.batch import Batch
from fastorder._ext.search.stages import STAGES
from fastorder._solver.budget import Limits
from fastorder._solver.instances import Instances
from fastorder._solver.results import Results
from fastorder._solver.staged import run_stages

ARCS_OF_STATE = np.array([1, 2, 0, 3])


def solve_with_cuts(scores, *more, seconds=np.inf):
    """Without the annealing, a wrong cut or reduction loses the optimum."""
    instances = Instances.from_scores(scores, None)
    return run_stages(instances, Limits(seconds), stages=["cuts", *more]).to_orders()


def last_rows(scores):
    """The rows that the LP of one instance ends with."""
    instances = Instances.from_scores(scores, None)
    batch = Batch(
        instances.values,
        chosen=instances.chosen,
        n_labels=instances.n_labels,
        n_states=instances.n_states,
        height_two=False,
        scoring="scores",
        reward=None,
        limits=Limits(),
        stages=["cuts"],
        use_avx2=False,
        results=Results(instances),
    )
    return batch.work(None, None).cut_search.node.formulation.list_rows()


@functools.cache
def allowed_orders(family, n_labels, n_states):
    """Each pair's arcs, by its labels, in all orders of the family's kind."""
    first, second = np.triu_indices(n_labels, 1)
    if family == "linear":
        ranks = np.array(list(itertools.permutations(range(n_labels))))
        states = (ranks[:, first] > ranks[:, second]).astype(int)
    elif family == "partition":
        parts = np.array(list(itertools.product(*(range(k + 1) for k in range(n_labels)))))
        states = np.unique(2 + (parts[:, first] == parts[:, second]), axis=0)
    else:
        states = all_orders(n_labels, n_states, None)
    return dict(zip(zip(first, second, strict=True), ARCS_OF_STATE[states].T, strict=True))


@pytest.mark.parametrize(
    ("family", "n_labels"),
    [("uniform", 10), ("partial", 17), ("graph", 11), ("partition", 12), ("linear", 22)],
)
def test_every_row_holds_for_every_order_of_its_labels(family, n_labels):
    most = 7 if family in ("linear", "partition") else 5
    n_odd_cycles = 0
    for scores in generate(family, 12, n_labels):
        allowed, rows = last_rows(scores)
        arcs = allowed_orders(family, most, scores.shape[1])
        for limit, terms in rows:
            labels = sorted({label for term in terms for label in term[:2]})
            if len(labels) > most:
                continue
            activity = 0
            for i, j, states, coefficient in terms:
                pair = arcs[labels.index(i), labels.index(j)]
                # A state that costs more than the incumbent is no concern of the rows.
                activity += np.where(
                    allowed[i, j] >> pair & 1, coefficient * (states >> pair & 1), -99
                )
            assert np.max(activity) <= limit, terms
            n_odd_cycles += len(labels) > 3
    assert n_odd_cycles >= 5


@pytest.mark.parametrize("family", FAMILIES)
def test_the_cuts_alone_match_enumeration(family):
    scores = generate(family, 150, 5)
    assert_optimal(solve_with_cuts(scores), scores, None, enumerate_optimum(scores, None))


@pytest.mark.parametrize("step", [1, 0.1, 1 / 3])
@pytest.mark.parametrize("error", [0, 1e-7, 3e-6, 1e-3])
def test_scores_near_a_grid_keep_their_small_differences(step, error):
    rng = np.random.default_rng(0)
    scores = step * (rng.integers(0, 4, (150, 10, 4)) + error * rng.normal(size=(150, 10, 4)))
    optimum = enumerate_optimum(scores, None)
    results = run_stages(Instances.from_scores(scores, None), Limits(), stages=["cuts", "highs"])
    assert_optimal(results.to_orders(), scores, None, optimum, 1e-8 * step)


@pytest.mark.parametrize("family", FAMILIES)
def test_larger_instances_match_the_oracle(family):
    scores = generate(family, 2, 14 if family in ("partial", "linear") else 9)
    optimum = [optimum_by_rows(table, None) for table in scores]
    assert_optimal(solve_with_cuts(scores), scores, None, optimum)
    assert_optimal(solve_with_cuts(scores, "annealing"), scores, None, optimum)


@pytest.mark.parametrize(
    ("family", "n_labels"),
    [
        ("uniform", 11),
        ("partial", 16),
        ("votes", 17),
        ("graph", 12),
        ("partition", 14),
        ("linear", 22),
    ],
)
def test_the_bound_holds_throughout_a_search_that_must_branch(family, n_labels):
    scores = generate(family, 1, n_labels)
    instances = Instances.from_scores(scores, None)
    optimum = run_stages(instances, Limits(), stages=["highs"]).objective
    assert_optimal(solve_with_cuts(scores), scores, None, optimum)
    assert_optimal(fastorder.solve_scores(scores), scores, None, optimum)
    for seconds in (1e-9, 1e-3, 4e-3, 0.015):
        cut = solve_with_cuts(scores, seconds=seconds)
        assert (cut.objective <= optimum + 1e-9).all()
        assert (cut.bound >= optimum - 1e-9).all()


def test_a_result_depends_on_its_instance_alone():
    scores = np.concatenate([generate(name, 2, 15) for name in ("graph", "votes", "partition")])
    instances = Instances.from_scores(scores, None)
    together = solve_with_cuts(scores, "annealing")
    backward = run_stages(
        instances.take(np.arange(6)[::-1]), Limits(), 3, stages=["cuts", "annealing"]
    ).to_orders()[::-1]
    assert together.optimal.all()
    assert np.array_equal(together.states, backward.states)
    assert np.array_equal(together.bound, backward.bound)


@pytest.mark.parametrize(("family", "n_labels"), [("uniform", 13), ("partial", 19)])
def test_the_cuts_take_over_where_the_ascent_stalls(family, n_labels):
    scores = generate(family, 2, n_labels)
    results = run_stages(Instances.from_scores(scores, None), Limits())
    assert [STAGES[stage] for stage in results.stage] == ["cuts"] * 2
    assert_optimal(results.to_orders(), scores, None, solve_with_cuts(scores).objective)
