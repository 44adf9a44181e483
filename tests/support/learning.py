"""Small problems and models for the tests of the learners, the estimator and saved models."""

import pickle

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

import fastorder
from fastorder import OrderClassifier

NAMED = ["forest", "extra-trees", "lightgbm", "joint-forest"]
ORDERS = ["preorder", "partial"]


def make_problem(n_labels=3, n=60, seed=0):
    """Training features, their labels and test features. About a third of the features are 0."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n + 20, 5)) * (random.random((n + 20, 5)) < 0.7)
    Y = X @ random.normal(size=(5, n_labels)) + random.normal(size=(n + 20, n_labels)) > 0
    return X[:n], Y[:n].astype(int), X[n:]


def small(estimator="forest", **params):
    own = {"n_estimators": 4} if estimator in NAMED else None
    defaults = {"estimator_params": own, "n_jobs": 1, "random_state": 6}
    return OrderClassifier(estimator, **defaults | params)


def pair_states(Y, order):
    """Each pair's state in every row, `(pairs, n)`, straight from the definition."""
    state = {(1, 0): 0, (0, 1): 1, (0, 0): 2, (1, 1): 3 if order == "preorder" else 2}
    pairs = zip(*np.triu_indices(Y.shape[1], 1), strict=True)
    return np.array([[state[row[i], row[j]] for row in Y] for i, j in pairs])


def marginals(model, X):
    return np.column_stack([proba[:, 1] for proba in model.predict_proba(X)])


def generate(n, rate, n_labels=8, seed=0):
    """Features, the clean labels' probabilities, and labels of which `rate` are flipped."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, 4))
    chances = expit(X @ random.normal(size=(4, n_labels)) * 2 - np.linspace(0, 6, n_labels))
    clean = random.random(chances.shape) < chances
    return X, chances, (clean ^ (random.random(clean.shape) < rate)).astype(int)


def assert_sound(model, X):
    marginals, pairs = model.predict_marginals(X), model.predict_pair_proba(X)
    assert ((marginals >= 0) & (marginals <= 1)).all()
    assert (pairs >= 0).all()
    assert_allclose(pairs.sum(axis=2), 1)
    first, second = np.triu_indices(marginals.shape[1], 1)
    difference = marginals[:, first] - marginals[:, second]
    assert_allclose(pairs[:, :, 0] - pairs[:, :, 1], difference, atol=1e-12)
    if model.order == "preorder":
        assert_allclose(pairs[:, :, 0] + pairs[:, :, 3], marginals[:, first], atol=1e-12)
    for rule in ("consistent", "macro-f1", "f1"):
        assert np.isin(model.set_params(rule=rule).predict(X), (0, 1)).all()


def assert_kept(model, X, path):
    """A file and a pickle give a calibrated model back, bit for bit."""
    model.save(path)
    for twin in (fastorder.load(path), pickle.loads(pickle.dumps(model))):
        assert (twin.get_params(), twin.noise_) == (model.get_params(), model.noise_)
        for method in ("predict", "predict_partial", "predict_pair_proba", "predict_marginals"):
            assert_array_equal(getattr(twin, method)(X), getattr(model, method)(X))
        assert_array_equal(*(own.predict_partial(X, recall=0.8) for own in (twin, model)))
