"""The per-pair learners, against scikit-learn's and LightGBM's own predictions."""

import threading

import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from learning import NAMED, ORDERS, make_problem, pair_states, small
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose, assert_array_equal
from same_trees import HAS_SAME_TREES
from scipy import sparse
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from fastorder._learners.packed import trees
from fastorder._learners.packed.forests import ForestModels
from fastorder._learners.pairwise.estimators import EstimatorModels
from fastorder._learners.registry import make_learner
from fastorder._utils.threads import run_pieces

REFERENCES = {
    "forest": RandomForestClassifier(4, random_state=6),
    "extra-trees": ExtraTreesClassifier(4, random_state=6),
    "lightgbm": LGBMClassifier(
        n_estimators=4,
        num_leaves=20,
        max_depth=6,
        feature_fraction=0.8,
        min_child_samples=5,
        min_child_weight=1e-4,
        min_split_gain=0.01,
        is_unbalance=True,
        n_jobs=1,
        verbose=-1,
        random_state=6,
    ),
}


def assert_like_reference(model, reference, X, Y, X_test, **fit_params):
    actual = model.fit(X, Y, **fit_params).predict_pair_proba(X_test)
    expected = np.zeros((X_test.shape[0], *actual.shape[1:]))
    for pair, states in enumerate(pair_states(Y, model.order)):
        fitted = clone(reference).fit(X, states, **fit_params)
        expected[:, pair, fitted.classes_] = fitted.predict_proba(X_test)
    assert_allclose(actual, expected, rtol=0, atol=1e-12)


def with_nan(X):
    return np.where(np.random.default_rng(1).random(X.shape) < 0.2, np.nan, X)


