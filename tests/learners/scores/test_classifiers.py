"""Users' classifiers, as they really build them, as the source of scores."""

import numpy as np
import pytest
from learning import generate, small
from numpy.testing import assert_array_equal
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.multioutput import MultiOutputClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import fastorder

X, CHANCES, Y = generate(300, 0, n_labels=3)
FOREST = {"n_estimators": 5, "min_samples_leaf": 3, "random_state": 0}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "classifier",
    [
        make_pipeline(SimpleImputer(), RandomForestClassifier(**FOREST)),
        make_pipeline(SelectKBest(k=3), KNeighborsClassifier()),
        RandomForestClassifier(**FOREST, class_weight={0: 1, 1: 5}),
        GridSearchCV(RandomForestClassifier(**FOREST), {"max_depth": [5]}, scoring="f1", cv=2),
        GridSearchCV(MultiOutputClassifier(GaussianNB()), {"n_jobs": [1]}, cv=2),
    ],
    ids=["imputer", "selector", "class weights", "search", "search of tables"],
)
def test_composed_classifiers_learn_per_label(classifier):
    model = small(classifier, per="label").fit(X[:240], Y[:240])
    error = abs(model.predict_marginals(X[240:]) - CHANCES[240:]).mean()
    assert error < 0.75 * abs(Y.mean(axis=0) - CHANCES[240:]).mean()


def test_a_pipeline_that_ends_in_a_forest_audits():
    pipeline = make_pipeline(SimpleImputer(), RandomForestClassifier(**FOREST))
    assert np.isfinite(fastorder.audit(X, Y, pipeline, 0.1, n_jobs=1)).all()


@pytest.mark.parametrize("words", [("FALSE", "TRUE"), ("0", "1"), ("no", "yes"), (-1, 1)])
def test_a_frozen_model_of_words_equals_one_of_numbers(words):
    known = np.c_[Y, np.zeros(len(Y), int), np.ones(len(Y), int)]
    labels = np.c_[Y, Y[:, :2]]
    found = []
    for table in (known, np.array(words)[known]):
        frozen = FrozenEstimator(KNeighborsClassifier().fit(X[:150], table[:150]))
        found.append(small(frozen).fit(X[150:], labels[150:]).predict_marginals(X))
    assert_array_equal(*found)


@pytest.mark.parametrize(
    ("alias", "name", "value"),
    [
        ("eta", "learning_rate", 0.5),
        ("max_leaves", "num_leaves", 2),
        ("l2_regularization", "reg_lambda", 30.0),
        ("unbalance", "is_unbalance", False),
    ],
)
def test_lightgbms_aliases_replace_our_defaults(alias, name, value):
    def fit(**params):
        model = small("lightgbm", estimator_params={"n_estimators": 3, **params})
        return model.fit(X, Y[:, :1]).predict_marginals(X)

    by_alias = fit(**{alias: value})
    assert_array_equal(by_alias, fit(**{name: value}))
    assert (by_alias != fit()).any()


def test_two_values_for_one_parameter_of_lightgbm_are_refused():
    with pytest.raises(ValueError, match="eta and learning_rate are one parameter"):
        small("lightgbm", estimator_params={"eta": 0.3, "learning_rate": 0.2}).fit(X, Y)
