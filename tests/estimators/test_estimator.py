"""OrderClassifier: its predictions, its inputs and scikit-learn's conventions."""

import pickle
import tracemalloc

import joblib
import numpy as np
import pandas as pd
import pytest
from learning import NAMED, ORDERS, make_problem, marginals, small
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import fastorder
from fastorder import OrderClassifier, _variants
from fastorder._plan import Plan
from fastorder._variants import VARIANTS

X, Y, X_TEST = make_problem()
ANY_LEARNER = [
    *NAMED,
    CalibratedClassifierCV(SVC(), cv=2, ensemble=False),
    GradientBoostingClassifier(n_estimators=2),
]
PREDICTIONS = [
    "predict",
    "predict_partial",
    "predict_orders",
    "predict_pair_proba",
    "predict_proba",
    "predict_marginals",
]


@pytest.fixture
def one_row_chunks(monkeypatch):
    monkeypatch.setattr(_variants, "_CHUNK_BYTES", 1)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.usefixtures("one_row_chunks")
def test_every_setting_matches_the_solver_without_a_refit(order):
    X, Y, X_test = make_problem(5)
    model = small(order=order).fit(X, Y)
    proba = model.predict_pair_proba(X_test := X_test[:6])
    reward = np.diag(np.arange(1.0, proba.shape[2] + 1))
    variants = [variant for variant in VARIANTS.values() if variant.order == order]
    for options in [*map(vars, variants), {**vars(variants[0]), "reward": reward}]:
        expected = fastorder.solve(proba, **options)
        model.set_params(**options)
        for field, value in vars(model.predict_orders(X_test)).items():
            assert_array_equal(value, getattr(expected, field))
        assert_array_equal(model.predict_partial(X_test), expected.to_partial_labels())
        for rule in ("consistent", "paper"):
            assert_array_equal(
                model.set_params(rule=rule).predict(X_test), expected.to_labels(rule)
            )


def test_changing_the_order_asks_for_a_refit():
    with pytest.raises(ValueError, match="needs a refit"):
        small().fit(X, Y).set_params(order="partial").predict(X_TEST)


@pytest.mark.usefixtures("one_row_chunks")
def test_preorder_marginals_are_the_mean_over_pairs():
    model = small().fit(X, Y)
    p01, p02, p12 = model.predict_pair_proba(X_TEST).transpose(1, 2, 0)
    expected = [
        p01[0] + p01[3] + p02[0] + p02[3],
        p01[1] + p01[3] + p12[0] + p12[3],
        p02[1] + p02[3] + p12[1] + p12[3],
    ]
    assert_allclose(marginals(model, X_TEST), np.transpose(expected) / 2)


def test_partial_order_marginals_come_from_one_model_per_label():
    actual = small(order="partial").fit(X, Y).predict_proba(X_TEST)
    for column, proba in zip(Y.T, actual, strict=True):
        forest = RandomForestClassifier(4, random_state=6).fit(X, column)
        assert_allclose(proba, forest.predict_proba(X_TEST))


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("estimator", ANY_LEARNER)
def test_constant_labels_are_predicted_as_constants(estimator, order):
    for constants in ([0], [1], [0, 1], [1, 1]):
        model = small(estimator, order=order).fit(X, np.c_[Y[:, :1], [constants] * len(Y)])
        for height in (None, 2):
            predicted = model.set_params(height=height).predict(X_TEST)
            assert predicted[:, 1:].tolist() == [constants] * len(X_TEST)


@pytest.mark.parametrize("estimator", ANY_LEARNER)
def test_a_pair_with_one_state_has_all_its_mass_there(estimator):
    model = small(estimator).fit(X, [[1, 0, 0, 1]] * len(X))
    assert_allclose(
        model.predict_pair_proba(X_TEST), [np.eye(4)[[0, 0, 3, 2, 1, 1]]] * 20, 0, 1e-15
    )
    model = small(estimator, order="partial").fit(X, Y[:, [0, 0]])
    assert_allclose(model.predict_pair_proba(X_TEST), [[[0, 0, 1]]] * 20, 0, 1e-15)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("estimator", ANY_LEARNER)
def test_all_zero_labels_and_a_single_row(estimator, order):
    model = small(estimator, order=order)
    assert model.fit(X, Y * 0).predict(X_TEST).tolist() == [[0, 0, 0]] * 20
    assert model.fit(X[:1], [[1, 0, 1]]).predict(X_TEST).tolist() == [[1, 0, 1]] * 20


