"""Missing tags, spurious tags and unknown cells."""

import numpy as np
import pandas as pd
import pytest
from learning import NAMED, assert_kept, assert_sound, generate, make_problem, small
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.naive_bayes import GaussianNB

from fastorder import OrderClassifier

X, Y, X_TEST = make_problem(n_labels=5)
IS_HIDDEN = np.random.default_rng(0).random(Y.shape) < 0.3
WITH_NAN = np.where(IS_HIDDEN, np.nan, Y)
LEARNERS = ["joint-forest", "linear", "precomputed"]


def make_noisy(learner, rates, n=1500):
    """Features, the clean labels' probabilities, and labels with these rates of noise."""
    X, chances, clean = generate(n, 0)
    flipped = np.random.default_rng(1).random(clean.shape) < np.array(rates)[clean]
    return chances if learner == "precomputed" else X, chances, clean ^ flipped


def fit(learner, X, Y, **params):
    trees = {"n_estimators": 30} if learner in NAMED else None
    return small(learner, estimator_params=trees, **params).fit(X, Y)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("rates", "noise"),
    [
        ((0, 0.5), (0, 0.5)),
        ((0, 0.5), (0, "auto")),
        ((0.2, 0), ("auto", 0)),
        ((0.1, 0.3), ["auto", "auto"]),
    ],
    ids=str,
)
@pytest.mark.parametrize("learner", LEARNERS)
def test_each_rate_and_the_clean_probabilities_are_found(learner, rates, noise):
    X, chances, Y = make_noisy(learner, rates)
    plain, corrected = (fit(learner, X[:1200], Y[:1200], noise=own) for own in (0, noise))
    assert isinstance(corrected.noise_, tuple)
    assert corrected.noise_ == pytest.approx(rates, abs=0.1)
    before, after = (
        abs(model.predict_marginals(X[1200:]) - chances[1200:]).mean()
        for model in (plain, corrected)
    )
    assert after < 0.7 * before


@pytest.mark.parametrize("has_empty_rows", [False, True])
def test_rows_that_lost_their_tags_are_told_from_empty_rows(has_empty_rows):
    random = np.random.default_rng(0)
    classes = random.integers(4 + 4 * has_empty_rows, size=1200)
    truth = np.eye(8, 4, dtype=int)[classes]
    X = truth + random.normal(0, 0.2, truth.shape)
    given = truth * (random.random(truth.shape) < 0.4)
    model = fit("joint-forest", X[:900], given[:900], noise=(0, "auto"), rule="f1")
    assert (model.predict(X[900:]) == truth[900:]).all(axis=1).mean() > 0.85


@pytest.mark.parametrize("noise", [(0.5, 0.5), (0.3, 0.8)])
def test_rates_that_cannot_be_identified_are_refused(noise):
    with pytest.raises(ValueError, match="cannot be identified"):
        small(noise=noise).fit(X, Y)


@pytest.mark.parametrize(
    ("noise", "advice"), [(0.3, r"use noise=\(0, 0.3\)"), ((0, 0.8), 'Use "auto"')], ids=str
)
@pytest.mark.parametrize("learner", LEARNERS)
def test_a_rate_that_the_labels_contradict_gets_a_warning(learner, noise, advice):
    X, _, Y = make_noisy(learner, (0, 0.3), 500)
    with pytest.warns(UserWarning, match=f"the labels contradict.*{advice}") as caught:
        fit(learner, X, Y, noise=noise)
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize(
    "labels",
    [
        np.ma.array(Y, mask=IS_HIDDEN),
        np.ma.array(np.where(IS_HIDDEN, 7, Y), mask=IS_HIDDEN),
        pd.DataFrame(WITH_NAN).astype("Int64"),
        pd.DataFrame(WITH_NAN).astype("boolean"),
        pd.DataFrame(WITH_NAN).astype("int8[pyarrow]"),
        np.where(IS_HIDDEN, None, Y).tolist(),
        np.where(IS_HIDDEN, np.array(pd.NA), Y),
        sparse.csr_array(WITH_NAN),
    ],
    ids=["masked", "masked 7", "Int64", "boolean", "arrow", "None", "NA", "sparse"],
)
def test_every_mark_of_an_unknown_cell_means_the_same(labels):
    found, expected = (small("linear").fit(X, own) for own in (labels, WITH_NAN))
    assert_array_equal(found.predict_marginals(X_TEST), expected.predict_marginals(X_TEST))
    assert found.score(X, labels) == expected.score(X, WITH_NAN)


@pytest.mark.parametrize("learner", [*LEARNERS, "forest", GaussianNB()], ids=str)
def test_an_unknown_cell_is_neither_0_nor_1(learner):
    X, chances, Y = make_noisy(learner, (0, 0), 900)
    is_hidden = np.random.default_rng(1).random(Y.shape) < 0.5
    model = fit(learner, X[:600], np.where(is_hidden, np.nan, Y)[:600])
    errors = model.predict_marginals(X[600:]) - chances[600:]
    assert abs(errors.mean()) < 0.02
    assert abs(errors).mean() < 0.09


@pytest.mark.parametrize("learner", ["linear", *NAMED])
def test_a_label_or_a_row_may_be_wholly_unknown(learner, tmp_path):
    labels = WITH_NAN.copy()
    labels[:3], labels[:, 0], labels[3:40, 1] = np.nan, np.nan, 1
    labels[40:, 1] = np.nan
    model = small(learner, noise=(0, "auto")).fit(X, labels)
    assert_kept(model, X_TEST, tmp_path / "model")
    assert_sound(model, X_TEST)
    assert_array_equal(model.predict(X_TEST)[:, :2], [[0, 1]] * len(X_TEST))


def test_labels_that_are_all_unknown_are_refused():
    with pytest.raises(ValueError, match="every cell of Y is unknown"):
        small().fit(X, np.full(Y.shape, np.nan))


def test_the_score_reads_known_cells_only():
    model = OrderClassifier("linear").fit(X, Y)
    is_right = ((model.predict(X) == Y) | IS_HIDDEN).all(axis=1)
    assert_allclose(model.score(X, WITH_NAN), is_right[~IS_HIDDEN.all(axis=1)].mean())
