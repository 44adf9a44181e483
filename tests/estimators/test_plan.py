"""Which arguments calibrate, and what the fitted model says of it."""

import numpy as np
import pytest
from learning import make_problem, small
from numpy.testing import assert_array_equal
from sklearn.linear_model import LogisticRegression

import fastorder
from fastorder import OrderClassifier
from fastorder.baselines import BinaryRelevance

X, Y, X_TEST = make_problem()
WITH_UNKNOWN = np.where(np.arange(Y.size).reshape(Y.shape) == 4, np.nan, Y)
NEEDS = [
    ("forest", {"noise": 0}, Y, "pair", "noise=0"),
    ("joint-forest", {"rule": "macro-f1"}, Y, "pair", "macro-f1"),
    ("forest", {"hierarchy": {1: [0]}}, Y, "pair", "a hierarchy"),
    ("forest", {"per": "label"}, Y, "label", 'per="label"'),
    ("linear", {}, Y, "label", "only scores labels"),
    ("forest", {}, WITH_UNKNOWN, "label", "an unknown cell"),
]


@pytest.mark.parametrize(("learner", "params", "labels", "per", "reason"), NEEDS)
def test_what_needs_a_calibration_shows_it(learner, params, labels, per, reason, tmp_path):
    small(learner, **params).fit(X, labels).save(tmp_path / "model")
    model = fastorder.load(tmp_path / "model")
    assert (model.calibrated_, model.per_) == (True, per)
    with pytest.raises(ValueError, match=f"calibrate=False .*cannot be honoured.*{reason}"):
        small(learner, calibrate=False, **params).fit(X, labels)


@pytest.mark.parametrize("learner", ["forest", "joint-forest", LogisticRegression()], ids=str)
def test_calibrate_gives_what_the_arguments_that_imply_it_give(learner):
    for calibrate, implied in ((True, {"noise": 0}), (False, {})):
        model = small(learner, calibrate=calibrate).fit(X, Y)
        assert (model.calibrated_, model.per_, model.noise_) == (calibrate, "pair", None)
        expected = small(learner, **implied).fit(X, Y).predict_pair_proba(X_TEST)
        assert_array_equal(model.predict_pair_proba(X_TEST), expected)
        with pytest.raises(ValueError, match="changing calibrate needs a refit"):
            model.set_params(calibrate=not calibrate).predict(X_TEST)


@pytest.mark.parametrize("params", [{"calibrate": "yes"}, {"calibrate": 1}, {"allow_empty": None}])
def test_a_wrong_value_is_refused(params):
    with pytest.raises(ValueError, match=f"{next(iter(params))} must be"):
        small(**params).fit(X, Y)


@pytest.mark.parametrize("kind", [OrderClassifier, BinaryRelevance])
def test_a_nested_argument_of_the_constructor_reaches_the_learner(kind):
    assert kind(estimator__n_estimators=5).estimator_params == {"n_estimators": 5}
    model = kind("forest", estimator_params={"max_depth": 2}, estimator__n_estimators=5)
    assert model.estimator_params == {"max_depth": 2, "n_estimators": 5}
    given = LogisticRegression()
    assert (kind(given, estimator__C=3).estimator.C, given.C) == (3, 1)
    with pytest.raises(ValueError, match="n_tress"):
        kind(estimator__n_tress=5).fit(X, Y)