@pytest.mark.parametrize("order", ORDERS)
def test_one_label_uses_its_own_model(order):
    model = small(order=order).fit(X, Y[:, :1])
    expected = RandomForestClassifier(4, random_state=6).fit(X, Y[:, 0]).predict(X_TEST)[:, None]
    assert_array_equal(model.predict(X_TEST), expected)
    assert_array_equal(model.predict_partial(X_TEST), expected)
    assert model.predict_orders(X_TEST).states.shape == (20, 0)
    assert model.predict_pair_proba(X_TEST).shape[:2] == (20, 0)


@pytest.mark.parametrize("name", NAMED)
def test_two_labels(name):
    labels = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (15, 1))
    assert_array_equal(small(name).fit(labels, labels).predict(labels), labels)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("estimator", ["forest", "lightgbm", "joint-forest", LogisticRegression()])
def test_no_rows_to_predict(estimator, order):
    model = small(estimator, order=order).fit(X, Y)
    assert model.predict(X[:0]).shape == marginals(model, X[:0]).shape == (0, 3)
    assert len(model.predict_orders(X[:0])) == len(model.predict_pair_proba(X[:0])) == 0


@pytest.mark.parametrize(
    "labels",
    [
        Y.tolist(),
        Y.astype(bool),
        Y.astype(np.float16),
        Y.astype(object),
        Y.astype(">i4"),
        pd.DataFrame(np.where(Y, "TRUE", "FALSE"), dtype="category"),
        pd.DataFrame(np.where(Y, "True", "0")),
        np.where(Y, "true", "false"),
        pd.DataFrame(Y),
        pd.DataFrame(Y).astype({0: "boolean", 1: "Int64"}),
        pd.DataFrame(Y).astype(pd.SparseDtype(int, 0)),
        sparse.csr_matrix(Y),
        sparse.lil_array(Y.astype(bool)),
        sparse.coo_array((Y.ravel(), np.indices(Y.shape).reshape(2, -1))),
    ],
)
def test_every_form_of_y_gives_the_same_model(labels):
    for name in ("forest", "joint-forest"):
        model, expected = small(name).fit(X, labels), small(name).fit(X, Y)
        assert_array_equal(model.predict_pair_proba(X_TEST), expected.predict_pair_proba(X_TEST))
        assert model.score(X, labels) == (expected.predict(X) == Y).all(axis=1).mean()


@pytest.mark.parametrize("labels", [2 * Y - 1, sparse.csr_array(2 * Y - 1)])
def test_signed_labels_are_refused_by_fit_but_scored(labels):
    with pytest.raises(ValueError, match="pass Y > 0"):
        small().fit(X, labels)
    model = small().fit(X, Y)
    assert model.score(X, labels) == model.score(X, Y)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (pd.Series([[1], [0, 2]]), "MultiLabelBinarizer"),
        ([["TRUE", "?"], ["FALSE", "TRUE"]], r"table of 0 and 1.*\?"),
        ([[], []], "no row of Y has a tag"),
        ([0, 1], r"reshape it to \(n, 1\)"),
        (np.zeros((2, 2, 2)), r"shape \(n, K\)"),
        ([[0, 1], [2, 0]], r"Y\[1, 0\] is 2"),
        ([[0, 1], [256, 0]], r"Y\[1, 0\] is 256"),
        ([[0, 0.5], [1, 0]], r"Y\[0, 1\] is 0.5"),
        ([[0, 1], [-1, 1]], r"Y\[1, 0\] is -1.*unknown labels"),
        (sparse.coo_array(([1, 1], ([0, 0], [1, 1])), (2, 2)), r"Y\[0, 1\] is 2"),
        ([[0, 1]], "inconsistent numbers of samples"),
        (np.zeros((2, 5000)), "past the limit"),
    ],
)
def test_wrong_labels_say_what_to_do(labels, message):
    with pytest.raises(ValueError, match=message):
        small().fit([[0], [1]], labels)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"estimator": "rf"}, "'joint-forest'"),
        ({"estimator": SVC()}, "CalibratedClassifierCV"),
        ({"estimator_params": [1]}, "estimator_params"),
        ({"order": "total"}, "order"),
        ({"target": "f2"}, "target"),
        ({"height": 3}, "height"),
        ({"rule": "mine"}, "rule"),
        ({"reward": np.eye(5)}, "reward"),
        ({"time_limit": -1}, "time_limit"),
        ({"total_time_limit": 0}, "total_time_limit"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"random_state": "six"}, "six"),
    ],
)
def test_a_bad_option_stops_the_fit_before_it_starts(params, message, monkeypatch):
    monkeypatch.delattr(Plan, "fit")
    with pytest.raises(ValueError, match=message):
        small().set_params(**params).fit(X, Y)


