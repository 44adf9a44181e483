"""What users know of their labels: a hierarchy, and that no row is empty."""

import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest
from learning import assert_sound, generate, small
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

import fastorder
from fastorder._decisions.f1 import maximise_f1

X, _, Y = generate(260, 0.05, n_labels=6)
NAMES = list("abcdef")
HIERARCHY = {5: [3, 4], 3: [1], 4: [1], 2: [0]}
EDGES = [(child, parent) for child, parents in HIERARCHY.items() for parent in parents]
LEARNERS = ["forest", "lightgbm", "joint-forest", "linear", "auto", LogisticRegression()]
RULES = ["consistent", "paper", "f1", "macro-f1"]


def close(labels):
    closed = labels.copy()
    for child, parent in EDGES * 3:
        closed[closed[:, child] == 1, parent] = 1
    return closed


def list_decisions(model, X):
    for rule in RULES[: 4 if model.calibrated_ else 3]:
        yield model.set_params(rule=rule).predict(X)
    yield model.predict_partial(X)
    yield model.predict_partial(X, cost=0.2)
    if model.calibrated_:
        yield model.predict_partial(X, recall=0.9)


@pytest.mark.parametrize("params", [{}, {"noise": "auto", "order": "partial"}], ids=str)
@pytest.mark.parametrize("learner", LEARNERS, ids=str)
def test_every_result_obeys_the_hierarchy(learner, params):
    model = small(learner, hierarchy=HIERARCHY, **params).fit(X[:160], Y[:160])
    marginals, pairs = model.predict_marginals(X), model.predict_pair_proba(X)
    listed = list(zip(*np.triu_indices(6, 1), strict=True))
    for child, parent in [*EDGES, (5, 1)]:
        assert (marginals[:, child] <= marginals[:, parent]).all()
        assert_allclose(pairs[:, listed.index((parent, child)), 1], 0, atol=1e-15)
    for labels, (child, parent) in product(list_decisions(model, X), EDGES):
        assert (labels[labels[:, child] == 1, parent] == 1).all()
        assert (labels[labels[:, child] == -1, parent] != 0).all()
    if model.calibrated_:
        assert_sound(model, X)


def test_a_training_label_implies_its_ancestors_even_if_they_are_unknown():
    given = np.where(np.arange(6) == 1, np.where(close(Y)[:, [3]], np.nan, Y), Y)
    found, expected = (
        small("linear", hierarchy=HIERARCHY).fit(X, labels).predict_marginals(X)
        for labels in (given, close(Y))
    )
    assert_array_equal(found, expected)


def test_marginals_are_the_mean_of_two_sweeps():
    plain = small("linear").fit(X, close(Y)).predict_marginals(X)
    raised, lowered = plain.copy(), plain.copy()
    for child, parent in EDGES * 3:
        raised[:, parent] = raised[:, [child, parent]].max(axis=1)
        lowered[:, child] = lowered[:, [child, parent]].min(axis=1)
    found = small("linear", hierarchy=HIERARCHY).fit(X, Y).predict_marginals(X)
    assert_allclose(found, (raised + lowered) / 2)
    assert not np.allclose(found, plain)


@pytest.mark.parametrize("learner", ["linear", "joint-forest"])
def test_names_give_what_positions_give_also_from_a_file(learner, tmp_path):
    by_name = {NAMES[child]: [NAMES[k] for k in parents] for child, parents in HIERARCHY.items()}
    expected = small(learner, hierarchy=HIERARCHY).fit(X, Y)
    for model in (expected, small(learner, hierarchy=by_name).fit(X, pd.DataFrame(Y, None, NAMES))):
        model.save(tmp_path / "model")
        for twin in (fastorder.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
            assert twin.hierarchy == clone(model).hierarchy == model.hierarchy
            assert_array_equal(twin.predict_marginals(X), expected.predict_marginals(X))
            assert_array_equal(twin.predict_partial(X), expected.predict_partial(X))


def test_tags_bring_ancestors_that_no_row_names():
    tags = [["cat"] if row[0] > 0.5 else ["dog"] if row[0] < -0.5 else [] for row in X]
    hierarchy = {"cat": "pet", "dog": ["pet"], "pet": ["animal"], "animal": []}
    model = small("joint-forest", hierarchy=hierarchy).fit(X, tags)
    assert model.predict_tags([[2, 0, 0, 0]]) == [["animal", "pet", "cat"]]
    with pytest.raises(ValueError, match="'pte', which is not among the labels"):
        model.set_params(hierarchy={"cat": ["pet"], "dog": ["pte"], "pet": []}).fit(X, tags)


def test_the_joint_forest_obeys_among_many_labels():
    wide = np.hstack([Y, np.random.default_rng(0).random((len(Y), 3000)) < 0.002])
    model = small("joint-forest", hierarchy=HIERARCHY).fit(X, wide)
    labels = model.predict(X, sparse_output=True)[:, :6].toarray()
    assert labels[:, 5].any()
    assert_array_equal(labels, close(labels))


@pytest.mark.parametrize(
    ("hierarchy", "message"),
    [
        ({"a": ["b"], "b": ["c"], "c": ["a"]}, "cycle: '.' above '.' above"),
        ({1: [1]}, "cycle"),
        ({"a": ["z"]}, "'z', which is not among the labels"),
        ({6: [0]}, "positions run from 0 to 5"),
        ({-1: [0]}, "positions run from 0 to 5"),
        ({1.5: [0]}, "name or position"),
        ([(1, 0)], "must be a dict"),
    ],
)
def test_a_wrong_hierarchy_is_named(hierarchy, message):
    with pytest.raises(ValueError, match=message):
        small("linear", hierarchy=hierarchy).fit(X, pd.DataFrame(Y, columns=NAMES))


@pytest.mark.parametrize("learner", LEARNERS, ids=str)
def test_without_allow_empty_every_row_has_a_label(learner):
    rare, rows = Y[:, 2:], np.flatnonzero(Y[:, 2:].any(axis=1))
    model = small(learner, allow_empty=False).fit(X[rows], rare[rows])
    assert not small(learner).fit(X, rare).predict(X).any(axis=1).all()
    for labels in list_decisions(model, X):
        assert labels.any(axis=1).all()
    assert model.set_params(rule="consistent").predict(X, sparse_output=True).sum(axis=1).all()
    with pytest.raises(ValueError, match="changing allow_empty needs a refit"):
        model.set_params(allow_empty=True).predict(X)


def test_the_f1_rule_takes_the_best_vector_that_is_not_empty():
    marginals = np.random.default_rng(0).random((40, 4)) / 4
    vectors = np.array(list(product([0, 1], repeat=4)))
    chances = np.where(vectors, marginals[:, None], 1 - marginals[:, None]).prod(axis=2)
    sizes = vectors.sum(axis=1)
    expected_f1 = chances @ (2 * vectors @ vectors[1:].T / (sizes[:, None] + sizes[1:]))
    found = maximise_f1(marginals, chances[:, 0].copy(), 1, allow_empty=False)
    assert_array_equal(found, vectors[1:][expected_f1.argmax(axis=1)])
    assert (found.sum(axis=1) > 1).any()


@pytest.mark.parametrize(("first", "second"), [(None, HIERARCHY), (HIERARCHY, None)])
def test_adding_or_removing_the_hierarchy_needs_a_refit(first, second):
    model = small("linear", hierarchy=first).fit(X, Y).set_params(hierarchy=second)
    with pytest.raises(ValueError, match="changing hierarchy needs a refit"):
        model.predict(X)
