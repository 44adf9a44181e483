"""Orders from a row's core, against enumeration and against the search over all pairs."""

import tracemalloc
from functools import partial
from types import SimpleNamespace

import numpy as np
import oracle
import pytest
from learning import pair_states, small
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import fastorder
from fastorder._decisions import Search, predictor, reduction
from fastorder._decisions.reduction import solve_reduced
from fastorder._learners import Mixtures, Neighbours
from fastorder._learners.joint_forest import model as joint
from fastorder._orders import READINGS
from fastorder._scaling.generator import generate_rows
from fastorder._solver.budget import Limits
from fastorder._solver.staged import run_stages
from fastorder._variants import MAX_LABELS, VARIANTS, Variant

every_variant = pytest.mark.parametrize("variant", VARIANTS.values(), ids=list(VARIANTS))


def make_mixtures(seed, n, n_labels, votes=None):
    """Label vectors, `(n, 9, K)`, with their weights. Some labels are in none, and some in all."""
    random = np.random.default_rng(seed)
    chances = random.choice([0, 0, 0.1, 0.2, 0.3, 0.5, 0.7, 1], (n, 1, n_labels))
    chances[::3] += 0.15  # so that some rows have no label of marginal 0
    chances[..., 9:] *= random.random((n, 1, 1)) * 0.4
    weights = random.dirichlet(np.full(9, 3), n)
    if votes:
        weights = random.multinomial(votes, weights) / votes
    return random.random((n, 9, n_labels)) < chances, weights


def to_neighbours(Y, weights):
    labels = sparse.csr_array(Y.reshape(-1, Y.shape[2]))
    members = np.flatnonzero(weights).astype(np.int32)
    starts = np.cumsum([0, *np.count_nonzero(weights, axis=1)])
    arrays = labels.indptr.astype(np.int64), labels.indices.astype(np.int32)
    return Mixtures.of(Neighbours(starts, members, weights.ravel()[members], *arrays, Y.shape[2]))


def to_scores(Y, weights, variant):
    states = np.array([pair_states(own.astype(int), "preorder") for own in Y])
    return oracle.scores_of(np.einsum("nm,npms->nps", weights, np.eye(4)[states]), variant)


def read(states, reading):
    """The labels of orders, straight from the definition."""
    arcs = oracle.arcs_of(states)
    over, tied = arcs & ~arcs.swapaxes(1, 2), arcs & arcs.swapaxes(1, 2)
    if_tied, if_alone = READINGS[reading]
    return np.select([over.any(2), over.any(1), tied.any(2)], [1, 0, if_tied], if_alone)


def read_all(states):
    return np.hstack([read(states, reading) for reading in READINGS])


def read_all_reduced(orders):
    tables = [orders.read(reading) for reading in READINGS]
    assert all(table.has_canonical_format and table.data.all() for table in tables)
    return sparse.hstack(tables).toarray()


@every_variant
@pytest.mark.parametrize("n_labels", [2, 3, 5])
@pytest.mark.parametrize("votes", [None, 6])
def test_labels_are_those_of_an_optimal_order(variant, n_labels, votes):
    mixtures = make_mixtures(n_labels, 120, n_labels, votes)
    found = solve_reduced(to_neighbours(*mixtures), Search(variant))

    orders = oracle.all_orders(n_labels, variant.n_states, variant.height)
    readings = read_all(orders)
    assert found.optimal.all()
    for scores, labels, loss in zip(
        to_scores(*mixtures, variant), read_all_reduced(found), found.loss, strict=True
    ):
        objectives = scores[np.arange(len(scores)), orders].sum(axis=1)
        assert objectives[(readings == labels).all(axis=1)].max() > objectives.max() - 1e-9
        assert scores.max(axis=1).sum() - loss == pytest.approx(objectives.max(), abs=1e-9)


