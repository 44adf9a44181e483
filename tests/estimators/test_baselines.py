import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import multioutput
from sklearn.base import clone
from sklearn.datasets import make_multilabel_classification
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_validate

from fastorder import OrderClassifier
from fastorder.baselines import (
    BinaryRelevance,
    CalibratedLabelRanking,
    ChainEnsemble,
    ClassifierChain,
)

X, Y = make_multilabel_classification(90, 6, n_classes=4, random_state=0)
X_NEW = make_multilabel_classification(40, 6, n_classes=4, random_state=1)[0]
SMALL = {"estimator_params": {"n_estimators": 4}, "random_state": 3}
FOREST = RandomForestClassifier(4, random_state=3)


@pytest.fixture(
    params=[
        BinaryRelevance(**SMALL, n_jobs=1),
        CalibratedLabelRanking(**SMALL, n_jobs=1),
        CalibratedLabelRanking(**SMALL, n_jobs=1, form="paper"),
        CalibratedLabelRanking("joint-forest", **SMALL, n_jobs=1),
        ClassifierChain(**SMALL, order="random"),
        ChainEnsemble(**SMALL, n_jobs=1, n_chains=2),
    ],
    ids=["BR", "CLR-original", "CLR", "CLR-joint", "CC", "ECC"],
)
def model(request):
    return clone(request.param)


def positive(proba):
    return np.array(proba)[:, :, 1].T


def test_binary_relevance_is_one_forest_per_label():
    forests = [clone(FOREST).fit(X, y) for y in Y.T]
    model = BinaryRelevance(**SMALL, n_jobs=1).fit(X, Y)
    assert np.array_equal(model.predict(X_NEW).T, [forest.predict(X_NEW) for forest in forests])
    assert np.allclose(model.predict_proba(X_NEW), [f.predict_proba(X_NEW) for f in forests])


@pytest.mark.parametrize("order", [None, [2, 0, 3, 1], "random"])
def test_chain_is_scikit_learns(order):
    expected = multioutput.ClassifierChain(FOREST, order=order, random_state=3).fit(X, Y)
    model = ClassifierChain(**SMALL, order=order).fit(X, Y)
    assert np.array_equal(model.predict(X_NEW), expected.predict(X_NEW))
    assert np.allclose(positive(model.predict_proba(X_NEW)), expected.predict_proba(X_NEW))


def test_ensemble_needs_half_the_votes():
    model = ChainEnsemble(**SMALL, n_jobs=1, n_chains=4).fit(X, Y)
    votes = sum(chain.predict(X_NEW) for chain in model.chains_)
    assert (votes == 2).any()
    assert np.array_equal(model.predict(X_NEW), votes >= 2)
    assert len({tuple(chain.order_) for chain in model.chains_}) > 1


def test_ensemble_draws_a_bootstrap_sample_per_chain():
    model = ChainEnsemble(DummyClassifier(), n_jobs=1, random_state=0).fit(X, Y)
    counts = np.array([positive(chain.predict_proba(X[:1]))[0] for chain in model.chains_]) * len(X)
    assert len(np.unique(counts, axis=0)) == 10
    assert np.allclose(counts, counts.round())
    assert np.allclose(counts.mean(axis=0), Y.sum(axis=0), atol=5)


def test_ranking_follows_its_definition():
    forest = RandomForestClassifier(10, random_state=3)
    tenths = np.zeros((len(X_NEW), 4), int)
    for i, j in combinations(range(4), 2):
        rows = Y[:, i] != Y[:, j]
        proba = clone(forest).fit(X[rows], Y[rows, j]).predict_proba(X_NEW)
        tenths[:, [i, j]] += np.rint(10 * proba).astype(int)
    own = np.rint([10 * clone(forest).fit(X, y).predict_proba(X_NEW)[:, 1] for y in Y.T]).T
    threshold = (10 - own).sum(axis=1, keepdims=True)
    assert (tenths == threshold).any()

    model = CalibratedLabelRanking(forest, n_jobs=1).fit(X, Y)
    assert np.array_equal(model.predict(X_NEW), tenths + own >= threshold)
    assert np.allclose(positive(model.predict_proba(X_NEW)), (tenths + own) / 40)
    assert np.array_equal(model.set_params(form="paper").predict(X_NEW), tenths >= threshold)


