"""preorder4mlc's random forests with the backend on, against the same calls with it off."""

import io
import os
import pickle
from contextlib import contextmanager

import joblib
import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from numpy.testing import assert_array_equal, assert_equal
from same_trees import HAS_SAME_TREES
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.tree import DecisionTreeClassifier

from fastorder import compat
from fastorder.compat._forest import NativeForest, has_same_trees

pytest.importorskip("preorder4mlc")

from preorder4mlc import estimator
from preorder4mlc.config import AlgorithmType, DatasetConfig, TrainingConfig
from preorder4mlc.constants import BaseLearnerName
from preorder4mlc.inference_models import PredictBOPOs, PreferenceOrder
from preorder4mlc.training_orchestrator import TrainingOrchestrator

pytestmark = pytest.mark.skipif(not HAS_SAME_TREES, reason="needs scikit-learn 1.9")

# What each method fits, and all that it then predicts.
METHODS = {
    "fit": lambda model, X: (model.predict_proba(X, 4), model.predict_marginal_proba(X)),
    "fit_CLR": lambda model, X: model.predict_CLR(X, 4),
    "fit_BR": lambda model, X: model.predict_BR(X, 4),
    "fit_CC": lambda model, X: model.predict_CC(X, 4),
}
each_method = pytest.mark.parametrize("method", METHODS)


@pytest.fixture(autouse=True)
def _small_forests(monkeypatch):
    """Seven trees, in this process only: the original therefore runs without workers."""
    original = estimator.Estimator.get_classifier
    monkeypatch.setattr(
        estimator.Estimator,
        "get_classifier",
        lambda self: original(self).set_params(n_estimators=7),
    )
    with parallel_config("sequential"):
        yield


@pytest.fixture
def data():
    """Repeated rows give mixed leaves. The last label never occurs."""
    rng = np.random.default_rng(0)
    X = np.hstack([rng.normal(size=(70, 2)), rng.random((70, 7)) < 0.2])
    X[40:50] = X[:10]
    Y = (X[:, :4] + rng.normal(size=(70, 4)) > 0.3).astype(int)
    Y[:, 3] = 0
    return X[:50], Y[:50], X[50:]


@contextmanager
def only_native_trees():
    """Fail if scikit-learn grows a tree here, or if anything is sent to a worker process."""

    def refuse(*args, **kwargs):
        pytest.fail("the forests were not native")

    assert has_same_trees()  # its trial grows some, once
    with pytest.MonkeyPatch.context() as patch, parallel_config("loky"):
        patch.setattr("joblib._parallel_backends.cpu_count", lambda: 2)
        patch.setattr(DecisionTreeClassifier, "_fit", refuse)
        patch.setattr(NativeForest, "__reduce_ex__", refuse)
        with compat.backend():
            yield


def fit(method, X, Y, order=PreferenceOrder.PRE_ORDER):
    model = PredictBOPOs("RF", order)
    getattr(model, method)(X, Y)
    return model


class Loader(pickle.Unpickler):
    def find_class(self, module, name):
        assert not module.startswith("fastorder")
        return super().find_class(module, name)


def assert_same_forest(ours, theirs):
    assert vars(ours).keys() - {"_place"} == vars(theirs).keys()
    assert ours.get_params() == theirs.get_params()
    assert ours.classes_.dtype == theirs.classes_.dtype
    assert_array_equal(ours.classes_, theirs.classes_)
    for own, other in zip(ours.estimators_, theirs.estimators_, strict=True):
        assert_equal(own.tree_.__getstate__(), other.tree_.__getstate__())


@pytest.mark.parametrize(
    ("method", "order"),
    [
        *((name, PreferenceOrder.PRE_ORDER) for name in METHODS),
        ("fit", PreferenceOrder.PARTIAL_ORDER),
    ],
)
@pytest.mark.parametrize("label_type", [int, float])
def test_the_same_bits_without_scikit_learns_trees(data, method, order, label_type):
    X, Y, X_test = data
    Y = Y.astype(label_type)
    theirs = METHODS[method](fit(method, X, Y, order), X_test)
    with only_native_trees():
        model = fit(method, X, Y, order)
        assert_equal(METHODS[method](model, X_test), theirs)
    assert_equal(METHODS[method](model, X_test), theirs)


@pytest.mark.parametrize("convert", [sparse.csr_matrix, pd.DataFrame, np.asfortranarray])
def test_other_forms_of_x(data, convert):
    X, Y, X_test = data
    theirs = METHODS["fit"](fit("fit", convert(X), Y), convert(X_test))
    with only_native_trees():
        assert_equal(METHODS["fit"](fit("fit", convert(X), Y), convert(X_test)), theirs)


@pytest.fixture
def other_trees(monkeypatch):
    """Call this to have scikit-learn grow other trees, as another version of it might."""
    original = RandomForestClassifier.fit

    def fit_otherwise(self, X, y, sample_weight=None):
        return original(self, X, np.roll(y, 1), sample_weight)

    has_same_trees.cache_clear()
    yield lambda: monkeypatch.setattr(RandomForestClassifier, "fit", fit_otherwise)
    has_same_trees.cache_clear()


def test_a_scikit_learn_with_other_trees_keeps_its_own_forests(other_trees, data):
    other_trees()
    with pytest.warns(UserWarning, match="keeps its own, slower forests"), compat.backend():
        model = fit("fit", *data[:2])
    assert type(model.pairwise_classifier["0_1"].clf) is RandomForestClassifier


def test_other_trees_than_those_that_predicted_are_never_saved(other_trees, data):
    with compat.backend():
        model = fit("fit", *data[:2])
    other_trees()
    with pytest.raises(RuntimeError, match=r"cannot be saved .* without fastorder\.compat"):
        pickle.dumps(model)


