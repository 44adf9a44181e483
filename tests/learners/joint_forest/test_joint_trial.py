"""The choice between fine and coarse trees on many rows, with the limits scaled down."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastorder import OrderClassifier
from fastorder._learners.joint_forest import growth, trial
from fastorder._learners.joint_forest.growth import JointSettings, grow_trees
from fastorder._learners.joint_forest.guides import Guide

N_ROWS = 6400


@pytest.fixture(autouse=True)
def few_rows_are_many(monkeypatch):
    """Coarse trees then draw a quarter of the rows, and have 8 in a leaf."""
    monkeypatch.setattr(growth, "_COARSE_ROWS", N_ROWS // 16)
    monkeypatch.setattr(growth, "_LEAST_TRIAL_ROWS", N_ROWS)
    monkeypatch.setattr(growth, "_LEAST_TRIAL_FOREST", 6)


def make_data(is_noise):
    """The labels are a fine chequerboard, or else have nothing to do with the features."""
    random = np.random.default_rng(0)
    X = np.float32(random.random((N_ROWS, 2)))
    return X, random.random(X.shape) < 0.3 if is_noise else X // 0.05 % 2 == 1


def grow(X, Y, weights=None, groups=None, n_jobs=1, **params):
    settings = JointSettings(6, random_state=0).set_params(**params)
    guide = Guide.of(Y, weights)
    return list(grow_trees(settings, X, guide, weights, n_jobs, 0, groups=groups, may_coarsen=True))


def assert_same(trees, others):
    for tree, other in zip(trees, others, strict=True):
        assert_array_equal(tree.packed.splits, other.packed.splits)
        assert_array_equal(tree.members, other.members)


@pytest.mark.parametrize("weights", [None, np.linspace(1, 2, N_ROWS)])
def test_noise_gets_coarse_trees_whatever_the_threads(weights):
    X, Y = make_data(is_noise=True)
    trees = grow(X, Y, weights)
    assert len(trees) == 6
    for tree in trees:
        assert tree.sizes.min() == 8
        assert N_ROWS / 5 < len(tree.members) <= N_ROWS / 4
    assert_same(trees, grow(X, Y, weights, n_jobs=2, n_estimators=8)[:6])


def test_fine_detail_keeps_the_trees_with_single_rows_in_a_leaf():
    X, Y = make_data(is_noise=False)
    assert_same(grow(X, Y), grow(X, Y, min_samples_leaf=1))


@pytest.mark.parametrize(
    ("n_rows", "params"),
    [
        (N_ROWS - 1, {}),
        (N_ROWS, {"min_samples_leaf": 1}),
        (N_ROWS, {"bootstrap": False}),
        (N_ROWS, {"n_estimators": 5}),
    ],
)
def test_there_is_no_trial_on_few_rows_or_against_a_parameter(n_rows, params):
    X, Y = make_data(is_noise=True)
    for tree in grow(X[:n_rows], Y[:n_rows], **params):
        assert tree.sizes.min() == 1
        assert len(tree.members) > n_rows / 2


def test_coarse_trees_draw_whole_groups():
    X, Y = make_data(is_noise=True)
    groups = np.arange(N_ROWS) // 2
    for tree in grow(X, Y, groups=groups):
        assert tree.sizes.min() == 8
        assert set(np.bincount(groups[tree.members])) == {0, 2}


def test_one_group_leaves_no_row_to_judge_by():
    X, Y = make_data(is_noise=True)
    trees = grow(X, Y, groups=np.zeros(N_ROWS, np.intp))
    assert {tree.sizes.min() for tree in trees} == {1}


def test_the_estimate_is_the_error_of_a_hundred_trees():
    """Each tree misses by the same bias of 0.1 and by its own noise of variance 1."""
    random, shape = np.random.default_rng(0), (4, 200_000)
    means = np.float32(0.1 + random.normal(size=(np.prod(shape), 1)))
    reached = np.arange(len(means)).reshape(shape)
    targets, weights = np.zeros((shape[1], 1), np.float32), np.ones(shape[1])
    error = trial._estimate_error(means, reached, random.random(shape) < 0.8, targets, weights)
    assert error == pytest.approx(0.1**2 + 1 / 100, abs=0.003)


def test_the_estimator_makes_the_trial():
    X, Y = make_data(is_noise=True)
    model = OrderClassifier("joint-forest", estimator_params={"n_estimators": 6}, random_state=0)
    assert np.diff(model.fit(X, Y)._fitted.model.member_starts).min() == 8
