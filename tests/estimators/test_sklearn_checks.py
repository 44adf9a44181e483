"""scikit-learn's own checks, on OrderClassifier and the baselines."""

import functools

import numpy as np
import pytest
import sklearn
from learning import small
from sklearn.dummy import DummyClassifier
from sklearn.utils.estimator_checks import estimator_checks_generator, parametrize_with_checks

from fastorder import OrderClassifier, baselines

OTHER_CLASSES = "fits classes 1 and 2, but labels are 0 and 1; rerun below with those"
ONE_OUTPUT = "expects predict_proba to be one array, but it is a list with one per label"
BOOTSTRAP = "a bootstrap draws from weighted and repeated rows differently; rerun below without"
EXPECTED_FAILURES = {
    "check_estimators_dtypes": OTHER_CLASSES,
    "check_sample_weights_pandas_series": OTHER_CLASSES,
    "check_sample_weights_not_an_array": OTHER_CLASSES,
    "check_sample_weights_shape": OTHER_CLASSES,
    "check_sample_weights_not_overwritten": OTHER_CLASSES,
    "check_classifier_data_not_an_array": OTHER_CLASSES,
    "check_fit2d_1feature": OTHER_CLASSES,
    "check_sample_weight_equivalence_on_dense_data": BOOTSTRAP,
    "check_sample_weight_equivalence_on_sparse_data": BOOTSTRAP,
    "check_estimator_sparse_array": ONE_OUTPUT,
    "check_estimator_sparse_matrix": ONE_OUTPUT,
    "check_methods_sample_order_invariance": ONE_OUTPUT,
    "check_classifiers_train": "expects predict to give one dimension",
    "check_classifiers_classes": "fits classes that are strings",
    "check_classifier_multioutput": "expects predict to round the marginals, as only BR and CC do",
    "check_classifiers_regression_target": "expects other words in the error for a 1-D y",
    "check_classifier_not_supporting_multiclass": "expects other words in the error for a 1-D y",
}
TREES = {"estimator_params": {"n_estimators": 2}, "random_state": 0}
ESTIMATORS = [
    small(),
    baselines.BinaryRelevance(**TREES, n_jobs=1),
    baselines.CalibratedLabelRanking(**TREES, n_jobs=1),
    baselines.ClassifierChain(**TREES),
    baselines.ChainEnsemble(**TREES, n_jobs=1, n_chains=2),
]


@pytest.fixture(autouse=True)
def _two_classes_from_the_least(monkeypatch):
    """Older checks number their two classes from the first row's, which need not be 0."""

    def to_column(estimator, y):
        return np.reshape(np.minimum(y, y.min() + 1) if y.size else y, (-1, 1))

    if tuple(map(int, sklearn.__version__.split(".")[:2])) < (1, 9):
        monkeypatch.setattr("sklearn.utils.estimator_checks._enforce_estimator_tags_y", to_column)


def expected_failures(estimator):
    failures = dict(EXPECTED_FAILURES)
    if type(estimator) in (baselines.BinaryRelevance, baselines.ClassifierChain):
        del failures["check_classifier_multioutput"]
    return failures


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def rerun(model, reason):
    """Run the checks that are expected to fail for this reason, and return their names."""
    names = set()
    for estimator, check in estimator_checks_generator(model):
        if EXPECTED_FAILURES.get(check.func.__name__) == reason:
            check(estimator)
            names.add(check.func.__name__)
    return names


def listed(reason):
    return {name for name, why in EXPECTED_FAILURES.items() if why == reason}


@pytest.mark.parametrize("model", ESTIMATORS, ids=lambda model: type(model).__name__)
def test_expected_failures_pass_once_the_classes_are_labels(model, monkeypatch):
    fit = type(model).fit

    @functools.wraps(fit)  # scikit-learn looks for sample_weight in the signature
    def fit_one_and_two(self, X, y, *args, **kwargs):
        return fit(self, X, np.asarray(y) == 2, *args, **kwargs)

    monkeypatch.setattr(type(model), "fit", fit_one_and_two)
    expected = listed(OTHER_CLASSES)
    if not isinstance(model, OrderClassifier):
        expected = {name for name in expected if "sample_weight" not in name}
        assert len(expected) == 3
    assert rerun(model, OTHER_CLASSES) == expected


def test_expected_failures_pass_without_a_bootstrap():
    assert rerun(small(DummyClassifier()), BOOTSTRAP) == listed(BOOTSTRAP)
