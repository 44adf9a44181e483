"""`predict_partial(recall=...)`."""

import numpy as np
import pytest
from learning import generate, make_problem, small
from numpy.testing import assert_array_equal
from scipy import sparse


def find_recall(truth, partial):
    """The mean share of a row's true labels that are not given as 0."""
    rows = truth.any(axis=1)
    return ((truth * (partial != 0)).sum(axis=1)[rows] / truth.sum(axis=1)[rows]).mean()


@pytest.mark.parametrize("recall", [0.5, 0.9, 0.99])
def test_the_threshold_is_that_of_conformal_risk_control(recall):
    _, scores, Y = generate(400, 0)
    rows = Y[:200].any(axis=1)
    cuts = np.sort(scores[:200][Y[:200] == 1])
    risks = [1 - find_recall(Y[:200], scores[:200] >= cut) for cut in cuts]
    allowed = cuts[(rows.sum() * np.array(risks) + 1) / (rows.sum() + 1) <= 1 - recall + 1e-12]
    model = small("precomputed").fit(scores[:200], Y[:200])
    is_likely = model.predict_marginals(scores[200:]) > 0.5
    expected = np.where(is_likely, 1, -1 * (scores[200:] >= allowed.max()))
    assert_array_equal(model.predict_partial(scores[200:], recall=recall), expected)


def test_the_guarantee_holds_for_poor_scores_and_few_rows():
    _, chances, Y = generate(2500, 0)
    scores = chances + np.random.default_rng(1).normal(size=Y.shape)
    models = (small("precomputed").fit(scores[r], Y[r]) for r in np.arange(1500).reshape(60, 25))
    found = [
        find_recall(Y[1500:], own.predict_partial(scores[1500:], recall=0.8)) for own in models
    ]
    assert 0.8 - 2 * np.std(found) / np.sqrt(60) <= np.mean(found) < 0.9


@pytest.mark.parametrize(
    ("rates", "noise"), [((0, 0), 0), ((0, 0.5), (0, "auto")), ((0.2, 0.2), "auto")], ids=str
)
@pytest.mark.parametrize("learner", ["joint-forest", "linear"])
def test_the_estimate_is_near_the_recall_of_the_clean_labels(learner, rates, noise):
    X, _, Y = generate(3000, 0)
    given = Y ^ (np.random.default_rng(1).random(Y.shape) < np.array(rates)[Y])
    trees = {"n_estimators": 30} if learner == "joint-forest" else None
    model = small(learner, estimator_params=trees, noise=noise).fit(X[:1000], given[:1000])
    partial = model.predict_partial(X[1000:], recall=0.9)
    assert 0.88 < find_recall(Y[1000:], partial) < 0.96
    assert (partial == 0).mean() > 0.5


def test_a_sample_of_many_rows_keeps_the_recall():
    random = np.random.default_rng(0)
    scores = random.normal(size=(4000, 700))
    Y = scores + random.normal(size=scores.shape) > 3
    model = small("precomputed", rule="f1").fit(scores[:3500], Y[:3500])
    partial = model.predict_partial(scores[3500:], recall=0.9)
    assert find_recall(Y[3500:], partial) == pytest.approx(0.9, abs=0.015)


def test_a_higher_recall_only_opens_zeros():
    X, Y, X_test = make_problem()
    model = small("linear").fit(X, Y)
    low, high, whole = (model.predict_partial(X_test, recall=r) for r in (0.5, 0.95, 1))
    assert_array_equal(low == 1, high == 1)
    assert set(zip(low[low != high], high[low != high], strict=True)) == {(0, -1)}
    assert whole.all()
    both = model.predict_partial(X_test, 0.1, recall=0.95, sparse_output=True).toarray()
    assert_array_equal(both < 0, (high < 0) | (model.predict_partial(X_test, 0.1) < 0))


@pytest.mark.parametrize("recall", [0, 90, -0.5, np.nan, True, "0.9"])
def test_a_wrong_recall_is_refused(recall):
    X, Y, _ = make_problem()
    with pytest.raises(ValueError, match="recall must be above 0 and at most 1"):
        small("linear").fit(X, Y).predict_partial(X, recall=recall)


def test_a_model_without_held_out_scores_names_the_way_to_them():
    X, Y, _ = make_problem()
    with pytest.raises(ValueError, match="fit it with calibrate=True"):
        small().fit(X, Y).predict_partial(X, recall=0.9)


def test_past_the_limit_of_pairs_cost_and_recall_work():
    X, Y = make_problem()[0], sparse.eye_array(60, 2049)
    model = small("joint-forest", noise=0, rule="f1").fit(X, Y)
    for option in ({"cost": 0.1}, {"recall": 0.9}):
        assert model.predict_partial(X, **option).shape == Y.shape
