"""Rows that belong together are held out together."""

import numpy as np
import pandas as pd
import pytest
from learning import small
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import KNeighborsClassifier

import fastorder
from fastorder import metrics
from fastorder._calibration.near_copies import find_near_copies

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(900, 12))
CLEAN = X @ RANDOM.normal(size=(12, 5)) + RANDOM.normal(size=(900, 5)) > 1
ROWS = np.tile(np.arange(400), 2)
LEARNERS = ["joint-forest", "forest", KNeighborsClassifier(40, weights="distance")]


def jitter(X, share):
    return X + share * X.std(axis=0) * np.random.default_rng(1).normal(size=X.shape)


def flip(Y, rate):
    return Y ^ (np.random.default_rng(2).random(Y.shape) < rate)


def make(learner, **params):
    trees = {"n_estimators": 40} if isinstance(learner, str) else None
    return small(learner, estimator_params=trees, per="label", **params)


def find_recall(model):
    rows = 400 + np.flatnonzero(CLEAN[400:].any(axis=1))
    return metrics.recall(CLEAN[rows], model.predict_partial(X[rows], recall=0.9) != 0)


@pytest.mark.parametrize("share", [1e-6, 0.05])
@pytest.mark.parametrize("learner", LEARNERS, ids=str)
def test_jittered_copies_hide_neither_misses_nor_noise(learner, share):
    copies = jitter(X[ROWS], share)
    assert find_recall(make(learner).fit(copies, CLEAN[ROWS])) > 0.87
    model = make(learner, noise="auto").fit(copies, flip(CLEAN, 0.2)[ROWS])
    assert model.noise_ == pytest.approx(0.2, abs=0.06)


def test_several_labellers_of_the_same_rows_are_held_out_together():
    rows = np.tile(np.arange(400), 3)
    assert find_recall(make("joint-forest").fit(X[rows], flip(CLEAN[rows], 0.01))) > 0.87


@pytest.mark.parametrize("learner", [*LEARNERS[:2], KNeighborsClassifier(15, weights="distance")])
def test_groups_keep_together_what_is_not_near(learner):
    copies, names = jitter(X[ROWS], 0.25), pd.Series(ROWS).map("patient {}".format)
    plain = find_recall(make(learner).fit(copies, CLEAN[ROWS]))
    assert plain < 0.88 < find_recall(make(learner).fit(copies, CLEAN[ROWS], groups=names))


def test_audit_takes_groups_and_leaves_out_rows_without_weight():
    copies, given = jitter(X[ROWS], 0.25), flip(CLEAN, 0.1)[ROWS]
    weights = np.arange(len(ROWS)) > 0
    plain, grouped = (
        fastorder.audit(
            copies, given, noise="auto", groups=groups, sample_weight=weights, random_state=0
        )
        for groups in (None, ROWS)
    )
    is_wrong = (given != CLEAN[ROWS])[1:]
    assert np.isnan(grouped[0]).all()
    assert grouped[1:][is_wrong].mean() > 2 * plain[1:][is_wrong].mean()


@pytest.mark.parametrize(
    ("groups", "message"),
    [([1] * 40, "one group"), ([1, 2], "each of 40 rows"), ([1, 2, None, 3] * 10, r"groups\[2\]")],
)
def test_wrong_groups_are_named(groups, message):
    with pytest.raises(ValueError, match=message):
        small("joint-forest", calibrate=True).fit(X[:40], CLEAN[:40], groups=groups)


def test_a_group_for_each_row_changes_nothing():
    plain, grouped = (
        small("joint-forest", calibrate=True).fit(X, CLEAN, groups=groups).predict_marginals(X)
        for groups in (None, np.arange(len(X)))
    )
    assert_array_equal(plain, grouped)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix], ids=["dense", "sparse"])
@pytest.mark.parametrize("n_copies", [2, 8])
def test_families_are_found_on_any_scale(form, n_copies):
    random = np.random.default_rng(0)
    originals = random.random((300, 60)) * (random.random((300, 60)) < 0.3)
    rows = random.permutation(np.arange(300).repeat(n_copies))
    copies = originals[rows] * random.normal(1, 0.02, (len(rows), 60)) * np.logspace(-9, 9, 60)
    copies[:, 0] = np.nan
    assert adjusted_rand_score(rows, find_near_copies(form(copies))) > 0.98


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "draw",
    [
        lambda random: random.normal(size=(2000, 1)),
        lambda random: random.normal(size=(2000, 2)),
        lambda random: random.normal(size=(2000, 4)),
        lambda random: random.normal(size=(2000, 1)) * random.normal(size=30),
        lambda random: random.integers(2, size=(2000, 8)),
        lambda random: sparse.csr_matrix(np.eye(200)[random.integers(200, size=2000)]),
        lambda random: random.normal(size=(10, 30))[random.integers(10, size=2000)],
        lambda random: np.zeros((2000, 3)),
    ],
)
def test_rows_that_are_near_by_nature_stay_apart(draw, seed):
    assert find_near_copies(draw(np.random.default_rng(seed)) * 1.0) is None