def test_opening_a_pickle_fits_nothing(data):
    with compat.backend():
        saved = pickle.dumps(model := fit("fit", *data[:2]))
    with only_native_trees():
        loaded = pickle.loads(saved)
    assert_equal(loaded.predict_proba(data[2], 4), model.predict_proba(data[2], 4))


def test_calibrated_forests(monkeypatch, data):
    X, Y, X_test = data
    monkeypatch.setattr(estimator, "CALIBRATE_PROBAS", True)
    theirs = METHODS["fit"](fit("fit", X, Y), X_test)
    with only_native_trees():
        assert_equal(METHODS["fit"](fit("fit", X, Y), X_test), theirs)


@each_method
def test_a_saved_model_is_the_originals_though_the_data_changed_since(data, method):
    X, Y, X_test = data
    X = X.astype(np.float32)
    theirs = fit(method, X, Y)
    with compat.backend():
        model = fit(method, X, Y)
        X[:], Y[:] = 0, 0
        loaded = Loader(io.BytesIO(pickle.dumps(model))).load()
        assert_equal(METHODS[method](loaded, X_test), METHODS[method](theirs, X_test))
    assert_equal(METHODS[method](loaded, X_test), METHODS[method](theirs, X_test))
    assert loaded.pairwise_classifier.keys() == theirs.pairwise_classifier.keys()
    for key, own in loaded.pairwise_classifier.items():
        assert type(own.clf) is RandomForestClassifier
        assert_same_forest(own.clf, theirs.pairwise_classifier[key].clf)


def test_joblib_saves_nothing_of_fastorder(data, tmp_path):
    X, Y, X_test = data
    with compat.backend():
        model = fit("fit", X, Y)
        joblib.dump(model, tmp_path / "model")
    assert b"fastorder" not in (tmp_path / "model").read_bytes()
    assert_equal(
        joblib.load(tmp_path / "model").predict_proba(X_test, 4), model.predict_proba(X_test, 4)
    )


@pytest.mark.parametrize("spoil", [lambda X: X[:-1], lambda X: X + np.inf])
def test_bad_features_raise_as_in_the_original(data, spoil):
    X, Y, _ = data
    with pytest.raises(ValueError, match="Error training RF") as theirs:
        fit("fit", spoil(X), Y)
    with compat.backend(), pytest.raises(ValueError, match=str(theirs.value)[:40]):
        fit("fit", spoil(X), Y)


def test_the_orchestrator_stores_the_same_probabilities(data, tmp_path):
    X, Y, _ = data
    np.save(tmp_path / "toy_features.npy", X)
    np.save(tmp_path / "toy_labels.npy", Y[:, :3])
    config = TrainingConfig(
        data_path=f"{tmp_path}{os.sep}",
        results_dir=str(tmp_path),
        noisy_rates=[0.0],
        base_learners=[BaseLearnerName.RF],
        total_repeat_times=1,
        number_folds=2,
        algorithms=list(AlgorithmType),
    )
    orchestrator = TrainingOrchestrator(config)
    orchestrator.setup(DatasetConfig("toy", "toy_features.npy", 3))

    def run():
        results = (orchestrator.process_training_data(0, 0.0, "toy", a) for a in AlgorithmType)
        return [record["Y_proba"] for records in results for record in records]

    theirs = run()
    with only_native_trees(), parallel_config("sequential"):
        assert run() == theirs
    assert len(theirs) == 22
    assert None not in theirs


class TestNativeForest:
    @pytest.mark.parametrize(
        ("params", "classes", "weights"),
        [
            ({}, [7, -2, 3], None),
            ({}, [True, False], None),
            ({"max_depth": 2}, [5], None),
            ({}, range(5), None),
            ({}, ["no", "yes"], None),
            ({}, [0, 1], np.arange(50)),
            ({"criterion": "entropy"}, [0, 1], None),
        ],
    )
    def test_is_scikit_learns_whether_native_or_not(self, data, params, classes, weights):
        X, _, X_test = data
        y = np.random.default_rng(1).choice(classes, len(X))
        ours, theirs = (
            kind(5, random_state=0, **params).fit(X[::-1], y).fit(X, y, weights)
            for kind in (NativeForest, RandomForestClassifier)
        )
        assert len(ours) == 5
        assert_array_equal(ours.predict_proba(X_test), theirs.predict_proba(X_test))
        assert_array_equal(ours.predict(X_test), theirs.predict(X_test))
        assert_array_equal(ours.feature_importances_, theirs.feature_importances_)
        assert_array_equal(ours.apply(X_test), theirs.apply(X_test))
        assert_same_forest(ours, theirs)

    def test_parameters_set_after_a_fit_count_only_for_the_next(self, data):
        X, Y, _ = data
        ours, theirs = (
            kind(5, random_state=0).fit(X, Y[:, 0]).set_params(max_depth=1, n_estimators=8)
            for kind in (NativeForest, RandomForestClassifier)
        )
        for model in ours, theirs:
            model.set_params(warm_start=True).fit(X, Y[:, 0])
        assert_same_forest(ours, theirs)
        for model in ours, theirs:
            model.set_params(warm_start=False).fit(X, Y[:, 1])
        assert_same_forest(pickle.loads(pickle.dumps(ours)), theirs)

    def test_without_a_seed_the_saved_trees_are_those_that_predicted(self, data):
        X, Y, X_test = data
        model = NativeForest(5).fit(X, Y[:, 0])
        proba = model.predict_proba(X_test)
        assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(X_test), proba)

    def test_before_a_fit(self, data):
        model = NativeForest(5)
        assert not hasattr(model, "estimators_")
        assert type(pickle.loads(pickle.dumps(model))) is RandomForestClassifier
        with pytest.raises(NotFittedError):
            model.predict(data[0])
