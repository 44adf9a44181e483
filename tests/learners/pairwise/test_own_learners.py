"""Users' own learners, and scikit-learn's and joblib's tools around our estimators."""

import joblib
import numpy as np
import pytest
from learning import NAMED, make_problem, marginals, small
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from fastorder import baselines
from fastorder._learners.registry import make_learner
from fastorder._utils.threads import count_threads

X, Y, X_TEST = make_problem()
BASELINES = [getattr(baselines, name) for name in baselines.__all__]


@pytest.mark.parametrize("value", [0, 1])
@pytest.mark.parametrize(
    "model",
    [
        small(order="partial"),
        make_pipeline("passthrough", small(order="partial")),
        baselines.BinaryRelevance(RandomForestClassifier(4, random_state=6), n_jobs=1),
    ],
)
def test_cross_val_predict_with_a_label_that_is_constant_everywhere(model, value):
    labels = np.c_[Y[:, 0], np.full(len(Y), value), np.arange(len(Y)) == 0]
    found = cross_val_predict(model, X, labels, cv=2, method="predict_proba")
    forest = RandomForestClassifier(4, random_state=6)
    expected = cross_val_predict(forest, X, labels[:, 0], cv=KFold(2), method="predict_proba")
    assert_allclose(found[0], expected)
    assert found[1].tolist() == [[1.0]] * len(X)
    assert found[2][:30].tolist() == [[1.0, 0.0]] * 30
    assert clone(model).fit(X, labels).predict_proba(X[:1])[1].tolist() == [[1 - value, value]]


def test_class_weights_inside_a_pipeline_are_by_state():
    labels = np.c_[Y[:, 0] | Y[:, 1], Y[:, 1]]
    weighted = LogisticRegression(class_weight={2: 50})
    inside, alone, plain = (
        small(learner).fit(X, labels).predict_pair_proba(X_TEST)
        for learner in (make_pipeline(weighted), weighted, LogisticRegression())
    )
    assert_array_equal(inside, alone)
    assert inside[:, 0, 2].mean() > plain[:, 0, 2].mean() + 0.1


def test_worker_threads_follow_scikit_learns_settings():
    by_name = make_column_transformer(("passthrough", ["x0", "x3"]))
    model = small(make_pipeline(StandardScaler(), by_name, LogisticRegression()))
    with config_context(transform_output="pandas"), joblib.parallel_config("threading"):
        one, two = (model.set_params(n_jobs=n).fit(X, Y).predict_proba(X_TEST) for n in (1, 2))
    assert_array_equal(one, two)


def test_lightgbm_refuses_a_misspelt_parameter_and_takes_an_alias():
    with pytest.raises(ValueError, match=r"no parameter 'num_leafs'.*'num_leaf"):
        small("lightgbm", estimator_params={"num_leafs": 3}).fit(X, Y)
    assert make_learner("lightgbm", {"extra_tree": True, "max_bin": 7}).prototype.max_bin == 7


def test_lightgbm_inside_a_pipeline_takes_one_thread():
    learner = make_learner(make_pipeline(StandardScaler(), LGBMClassifier()))
    assert learner.prototype[-1].n_jobs == 1


@pytest.mark.parametrize("kind", BASELINES)
def test_a_baseline_leaves_nan_to_its_learner(kind):
    holed = np.where(X > 1, np.nan, X)
    filling = make_pipeline(SimpleImputer(strategy="constant"), LogisticRegression())
    with joblib.parallel_config("sequential"):
        found = marginals(kind(filling, random_state=0).fit(holed, Y), holed)
        filled = np.nan_to_num(holed)
        expected = marginals(kind(LogisticRegression(), random_state=0).fit(filled, Y), filled)
    assert_allclose(found, expected)


@pytest.mark.filterwarnings("ignore:Number of classes in training fold")
def test_a_state_too_rare_for_inner_folds_says_what_to_change():
    labels = np.c_[Y[:, 0], (np.arange(len(Y)) == 0) | (Y[:, 0] == 0)]
    labels[0] = 1
    with pytest.raises(ValueError, match=r"have .* rows. If a state is too rare") as caught:
        small(CalibratedClassifierCV(LinearSVC(), cv=3)).fit(X, labels)
    assert "such as LogisticRegression" in str(caught.value)


@pytest.mark.parametrize("estimator", [*NAMED[:2], "joint-forest", LogisticRegression()])
def test_the_multiprocessing_backend(estimator):
    with joblib.parallel_config("multiprocessing"):
        model = small(estimator, n_jobs=2).fit(X, Y)
    assert_array_equal(marginals(model, X_TEST), marginals(small(estimator).fit(X, Y), X_TEST))


def test_all_cores_are_those_that_joblib_counts(monkeypatch):
    assert count_threads(-1) == joblib.cpu_count()
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    assert (count_threads(-1), count_threads(-3), count_threads(5)) == (1, 1, 5)


def count_on_sixteen_cores():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("fastorder._utils.threads._count_within_quota", lambda *settings: 16)
        return count_threads(-1)


@pytest.mark.parametrize(
    ("config", "share"),
    [
        ({"backend": "sequential"}, 16),
        ({"backend": "threading"}, 1),
        ({"backend": "loky", "inner_max_num_threads": 4}, 4),
    ],
)
def test_a_worker_process_or_thread_takes_only_its_share(config, share):
    with joblib.parallel_config(**config):
        calls = [joblib.delayed(count_on_sixteen_cores)() for _ in range(2)]
        assert joblib.Parallel(2)(calls) == [share, share]
