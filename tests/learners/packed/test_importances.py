"""`feature_importances_` of models for each pair or label, against scikit-learn's own."""

import pickle
from pathlib import Path

import joblib
import numpy as np
import pytest
from learning import make_problem, pair_states, small
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import fastorder
from fastorder._learners.packed.importances import Importances

X, Y, _ = make_problem(5)
# One pair and two labels are constant. scikit-learn gives zeros for those.
Y[:, 3], Y[:, 4] = 0, 1
FORESTS = {"forest": RandomForestClassifier, "extra-trees": ExtraTreesClassifier}
LEGACY = Path(__file__).parents[2] / "legacy"


def average(prototype, targets, features=X):
    return np.mean([clone(prototype).fit(features, y).feature_importances_ for y in targets], 0)


@pytest.mark.parametrize("order", ["preorder", "partial"])
@pytest.mark.parametrize("name", FORESTS)
def test_pair_forests_give_the_mean_and_keep_it(name, order, tmp_path):
    model = small(name, order=order).fit(X, Y)
    expected = average(FORESTS[name](4, random_state=6), pair_states(Y, order))
    assert_allclose(model.feature_importances_, expected, rtol=0, atol=1e-12)
    model.save(tmp_path / "model")
    for twin in (fastorder.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(twin.feature_importances_, model.feature_importances_)


@pytest.mark.parametrize("name", FORESTS)
def test_label_forests_give_the_mean_and_keep_it(name, tmp_path):
    model = small(name, per="label").fit(X, Y[:, :3])
    expected = average(FORESTS[name](4, bootstrap=True, random_state=6), Y.T[:3])
    assert_allclose(model.feature_importances_, expected, rtol=0, atol=1e-12)
    model.save(tmp_path / "model")
    for twin in (fastorder.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(twin.feature_importances_, model.feature_importances_)


def test_a_user_s_classifiers_give_theirs():
    tree = DecisionTreeClassifier(random_state=6)
    model = pickle.loads(pickle.dumps(small(tree).fit(X, Y)))
    assert_allclose(model.feature_importances_, average(tree, pair_states(Y, "preorder")))
    whole_table = small(tree, per="label").fit(X, Y[:, :3])
    assert_allclose(whole_table.feature_importances_, average(tree, [Y[:, :3]]))
    for per in ("pair", "label"):
        assert not hasattr(small(LogisticRegression(), per=per).fit(X, Y), "feature_importances_")


def test_wide_features_store_only_those_that_are_used(tmp_path):
    narrow = sparse.csr_array(X.astype(np.float32))
    wide = sparse.csr_array((narrow.data, narrow.indices * 10_000, narrow.indptr), (len(X), 50_000))
    params = {"n_estimators": 1, "max_depth": 2}
    model = small(estimator_params=params).fit(wide, Y[:, :2])
    prototype = RandomForestClassifier(**params, random_state=6)
    expected = average(prototype, pair_states(Y[:, :2], "preorder"), wide)
    assert_allclose(model.feature_importances_, expected, rtol=0, atol=1e-12)
    model.save(tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < 5000


def test_forests_without_a_split_give_zeros():
    assert_array_equal(small().fit(X, Y[:, 3:]).feature_importances_, np.zeros(X.shape[1]))


@pytest.mark.filterwarnings("ignore:Trying to unpickle")
@pytest.mark.parametrize(
    "name", ["0.1/preorder-forest.joblib", "0.2/partial-forest.fastorder", "0.2/rate-forest.joblib"]
)
def test_models_of_earlier_releases_ask_for_a_refit(name):
    model = (joblib.load if name.endswith("joblib") else fastorder.load)(LEGACY / name)
    model = model["model"] if isinstance(model, dict) else model
    with pytest.raises(AttributeError, match="need a refit"):
        _ = model.feature_importances_


@pytest.mark.parametrize(
    ("features", "sums"),
    [([0, 5], [1, 1]), ([-1], [1]), ([1, 1], [1, 1]), ([0, 1], [1]), ([0], [np.nan]), ([0], [-1])],
)
def test_a_file_with_damaged_importances_is_refused(features, sums, tmp_path, monkeypatch):
    damaged = {"used_features": np.int32(features), "importances": np.float64(sums)}
    monkeypatch.setattr(Importances, "to_arrays", lambda self: damaged)
    small().fit(X, Y).save(tmp_path / "model")
    with pytest.raises(ValueError, match=r"used.feature|importance"):
        fastorder.load(tmp_path / "model")