@pytest.mark.parametrize("value", [np.inf, 1e300])
def test_features_past_float32_are_refused(value):
    with pytest.raises(ValueError, match="too large"):
        small().fit(X, Y).predict(np.full((1, 5), value))


def test_nan_is_up_to_the_learner():
    holed = np.where(X > 1, np.nan, X)
    assert small(HistGradientBoostingClassifier(max_iter=2)).fit(holed, Y).predict(holed).any()
    with pytest.raises(ValueError, match="does not accept missing values"):
        small(LogisticRegression()).fit(holed, Y)


@pytest.mark.parametrize("estimator", [*NAMED, LogisticRegression()])
def test_a_row_of_weight_zero_is_not_there(estimator):
    kept = Y[:, 0] == 1
    weighted = small(estimator).fit(sparse.csr_array(X), Y, kept)
    expected = small(estimator).fit(sparse.csr_array(X[kept]), Y[kept], 1)
    assert_array_equal(weighted.predict_pair_proba(X_TEST), expected.predict_pair_proba(X_TEST))
    assert weighted.predict(X_TEST)[:, 0].all()


@pytest.mark.parametrize("weights", [[1, -1], [1, np.nan], [0, 0], [1], [[1, 1]], [1e308, 1e308]])
def test_wrong_weights(weights):
    with pytest.raises(ValueError, match="sample_weight"):
        small("joint-forest").fit(X[:2], Y[:2], weights)


def test_names_are_kept_checked_and_forgotten():
    frame = pd.DataFrame(X, columns=list("abcde"))
    model = small().fit(frame, pd.DataFrame(Y, columns=["żal", "=x", "joy"]))
    assert model.label_names_in_.tolist() == ["żal", "=x", "joy"]
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[list("badce")])
    model.fit(X, Y)
    assert not hasattr(model, "label_names_in_")
    assert not hasattr(model, "feature_names_in_")


def test_a_failed_fit_leaves_the_earlier_model_whole():
    model = small(LogisticRegression()).fit(X, Y)
    expected = model.predict(X_TEST)
    with pytest.raises(ValueError, match="NaN"):
        model.fit(X[:, :2] * np.nan, Y[:, :2])
    assert_array_equal(model.predict(X_TEST), expected)


@pytest.mark.parametrize("method", [*PREDICTIONS, "save"])
def test_unfitted(method):
    with pytest.raises(NotFittedError):
        getattr(small(), method)(X)


@pytest.mark.parametrize("estimator", [*NAMED, LogisticRegression()])
def test_pickling_and_memory_maps(estimator, tmp_path):
    model = small(estimator, order="partial").fit(X, Y)
    joblib.dump(model, tmp_path / "model")
    for copy in (pickle.loads(pickle.dumps(model)), joblib.load(tmp_path / "model", mmap_mode="r")):
        assert_array_equal(copy.predict_pair_proba(X_TEST), model.predict_pair_proba(X_TEST))
        assert_array_equal(copy.predict_proba(X_TEST), model.predict_proba(X_TEST))


@pytest.mark.parametrize("name", NAMED)
def test_the_seed_alone_decides_the_model(name):
    def proba(**params):
        return small(name, **params).fit(X, Y).predict_pair_proba(X_TEST)

    with joblib.parallel_config(backend="threading"):
        assert_array_equal(proba(n_jobs=3), proba())
    assert not np.array_equal(proba(random_state=7), proba())


@pytest.mark.parametrize("n_labels", [2, 3])
@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
def test_cross_validation_with_ranking_scorers(n_labels, order):
    model, labels, folds = small(order=order), Y[:, :n_labels], KFold(2)
    scoring = ["average_precision", "roc_auc", "f1_samples"]
    scores = cross_validate(model, X, labels, cv=folds, scoring=scoring, error_score="raise")
    assert np.isfinite([scores[f"test_{name}"] for name in scoring]).all()
    first_fold = marginals(clone(model).fit(X[30:], labels[30:]), X[:30])
    assert scores["test_average_precision"][0] == average_precision_score(labels[:30], first_fold)
    by_label = cross_val_predict(model, X, labels, cv=folds, method="predict_proba")
    assert_array_equal(by_label[1][:30, 1], first_fold[:, 1])