FORMS = {
    "dense": lambda X, X_test: (X, X_test),
    "float32": lambda X, X_test: (X.astype(np.float32), X_test.astype(np.float32)),
    "sparse": lambda X, X_test: (sparse.csr_array(X), sparse.csc_matrix(X_test)),
    "nan": lambda X, X_test: (with_nan(X), with_nan(X_test)),
    "nan only in prediction": lambda X, X_test: (X, with_nan(X_test)),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("name", REFERENCES)
def test_packed_probabilities_equal_the_originals(name, order, form):
    if name == "forest" and form == "nan" and not HAS_SAME_TREES:
        pytest.skip("this scikit-learn splits NaN in another way")
    X, Y, X_test = make_problem()
    X, X_test = FORMS[form](X, X_test)
    assert_like_reference(small(name, order=order), REFERENCES[name], X, Y, X_test)


@pytest.mark.parametrize("name", REFERENCES)
def test_states_that_never_occur_get_zero(name):
    X, Y, X_test = make_problem()
    Y[:, 1] = Y[:, 0]
    Y[:, 2] |= Y[:, 0]
    model = small(name)
    assert_like_reference(model, REFERENCES[name], X, Y, X_test)
    assert not model.predict_pair_proba(X_test)[:, :, 0].any()


@pytest.mark.parametrize("name", REFERENCES)
def test_sample_weights_reach_every_model(name):
    if name == "forest" and not HAS_SAME_TREES:
        pytest.skip("this scikit-learn weighs rows in another way")
    X, Y, X_test = make_problem()
    weights = np.linspace(0.1, 5, len(X))
    assert_like_reference(small(name), REFERENCES[name], X, Y, X_test, sample_weight=weights)


@pytest.mark.parametrize(
    ("estimator", "kind"),
    [
        pytest.param(
            RandomForestClassifier(3, min_samples_leaf=4, class_weight="balanced"),
            ForestModels,
            marks=pytest.mark.skipif(not HAS_SAME_TREES, reason="older ones weigh rows otherwise"),
        ),
        (RandomForestClassifier(3, min_samples_split=1000), ForestModels),
        (ExtraTreesClassifier(3, max_leaf_nodes=7), ForestModels),
        (type("Subclass", (RandomForestClassifier,), {})(3), EstimatorModels),
        (LogisticRegression(), EstimatorModels),
        (REFERENCES["lightgbm"], EstimatorModels),
    ],
)
def test_classifier_objects(estimator, kind):
    model = small(estimator, n_jobs=1)
    assert_like_reference(model, clone(estimator).set_params(random_state=6), *make_problem())
    assert type(model._fitted.model.pairs) is kind
    assert not hasattr(estimator, "classes_")


def test_class_weights_are_by_state_even_where_states_are_missing():
    X, Y, X_test = make_problem(2)
    Y[:, 1] |= Y[:, 0]
    estimator = LogisticRegression(class_weight={1: 9, 2: 1, 3: 4})
    assert_like_reference(small(estimator), estimator, X, Y, X_test)


@settings(max_examples=30)
@given(
    st.floats(-(2.0**100), 2.0**100, width=32),
    arrays(np.int64, (12, 2), elements=st.integers(0, 6), fill=st.nothing()),
    st.sampled_from(["forest", "extra-trees"] if HAS_SAME_TREES else ["extra-trees"]),
)
def test_thresholds_between_neighbouring_floats(base, steps, name):
    ladder = [np.float32(base)]
    for _ in range(6):
        ladder.append(np.nextafter(ladder[-1], np.float32(np.inf)))
    X, Y = np.array(ladder)[steps], make_problem(2, n=12)[1]
    assert_like_reference(small(name), REFERENCES[name], X, Y, np.c_[ladder, ladder])


def test_lightgbm_keeps_double_precision():
    X, Y, X_test = make_problem()
    assert_like_reference(small("lightgbm"), REFERENCES["lightgbm"], X + 1e9, Y, X_test + 1e9)


def test_lightgbm_with_nothing_to_split_on():
    X, Y, X_test = make_problem()
    assert_like_reference(small("lightgbm"), REFERENCES["lightgbm"], X * 0, Y, X_test)


@pytest.mark.parametrize(
    "params", [{"zero_as_missing": True}, {"linear_tree": True}, {"boosting_type": "rf"}]
)
def test_lightgbm_models_that_cannot_be_packed_are_refused(params):
    with pytest.raises(ValueError, match="pass an LGBMClassifier"):
        small("lightgbm", estimator_params=params).fit(*make_problem()[:2])


@pytest.mark.parametrize(
    ("estimator", "n_jobs"), [("lightgbm", 1), (LGBMClassifier(), 1), (LGBMClassifier(n_jobs=3), 3)]
)
def test_lightgbm_takes_one_thread_unless_told(estimator, n_jobs):
    assert make_learner(estimator).prototype.n_jobs == n_jobs


@pytest.mark.parametrize("name", NAMED)
def test_sparse_forms_that_scikit_learn_refuses(name):
    X, Y, X_test = make_problem()
    for features in (X, with_nan(X)):
        wide = sparse.csr_array(features)
        wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
        expected = small(name).fit(features, Y).predict_pair_proba(with_nan(X_test))
        actual = small(name).fit(wide, Y).predict_pair_proba(sparse.coo_array(with_nan(X_test)))
        assert_allclose(actual, expected, atol=1e-12)


@pytest.mark.parametrize("name", NAMED)
def test_a_repeated_sparse_cell_is_its_sum(name):
    X, Y, X_test = make_problem()
    plain = sparse.csr_array(X)
    halves = sparse.csr_array((plain.data.repeat(2) / 2, plain.indices.repeat(2), plain.indptr * 2))
    expected = small(name).fit(plain, Y).predict_pair_proba(X_test)
    assert_array_equal(small(name).fit(halves, Y).predict_pair_proba(X_test), expected)
    assert len(halves.data) == 2 * len(plain.data)


@pytest.mark.parametrize("name", NAMED)
def test_a_sparse_index_out_of_range_is_refused(name):
    X, Y, _ = make_problem()
    broken = sparse.csr_array(X)
    broken.indices[3] = 10**9
    with pytest.raises(ValueError, match="indices must be"):
        small(name).fit(broken, Y)
    with pytest.raises(ValueError, match="indices must be"):
        small(name).fit(X, Y).predict(broken)


@pytest.mark.parametrize("estimator", ["lightgbm", REFERENCES["lightgbm"]])
def test_lightgbm_takes_any_column_name(estimator):
    X, Y, _ = make_problem()
    names = ["mass[kg]", "a:b", 'c"d', "{e}", "f,g"]
    model = small(estimator).fit(pd.DataFrame(X, columns=names), Y)
    assert model.feature_names_in_.tolist() == names
    assert_array_equal(
        model.predict(pd.DataFrame(X, columns=names)), small(estimator).fit(X, Y).predict(X)
    )


@pytest.mark.parametrize("estimator", [*NAMED, GaussianNB()])
def test_threads_and_block_sizes_change_nothing(estimator, monkeypatch):
    X, Y, _ = make_problem(n=150)
    model = small(estimator).fit(X, Y)
    expected = model.predict_pair_proba(X)
    monkeypatch.setattr(trees, "_DENSE_BYTES", 1500)
    monkeypatch.setattr(trees, "_PIECE_TREES", 1)
    assert_array_equal(model.set_params(n_jobs=3).predict_pair_proba(X), expected)


def test_an_error_in_one_piece_stops_the_rest():
    done, second_started = [], threading.Event()

    def work(piece):
        if piece == 0:
            second_started.wait()
            raise KeyboardInterrupt
        second_started.set()
        threading.Event().wait(0.01)
        done.append(piece)

    with pytest.raises(KeyboardInterrupt):
        run_pieces(work, range(1000), 2)
    assert 0 < len(done) < 999


def test_seeds():
    def seed(estimator, random_state):
        return make_learner(estimator, None, random_state).prototype.get_params()

    own = DecisionTreeClassifier(random_state=1)
    assert seed(own, None)["random_state"] == 1
    assert seed(own, 6)["random_state"] == 6
    assert seed(make_pipeline(own), 6)["decisiontreeclassifier__random_state"] == 6
    first, second = (seed("forest", np.random.RandomState(0))["random_state"] for _ in range(2))
    assert isinstance(first, int)
    assert first == second


def test_a_failing_fit_names_its_pair():
    X, Y, _ = make_problem(2)
    with pytest.raises(ValueError, match=r"columns \[0, 1\] of Y"):
        small(CalibratedClassifierCV(SVC(), cv=30)).fit(X, Y)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_worker_processes_with_read_only_inputs(form):
    X, Y, X_test = make_problem()
    for name in NAMED:
        expected = small(name).fit(form(X), Y).predict_pair_proba(X_test)
        with joblib.parallel_config(backend="loky", max_nbytes=1):
            model = small(name, n_jobs=2).fit(form(X), Y)
        assert_array_equal(model.predict_pair_proba(X_test), expected)
