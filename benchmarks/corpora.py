"""Pair probabilities from seeded models, which are fitted once and kept beside the data sets."""

from typing import NamedTuple

import numpy as np
from oracle import assert_optimal, scores_of
from sklearn.datasets import make_multilabel_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

import fastorder
from fastorder._utils.files import atomic_write
from fastorder.datasets._download import find_home


class Recipe(NamedTuple):
    """A model trains on 70% of the rows, with `noise` of their labels flipped."""

    data: str
    learner: object
    n_instances: int
    noise: float = 0
    n_labels: int | None = None


REAL = {
    "yeast-forest": Recipe("Yeast", "forest", 500),
    "yeast-forest-noise30": Recipe("Yeast", "forest", 500, 0.3),
    "yeast-lightgbm": Recipe("Yeast", "lightgbm", 500),
    "enron-forest": Recipe("enron", "forest", 300),
    "enron-forest-noise30": Recipe("enron", "forest", 300, 0.3),
    "bibtex-joint": Recipe("bibtex", "joint-forest", 60),
    "cal500-forest": Recipe("cal500", RandomForestClassifier(25), 20),
    "cal500-joint": Recipe("cal500", "joint-forest", 45),
    "corel5k-joint": Recipe("corel5k", "joint-forest", 25),
    "delicious-joint": Recipe("delicious", "joint-forest", 6),
}
WEAK = {
    "logistic-53": Recipe("cal500", LogisticRegression(max_iter=1000), 10, 0.3, 53),
    "neighbours-53": Recipe("cal500", KNeighborsClassifier(), 10, 0.3, 53),
    "neighbours-174": Recipe("cal500", KNeighborsClassifier(), 10, 0.3),
    "naive-bayes-53": Recipe("cal500", GaussianNB(), 10, 0.3, 53),
    "three-trees-20": Recipe("cal500", RandomForestClassifier(3), 10, 0.3, 20),
    "three-trees-53": Recipe("cal500", RandomForestClassifier(3), 10, 0.3, 53),
}
RECIPES = REAL | WEAK | {"generated-forest": Recipe("generated", "forest", 300)}


def find_corpus(name, real_data):
    """The path of an array `(instances, pairs, 4)`."""
    path = find_home(None) / "corpora" / fastorder.__version__ / f"{name}.npy"
    if not path.exists():
        proba = _predict(RECIPES[name], real_data)
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as file:
            np.save(file, proba.astype(np.float32))
    return path


def _predict(recipe, real_data):
    if recipe.data == "generated":
        X, Y = make_multilabel_classification(1000, 40, n_classes=14, n_labels=4, random_state=0)
    else:
        data = real_data(recipe.data)
        X, Y = data.X, data.Y[:, : recipe.n_labels]
    if not isinstance(recipe.learner, str):
        X = StandardScaler().fit_transform(X)
    X, X_test, Y, _ = train_test_split(X, Y, test_size=0.3, random_state=0)
    Y = Y ^ (np.random.default_rng(0).random(Y.shape) < recipe.noise)
    model = fastorder.OrderClassifier(recipe.learner, random_state=0).fit(X, Y)
    return model.predict_pair_proba(X_test[: recipe.n_instances])


def check_certificates(orders, proba, variant):
    """Each result is an order, and its scores, added up afresh, reach its bound."""
    assert_optimal(orders, scores_of(proba, variant), variant.height, orders.bound, 1e-6)