@pytest.mark.parametrize("estimator", ["joint-forest", "forest", RandomForestClassifier(4)])
def test_a_grid_search_reaches_the_learner_through_a_pipeline(estimator):
    model = small(estimator)
    before = repr(model)
    grid = {"orderclassifier__estimator__min_samples_leaf": [1000, 1]}
    search = GridSearchCV(make_pipeline(StandardScaler(), model), grid, cv=2).fit(X, X[:, :2] > 0)
    assert search.best_index_ == 1
    assert search.best_score_ > search.cv_results_["mean_test_score"][0] + 0.2
    assert repr(model) == before


def test_nested_parameters_add_to_estimator_params():
    given = {"n_estimators": 3}
    model = OrderClassifier(LogisticRegression(), estimator_params=given)
    model.set_params(estimator="forest", estimator__max_depth=2)
    assert clone(model).estimator_params == {"n_estimators": 3, "max_depth": 2}
    assert given == {"n_estimators": 3}


def test_progress_shows_the_time_left_only_if_verbose(capsys):
    small().fit(X, Y).predict(X_TEST)
    assert capsys.readouterr() == ("", "")
    small(verbose=1).fit(X, Y).predict(X_TEST)
    shown = capsys.readouterr().err
    assert "3/3 [00:" in shown
    assert "20/20 [00:" in shown
    assert "<00:00" in shown


@pytest.mark.parametrize("method", PREDICTIONS[:3])
@pytest.mark.usefixtures("one_row_chunks")
def test_one_time_limit_warning_per_call(method):
    X, Y, X_test = make_problem(12)
    model = small(time_limit=1e-9, estimator_params={"n_estimators": 1}).fit(X, Y)
    with pytest.warns(fastorder.TimeLimitWarning):
        unproven = (~model.predict_orders(X_test).optimal).sum()
    with pytest.warns(fastorder.TimeLimitWarning, match=f"{unproven} of 20") as caught:
        getattr(model, method)(X_test)
    assert unproven > 1
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize("method", ["predict", "predict_partial", "predict_proba"])
def test_memory_does_not_grow_with_rows_times_pairs(method, monkeypatch):
    monkeypatch.setattr(_variants, "_CHUNK_BYTES", 2**18)
    n, n_labels = 600, 120
    model = small("joint-forest").fit(X, np.eye(1, n_labels).repeat(len(X), axis=0))
    tracemalloc.start()
    getattr(model, method)(np.zeros((n, 5)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < n * n_labels * (n_labels - 1) / 2


@pytest.mark.parametrize("name", NAMED)
def test_rows_are_independent_in_every_sparse_format(name):
    model = small(name).fit(X, Y)
    shuffle = np.random.default_rng(0).permutation(len(X_TEST))
    for form in ("csr", "csc", "coo", "lil", "dok", "bsr", "dia"):
        rows = sparse.csr_array(X_TEST[shuffle]).asformat(form)
        assert_array_equal(model.predict(rows), model.predict(X_TEST)[shuffle])
        assert_array_equal(marginals(model, rows), marginals(model, X_TEST)[shuffle])


@pytest.mark.usefixtures("one_row_chunks")
def test_all_chunks_share_the_total_time_limit():
    X, Y, X_test = make_problem(12)
    model = small(time_limit=None, estimator_params={"n_estimators": 1}).fit(X, Y)
    exact = model.predict_orders(X_test)
    assert_array_equal(model.set_params(total_time_limit=1e6).predict(X_test), exact.to_labels())
    with pytest.warns(fastorder.TimeLimitWarning, match="total_time_limit=1e-09") as caught:
        hurried = model.set_params(total_time_limit=1e-9).predict_orders(X_test)
    assert len(caught) == 1
    assert (hurried.objective <= exact.objective + 1e-7).all()
    assert (hurried.bound >= exact.objective - 1e-7).all()


@pytest.mark.parametrize("learner", ["joint-forest", "linear"])
def test_a_column_of_vectors_is_that_many_features(learner):
    X, Y, _ = make_problem()
    expected = small(learner).fit(X, Y).predict_marginals(X)
    for table in (
        pd.Series(list(X), range(len(X), 0, -1)),
        pd.DataFrame({"embedding": X.tolist()}),
        pd.DataFrame({"age": X[:, 0], "embedding": list(X[:, 1:])}),
    ):
        assert_array_equal(small(learner).fit(table, Y).predict_marginals(table), expected)
    with pytest.raises(ValueError, match="the vectors in X's column 'text' differ in length"):
        small(learner).fit(pd.Series([*X[1:], None], name="text"), Y)
