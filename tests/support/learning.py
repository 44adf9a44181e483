"""Small problems and models for the tests of the learners, the estimator and saved models."""

import numpy as np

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
    own = {"n_estimators": 4} if isinstance(estimator, str) else None
    defaults = {"estimator_params": own, "n_jobs": 1, "random_state": 6}
    return OrderClassifier(estimator, **defaults | params)


def pair_states(Y, order):
    """Each pair's state in every row, `(pairs, n)`, straight from the definition."""
    state = {(1, 0): 0, (0, 1): 1, (0, 0): 2, (1, 1): 3 if order == "preorder" else 2}
    pairs = zip(*np.triu_indices(Y.shape[1], 1), strict=True)
    return np.array([[state[row[i], row[j]] for row in Y] for i, j in pairs])


def marginals(model, X):
    return np.column_stack([proba[:, 1] for proba in model.predict_proba(X)])