@every_variant
@pytest.mark.parametrize(("n_labels", "votes"), [(12, None), (12, 10), (90, None), (90, 12)])
def test_it_agrees_with_the_search_over_all_pairs(variant, n_labels, votes):
    mixtures = make_mixtures(1, 600 // n_labels + 6, n_labels, votes)
    found = solve_reduced(to_neighbours(*mixtures), Search(variant, n_jobs=2))

    scores = to_scores(*mixtures, variant)
    dense = fastorder.solve_scores(scores, height=variant.height, n_jobs=1)
    assert found.optimal.all()
    assert dense.optimal.all()
    assert_allclose(scores.max(axis=2).sum(axis=1) - found.loss, dense.objective, atol=1e-6, rtol=0)

    # An order is the only optimum if it stays optimal when its own states lose a little.
    lowered = scores - 1e-5 * np.eye(variant.n_states)[dense.states]
    rival = fastorder.solve_scores(lowered, height=variant.height, n_jobs=1)
    is_unique = (rival.states == dense.states).all(axis=1)
    assert votes or is_unique.mean() > 0.5
    assert_array_equal(read_all_reduced(found)[is_unique], read_all(dense.states)[is_unique])


def make_dispute(n_light, cost):
    """Labels 0 and 1 gain about 0.17 by a tie, which makes each light label lose `cost`."""
    Y = np.zeros((1, 4, 2 + n_light), bool)
    Y[0, 0, :2] = Y[0, 1, 0] = Y[0, 2, 1:] = True
    return to_neighbours(Y, np.array([[0.425 - cost / 2, 0.175 + cost / 2, 0.15, 0.25]]))


@pytest.mark.parametrize("n_light", [1, 16, 40, 3000])
def test_light_labels_join_the_core_until_the_order_fits_them(n_light):
    found = solve_reduced(make_dispute(n_light, 0.01), Search())
    assert found.optimal.all()
    assert found.loss == pytest.approx(min(0.17, 0.01 * n_light))
    assert found.read("consistent").indices.tolist() == ([0, 1] if n_light < 17 else [0])


@pytest.mark.parametrize("height", [None, 2])
@pytest.mark.parametrize("cost", [-1e-6, -1e-15, 1e-15, 1e-6])
def test_a_full_core_leaves_the_order_unproven_unless_the_rest_is_rounding(
    cost, height, monkeypatch
):
    monkeypatch.setattr(reduction, "MAX_PAIR_LABELS", 30)
    found = solve_reduced(make_dispute(100, cost), Search(Variant(height=height)))
    assert found.optimal.all() == (cost < 1e-6 or height == 2)


def test_too_many_likely_labels_are_refused():
    Y = np.ones((1, 1, 3000), bool)
    with pytest.raises(ValueError, match=r"2999 or more labels .* limit of 2047"):
        solve_reduced(to_neighbours(Y, np.ones((1, 1))), Search())


@every_variant
def test_the_estimator_predicts_what_its_orders_say(variant, monkeypatch):
    monkeypatch.setattr(joint, "_BATCH_MEMBERS", 500)
    X, Y = generate_rows(400, 100)
    Y = Y.toarray()
    Y[:, 7], Y[:, 8] = variant.height is None, False
    params = {"n_estimators": 7, "min_samples_leaf": 3, "bootstrap": False}
    model = small("joint-forest", estimator_params=params, n_jobs=2, **vars(variant))
    model.fit(X[40:], Y[40:], np.random.default_rng(0).random(360) + 1)

    orders = model.predict_orders(X[:40])
    monkeypatch.delattr(Neighbours, "write_pair_proba")
    consistent = orders.to_labels()
    consistent[:, 7:9] = Y[0, 7:9]
    assert_array_equal(model.predict(X[:40]), consistent)
    assert_array_equal(model.predict(X[:40], sparse_output=True).toarray(), consistent)
    assert_array_equal(model.predict_partial(X[:40]), orders.to_partial_labels())
    assert_array_equal(model.set_params(rule="paper").predict(X[:40]), orders.to_labels("paper"))
    assert model.predict(X[:0]).shape == (0, 100)


@every_variant
@pytest.mark.parametrize("hierarchy", [None, {label: [label // 3] for label in range(3, 30)}])
@pytest.mark.parametrize("learner", ["linear", "joint-forest"])
def test_a_calibrated_core_loses_what_the_search_over_all_pairs_does(learner, hierarchy, variant):
    random = np.random.default_rng(0)
    X, causes = random.normal(size=(330, 3)), random.normal(size=(330, 2))
    margins = np.c_[X, causes, np.ones(330)] @ np.r_[random.normal(size=(5, 70)), [range(70)]]
    Y = margins + random.normal(size=margins.shape) < np.arange(70) * 0.9
    Y[:, 40] = False
    model = small(learner, calibrate=True, hierarchy=hierarchy, **vars(variant)).fit(X[30:], Y[30:])
    rows = X[:8].astype(np.float32)
    (mixtures,) = model._fitted.model.list_mixtures(rows, 1)
    found = solve_reduced(mixtures, Search(variant, n_jobs=2))

    orders = model.predict_orders(rows)
    scores = oracle.scores_of(model.predict_pair_proba(rows), variant)
    assert found.optimal.all()
    assert found.loss.max() > 0.01
    assert_allclose(
        scores.max(axis=2).sum(axis=1) - found.loss, orders.objective, atol=1e-6, rtol=0
    )
    if hierarchy is None:
        assert_array_equal(model.predict_partial(rows), orders.to_partial_labels())


@pytest.mark.parametrize("learner", ["linear", "joint-forest"])
def test_a_calibrated_model_reads_orders_past_the_limit_of_pairs(learner):
    random = np.random.default_rng(0)
    X = random.normal(size=(220, 3))
    Y = np.c_[X > 0.3, random.random((220, 2100)) < 0.01]
    model = small(learner, calibrate=True).fit(X[20:], Y[20:])
    labels = model.predict(X[:20])
    assert np.mean(labels[:, :3] == Y[:20, :3]) > 0.85
    marginals = model.predict_marginals(X[:20])
    assert labels[marginals > 0.7].all()
    assert not labels[marginals < 0.3].any()


def test_a_reward_takes_the_search_over_all_pairs():
    X, Y = generate_rows(300, 100)
    reward = np.diag([5, 5, 1, 1])
    model = small("joint-forest", estimator_params={"n_estimators": 10}).fit(X[20:], Y[20:])
    plain = model.predict(X[:20])
    rewarded = model.set_params(reward=reward).predict(X[:20])
    assert_array_equal(rewarded, model.predict_orders(X[:20]).to_labels())
    assert rewarded.sum() > plain.sum()


def test_an_unproven_core_gives_the_warning():
    random = np.random.default_rng(0)
    X, Y = random.random((60, 3)), random.random((60, 3000)) < np.repeat([0.5, 0], [150, 2850])
    model = small("joint-forest", estimator_params={"n_estimators": 9}, time_limit=1e-9)
    with pytest.warns(fastorder.TimeLimitWarning, match="2 of 2 orders"):
        labels = model.fit(X[2:], Y[2:]).predict(X[:2])
    assert labels[:, :150].any()
    assert not labels[:, 150:].any()


def test_the_most_labels_take_no_memory_for_rows_times_labels(tmp_path):
    n = 500
    own = np.arange(n) % 50 * 20_000
    Y = sparse.csr_array(
        (np.ones(2 * n), np.c_[own, own + 7].ravel(), np.arange(n + 1) * 2), (n, MAX_LABELS)
    )
    tracemalloc.start()
    try:
        model = small("joint-forest").fit(own[:, None], Y)
        model.save(tmp_path / "model")
        model = fastorder.load(tmp_path / "model")
        for rule, predict in (
            *((rule, model.predict) for rule in ("consistent", "paper", "f1")),
            ("consistent", model.predict_partial),
            ("consistent", partial(model.predict_partial, cost=0.2)),
            ("consistent", model.predict_marginals),
        ):
            model.set_params(rule=rule)
            assert abs(predict(own[:, None], sparse_output=True) - Y).max() < 1e-12
        assert tracemalloc.get_traced_memory()[1] < n * MAX_LABELS / 4
    finally:
        tracemalloc.stop()


def test_a_table_too_large_for_memory_names_the_way_out(monkeypatch):
    def refuse(*arguments):
        raise MemoryError("Unable to allocate")

    model = small("joint-forest").fit([[0], [1]], np.eye(2))
    monkeypatch.setattr(predictor, "np", SimpleNamespace(zeros=refuse))
    with pytest.raises(MemoryError, match="Unable to allocate: pass sparse_output=True"):
        model.predict([[0]])


def test_a_rows_searches_share_its_time_limit(monkeypatch):
    given = []

    def run_slowly(instances, limits, *arguments):
        given.append(limits.each)
        results = run_stages(instances, Limits(), *arguments)
        results.seconds[:] = 3
        return results

    monkeypatch.setattr(reduction, "run_stages", run_slowly)
    assert solve_reduced(make_dispute(3000, 0.0008), Search(time_limit=8)).optimal.all()
    assert given == [8, 5, 2, 0]


def test_under_a_total_limit_rows_that_a_trial_leaves_open_get_another_turn(monkeypatch):
    neighbours, given = to_neighbours(*make_mixtures(0, 50, 30)), []
    expected = solve_reduced(neighbours, Search())

    def prove_given_time(instances, limits, *arguments):
        given.append(limits.each)
        results = run_stages(instances, limits, *arguments)
        if limits.each < 100:
            results.stage[::2], results.states[::2] = 0, 0
        return results

    monkeypatch.setattr(reduction, "run_stages", prove_given_time)
    found = solve_reduced(neighbours, Search(time_limit=None, total_time_limit=10_000))
    assert given[0] < 10_000 / 50
    assert found.optimal.all()
    assert_array_equal(read_all_reduced(found), read_all_reduced(expected))
