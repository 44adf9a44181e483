"""Repeated rows and weights in the held-out scores."""

import numpy as np
import pytest
from learning import NAMED, generate, small
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.neighbors import KNeighborsClassifier

import fastorder

X, CHANCES, Y = generate(300, 0.2, n_labels=4)
COUNTS = np.random.default_rng(0).integers(1, 4, len(X))
ROWS = np.r_[np.arange(len(X)), np.repeat(np.arange(len(X)), COUNTS - 1)]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array], ids=["dense", "sparse"])
@pytest.mark.parametrize("learner", ["forest", "lightgbm", "joint-forest", "linear"])
def test_repeats_give_what_weights_give(learner, form):
    repeated = small(learner, noise="auto").fit(form(X[ROWS]), Y[ROWS])
    weighted = small(learner, noise="auto").fit(form(X), Y, COUNTS)
    assert repeated.noise_ == weighted.noise_ > 0.1
    assert_allclose(repeated.predict_marginals(X), weighted.predict_marginals(X))


def test_repeats_do_not_fool_a_classifier_without_weights():
    model = small(KNeighborsClassifier(15, weights="distance"), per="label", noise="auto")
    assert model.fit(X[ROWS], Y[ROWS]).noise_ == pytest.approx(0.2, abs=0.06)


@pytest.mark.parametrize("learner", ["joint-forest", "linear"])
def test_an_audit_of_repeats_is_that_of_weights(learner):
    options = {"estimator": learner, "random_state": 0, "n_jobs": 1}
    weighted = fastorder.audit(X, Y, sample_weight=COUNTS, **options)
    assert_allclose(fastorder.audit(X[ROWS], Y[ROWS], **options), weighted[ROWS])


def test_rows_that_are_equal_by_chance_stay_evidence():
    random = np.random.default_rng(0)
    X = random.integers(2, size=(4000, 5))
    Y = X[:, :3] ^ (random.random((4000, 3)) < 0.2)
    model = small("joint-forest", noise=0).fit(X, Y)
    assert abs(model.predict_marginals(X) - (0.2 + 0.6 * X[:, :3])).mean() < 0.04


@pytest.mark.parametrize("learner", ["linear", "precomputed", *NAMED])
def test_scaling_all_weights_changes_nothing(learner):
    rows = CHANCES if learner == "precomputed" else X
    small_scale, large_scale = (
        small(learner, noise="auto").fit(rows, Y, COUNTS * scale) for scale in (2.0**-20, 2.0**20)
    )
    assert small_scale.noise_ == large_scale.noise_
    assert_array_equal(small_scale.predict_marginals(rows), large_scale.predict_marginals(rows))


def test_the_folds_follow_the_seed():
    first, again, other = (
        small(KNeighborsClassifier(), per="label", random_state=seed).fit(X, Y).predict_marginals(X)
        for seed in (1, 1, 2)
    )
    assert_array_equal(first, again)
    assert not np.array_equal(first, other)
