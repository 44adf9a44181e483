"""The joint forest's probabilities, against weighted frequencies worked out from its leaves."""

import pickle

import numpy as np
import pytest
from learning import ORDERS, make_problem, marginals, pair_states, small
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.ensemble import RandomForestRegressor

import fastorder
from fastorder._learners import Holdout
from fastorder._learners.joint_forest import model as joint
from fastorder._learners.joint_forest.growth import JointSettings
from fastorder._learners.joint_forest.learner import JointLearner

HOLDOUT = Holdout(np.random.RandomState(0), 3)


def weigh_by_tree(forest, X, X_train):
    """Each training row's weight for each row in each tree, and the trees' samples."""
    leaves, own = (forest.forests.find_leaves(np.float32(x), 1).T for x in (X, X_train))
    shares = sparse.csr_array(
        (forest.shares, forest.members, forest.member_starts),
        (len(forest.forests.values), len(X_train)),
    ).toarray()
    samples = shares[own, np.arange(len(X_train))]
    together = (leaves[:, :, None] == own[:, None, :]) * samples[:, None, :]
    assert_allclose(together.sum(axis=2), 1)
    return together, samples > 0


def learner(**params):
    return JointLearner(JointSettings(random_state=0, **params))


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("weights", [None, np.linspace(0.1, 3, 60)])
@pytest.mark.parametrize(
    "params", [{}, {"min_samples_leaf": 5, "n_components": 2}, {"bootstrap": False, "max_depth": 2}]
)
def test_probabilities_are_weighted_frequencies(order, weights, params):
    X, Y, X_test = make_problem(7)
    X[::7, 0] = X_test[::3, :2] = np.nan
    model = small("joint-forest", order=order, estimator_params={"n_estimators": 5, **params})
    proba = model.fit(X, Y, weights).predict_pair_proba(X_test)

    row_weights = weigh_by_tree(model._fitted.model, X_test, X)[0].mean(axis=0)
    one_hot = np.eye(proba.shape[2])[pair_states(Y, order)]
    assert_allclose(proba, np.einsum("tn,pns->tps", row_weights, one_hot), atol=1e-12)
    assert_allclose(marginals(model, X_test), row_weights @ Y, atol=1e-12)
    assert proba.min() >= 0


@pytest.mark.parametrize("n_labels", [3, 5000])
def test_sparse_marginals_and_the_chance_of_no_label(n_labels, monkeypatch):
    monkeypatch.setattr(joint, "_BATCH_LEAVES", 3 * 150)
    X = np.float32(make_problem(n=400)[0])
    Y = np.random.default_rng(0).random((400, n_labels)) < 1 / n_labels
    forest = learner(n_estimators=3, min_samples_leaf=4).fit(X, Y, None, "labels")
    listed, (either, empty) = forest.sparse_marginals(X, 2), forest.marginals_and_empty(X, 2)

    row_weights = weigh_by_tree(forest, X, X)[0].mean(axis=0)
    assert listed.has_canonical_format
    assert_array_equal(either if n_labels == 3 else either.toarray(), listed.toarray())
    assert_array_equal(listed.toarray(), forest.marginals(X, 1))
    assert_allclose(listed.toarray(), row_weights @ Y, atol=1e-12)
    assert_allclose(empty, row_weights @ ~Y.any(axis=1), atol=1e-12)
    assert forest.sparse_marginals(X[:0], 1).shape == (0, n_labels)


@pytest.mark.parametrize("min_samples_leaf", [1, 6])
def test_out_of_bag_marginals_come_from_the_trees_that_lack_the_row(min_samples_leaf, monkeypatch):
    monkeypatch.setattr(joint, "_BATCH_LEAVES", 4 * 150)
    X, Y, _ = make_problem(4, n=300)
    X = np.float32(X)
    fitter = learner(n_estimators=4, min_samples_leaf=min_samples_leaf)
    ((forest, found, _),) = fitter.fit_held_out(X, Y, None, HOLDOUT)

    together, in_bag = weigh_by_tree(forest, X, X)
    with np.errstate(invalid="ignore"):
        expected = np.einsum("tij,ti->ij", together, ~in_bag) @ Y / (~in_bag).sum(axis=0)[:, None]
    assert 0 < np.isnan(expected).mean() < 0.3
    assert_allclose(found, expected, atol=1e-12)
    assert_array_equal(
        learner(bootstrap=False).fit_held_out(X, Y, None, HOLDOUT)[0].scores,
        learner().fit_held_out(X, Y, None, HOLDOUT)[0].scores,
    )


