"""`fastorder.audit`."""

import numpy as np
import pandas as pd
import pytest
from learning import generate, make_problem
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.metrics import average_precision_score
from sklearn.svm import LinearSVC

from fastorder import audit

X, Y, _ = make_problem()


@pytest.mark.parametrize(
    ("rates", "noise"), [((0.1, 0.1), "auto"), ((0, 0.3), (0, "auto"))], ids=str
)
@pytest.mark.parametrize(
    "learner", ["joint-forest", "forest", "linear", "precomputed", LinearSVC()], ids=str
)
def test_the_chances_are_near_those_of_bayes_rule(learner, rates, noise):
    X, chances, clean = generate(600, 0)
    is_wrong = np.random.default_rng(1).random(clean.shape) < np.array(rates)[clean]
    given = clean ^ is_wrong
    if_1 = chances * np.where(given, 1 - rates[1], rates[1])
    if_0 = (1 - chances) * np.where(given, rates[0], 1 - rates[0])
    best = np.where(given, if_0, if_1) / (if_0 + if_1)

    found = audit(
        chances if learner == "precomputed" else X,
        given,
        learner,
        noise,
        estimator_params={"n_estimators": 40} if "forest" in str(learner) else None,
        n_jobs=1,
        random_state=0,
    )
    ours, ideal = (average_precision_score(is_wrong.ravel(), p.ravel()) for p in (found, best))
    assert ours > 0.75 * ideal
    assert found.mean() == pytest.approx(is_wrong.mean(), abs=0.025)
    assert rates[0] or not found[given == 1].any()


def test_a_row_cannot_vouch_for_itself():
    """Features that say nothing leave a 1 as doubtful as Bayes' rule makes it from frequencies."""
    random = np.random.default_rng(0)
    X, Y = random.normal(size=(500, 20)), random.random((500, 6)) < 0.4
    found = audit(X, Y, noise=0.2, n_jobs=1, random_state=0)
    assert found[Y].mean() == pytest.approx(0.2 * (2 / 3) / 0.4, abs=0.05)


def test_what_cannot_be_judged_is_marked():
    labels = np.c_[Y, np.zeros(len(Y))]
    labels[3, 1] = np.nan
    found = audit(X, labels, "linear", 0.1, sample_weight=np.arange(len(X)) != 5)
    assert np.argwhere(np.isnan(found)).tolist() == [[3, 1], [5, 0], [5, 1], [5, 2], [5, 3]]
    assert np.nanmax(found[:, 3]) == 0 < np.nanmax(found) <= 1


def test_the_form_of_the_tables_does_not_matter():
    expected = audit(X, Y, random_state=0, n_jobs=1)
    for form in (pd.DataFrame, sparse.csr_array):
        assert_array_equal(audit(form(X), form(Y), random_state=0, n_jobs=2), expected)


@pytest.mark.parametrize("noise", [0, (0, 0), [0.0, 0]], ids=str)
def test_an_audit_without_noise_is_refused(noise):
    with pytest.raises(ValueError, match="no label is wrong"):
        audit(X, Y, noise=noise)


def test_a_contradicted_rate_is_blamed_on_the_caller():
    X, _, Y = generate(500, 0)
    with pytest.warns(UserWarning, match="the labels contradict") as caught:
        audit(X, Y, "linear", 0.3)
    assert caught[0].filename == __file__