@pytest.mark.parametrize(
    "learner",
    [
        {"estimator": DummyClassifier()},
        {"estimator": "joint-forest", "estimator_params": {"bootstrap": False, "n_estimators": 1}},
    ],
)
def test_ranking_on_a_worked_example(learner):
    # Label frequencies 3/4, 1/2, 1/4 and 1/4, so the threshold is 9/4. Labels 2 and 3 never differ.
    labels = [[1, 1, 0, 0], [1, 0, 0, 0], [1, 0, 1, 1], [0, 1, 0, 0]]
    votes = np.array([2 / 3 + 1 + 1, 1 / 3 + 2 / 3 + 2 / 3, 1 / 3, 1 / 3])
    model = CalibratedLabelRanking(**learner, form="paper", n_jobs=1).fit([[0]] * 4, labels)
    assert np.allclose(positive(model.predict_proba([[0]])), votes / 3)
    assert model.predict([[0]]).tolist() == [[1, 0, 0, 0]]


def test_joint_binary_relevance_thresholds_the_joint_forest():
    marginals = OrderClassifier("joint-forest", **SMALL).fit(X, Y).predict_proba(X_NEW)
    model = BinaryRelevance("joint-forest", **SMALL).fit(X, Y)
    assert np.array_equal(model.predict(X_NEW), positive(marginals) > 0.5)


def test_every_form_of_the_data_gives_the_same_model(model):
    expected = clone(model).fit(X, Y).predict(X_NEW)
    for labels in (pd.DataFrame(Y), sparse.csr_array(Y), Y.astype(bool)):
        assert np.array_equal(model.fit(X, labels).predict(X_NEW), expected)
    with pytest.raises(ValueError, match="predictions are 0 and 1"):
        model.fit(X, 2 * Y - 1)
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict(X_NEW), expected)
    model.fit(sparse.csr_array(X), Y)
    assert np.array_equal(model.predict(sparse.csr_array(X_NEW)), expected)


@pytest.mark.parametrize("learner", [None, "lightgbm", LogisticRegression()])
def test_constant_labels_stay_constant(model, learner):
    if learner is not None:
        model.set_params(estimator=learner, estimator_params=None)
    labels = np.column_stack([np.zeros(len(Y)), Y[:, 0], np.ones(len(Y))])
    assert (model.fit(X, labels).predict(X_NEW)[:, [0, 2]] == [0, 1]).all()
    assert not model.fit(X, np.zeros_like(Y)).predict(X_NEW).any()


@pytest.mark.parametrize("n_labels", [1, 2])
def test_few_labels_with_nan_and_odd_names(model, n_labels):
    frame = pd.DataFrame({"mass[kg]": [0.0, 1.0] * 20, "b": [np.nan, 1.0] * 20})
    labels = np.array([[0, 1], [1, 0]] * 20)[:, :n_labels]
    assert np.array_equal(model.fit(frame, labels).predict(frame), labels)
    assert model.feature_names_in_.tolist() == ["mass[kg]", "b"]
    assert model.score(frame, labels) == 1


@pytest.mark.parametrize("n_labels", [2, 3])
def test_scikit_learns_scorers(model, n_labels):
    scoring = ["average_precision", "f1_micro"]
    scores = cross_validate(model, X, Y[:, :n_labels], cv=2, scoring=scoring, error_score="raise")
    assert all((scores[f"test_{name}"] > 0.3).all() for name in scoring)


def test_grid_search_reaches_a_named_learner():
    search = GridSearchCV(
        BinaryRelevance(**SMALL, n_jobs=1), {"estimator__max_depth": [1, 9]}, cv=2
    )
    first, second = search.fit(X, Y).cv_results_["mean_test_score"]
    assert first != second


@pytest.mark.parametrize("kind", [CalibratedLabelRanking, ChainEnsemble])
def test_workers_change_nothing(kind):
    alone, together = (kind(**SMALL, n_jobs=n).fit(X, Y).predict_proba(X_NEW) for n in (1, 2))
    assert np.array_equal(alone, together)


@pytest.mark.parametrize(
    ("model", "data", "message"),
    [
        (ClassifierChain("joint-forest"), (X, Y), "cannot use the joint forest"),
        (ChainEnsemble("joint-forest", n_jobs=1), (X, Y), "cannot use the joint forest"),
        (ClassifierChain(order=[0, 1, 1, 3]), (X, Y), "permutation of the 4 columns"),
        (ClassifierChain(order="sorted"), (X, Y), "permutation of the 4 columns"),
        (ChainEnsemble(n_chains=0), (X, Y), "n_chains"),
        (CalibratedLabelRanking(form="new"), (X, Y), "form must be one of"),
        (BinaryRelevance("tree"), (X, Y), "estimator must be one of"),
        (BinaryRelevance(), (X, Y[:5]), "inconsistent numbers of samples"),
        (BinaryRelevance(), (X[:2], [["a"], ["a", "b"]]), "MultiLabelBinarizer"),
        (ClassifierChain(LogisticRegression()), (X * np.nan, Y), "X contains NaN"),
    ],
)
def test_bad_input(model, data, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*data)