def test_a_guide_chooses_the_splits_and_the_leaves_keep_their_labels():
    X, Y, _ = make_problem(4)
    X, guide = np.float32(X), Y[::-1]
    forest = learner(n_estimators=3).fit_held_out(X, Y, None, HOLDOUT, guide)[0].scorer
    twin = learner(n_estimators=3).fit(X, guide, None, "labels")
    assert_array_equal(forest.forests.splits, twin.forests.splits)
    assert_allclose(forest.marginals(X, 1), weigh_by_tree(twin, X, X)[0].mean(axis=0) @ Y)


@pytest.mark.parametrize("bootstrap", [True, False])
def test_weights_set_the_frequencies(bootstrap):
    Y = np.tile([[1, 0], [0, 1]], (500, 1))
    model = small("joint-forest").set_params(estimator__bootstrap=bootstrap)
    model.fit(np.zeros((1000, 1)), Y, np.tile([3, 1], 500))
    assert_allclose(model.predict_pair_proba([[0]]), [[[0.75, 0.25, 0, 0]]], atol=0.03)


def test_size_does_not_grow_with_nodes_times_labels():
    X = make_problem(n=200)[0]
    sizes = []
    for n_labels in (200, 2000):
        model = small("joint-forest").fit(X, np.eye(200, n_labels))
        sizes.append(len(pickle.dumps(model._fitted.model)))
    assert sizes[1] < 1.1 * sizes[0]


@pytest.mark.parametrize(("noise", "with_unknown"), [(None, False), ("auto", False), (None, True)])
def test_importances_name_the_features_that_matter_and_are_kept(noise, with_unknown, tmp_path):
    X = np.random.default_rng(0).normal(size=(200, 5))
    Y = (X[:, [1, 3]] > 0).astype(float)
    if with_unknown:
        Y[::9, 0] = np.nan
    model = small("joint-forest", noise=noise, estimator_params={"n_estimators": 20}).fit(X, Y)
    importances = model.feature_importances_
    assert importances.shape == (5,)
    assert importances.sum() == pytest.approx(1)
    assert importances[[1, 3]].min() > 3 * importances[[0, 2, 4]].max()
    model.save(tmp_path / "model")
    for twin in (fastorder.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(twin.feature_importances_, importances)


def test_it_learns_through_the_projection():
    X, _, X_test = make_problem(n=400)
    cuts = np.linspace(-1, 1, 30)
    model = small("joint-forest", estimator_params={"n_estimators": 20, "n_components": 4})
    model.fit(X, X[:, :1] > cuts)
    assert (model.predict(X_test) == (X_test[:, :1] > cuts)).mean() > 0.95


def test_it_estimates_the_marginals_that_scikit_learns_forest_does():
    X, Y, X_test = make_problem(4, n=100)
    ours = small("joint-forest", estimator_params={"n_estimators": 400}).fit(X, Y)
    theirs = RandomForestRegressor(400, max_features="sqrt", random_state=0).fit(X, Y)
    # Two means of 400 votes differ by at most 0.028 on average.
    assert abs(marginals(ours, X_test) - theirs.predict(X_test)).mean() < 0.03


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("n_estimators", 0), ("n_components", 0), ("bootstrap", "no"), ("size", 1)],
        *[("max_depth", value) for value in (-1, 0, 2.5)],
        *[("max_features", value) for value in (0, 1.5, "all", np.nan, [1])],
        *[("min_samples_leaf", value) for value in (0, 1.0, 2.5, None)],
    ],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises((ValueError, TypeError), match=name):
        small("joint-forest", estimator_params={name: value}).fit(*make_problem()[:2])
