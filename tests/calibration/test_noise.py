"""`OrderClassifier(noise=...)`: calibration, and the correction for flipped labels."""

import numpy as np
import pytest
from learning import NAMED, ORDERS, assert_kept, assert_sound, generate, make_problem, small
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression

import fastorder
from fastorder import OrderClassifier

X, Y, X_TEST = make_problem(n_labels=4)
LEARNERS = [*NAMED, LogisticRegression()]


@pytest.mark.parametrize("rate", [0, 0.1, 0.3])
@pytest.mark.parametrize("learner", ["joint-forest", LogisticRegression()], ids=str)
def test_the_rate_and_the_clean_probabilities_are_found(learner, rate):
    X, chances, Y = generate(2000, rate)
    plain, corrected = (
        OrderClassifier(learner, noise=noise, n_jobs=1, random_state=0).fit(X[:1500], Y[:1500])
        for noise in (None, "auto")
    )
    assert plain.noise_ is None
    assert corrected.noise_ == pytest.approx(rate, abs=0.03)
    before, after = (
        np.abs(model.predict_marginals(X[1500:]) - chances[1500:]).mean()
        for model in (plain, corrected)
    )
    assert after < (0.8 * before if rate else before + 0.01)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("learner", LEARNERS, ids=str)
def test_pairs_and_orders_follow_the_corrected_marginals(learner, order):
    model = small(learner, order=order, noise=0.2).fit(sparse.csr_array(X), Y)
    assert model.noise_ == 0.2
    assert_sound(model, X_TEST)
    orders = fastorder.solve(model.predict_pair_proba(X_TEST), order=order)
    assert_allclose(model.predict_orders(X_TEST).objective, orders.objective)


@pytest.mark.parametrize("noise", ["auto", 0, 0.499])
@pytest.mark.parametrize("learner", ["forest", "joint-forest", LogisticRegression()], ids=str)
@pytest.mark.parametrize(("n", "n_labels"), [(1, 2), (2, 3), (4, 1), (7, 3)])
def test_tiny_data_gives_a_sound_model(n, n_labels, learner, noise):
    model = small(learner, noise=noise).fit(X[:n], Y[:n, :n_labels])
    assert 0 <= model.noise_ < 0.5
    assert_sound(model, X_TEST)


@pytest.mark.parametrize("learner", ["forest", "joint-forest"])
def test_constant_labels_stay_constant(learner):
    model = small(learner, noise="auto", rule="f1").fit(X, np.c_[Y, [[0, 1]] * len(Y)])
    for table in (model.predict_marginals(X_TEST), model.predict(X_TEST)):
        assert_array_equal(table[:, -2:], [[0, 1]] * len(X_TEST))
    assert_sound(model, X_TEST)


@pytest.mark.parametrize(
    "noise",
    [0.5, -0.1, 30, np.nan, True, False, "0.1", "Auto", [0.1], np.zeros(3), (0, 1), (0, None)],
    ids=str,
)
def test_a_wrong_noise_is_refused(noise):
    with pytest.raises(ValueError, match='noise must be None, "auto", or'):
        small(noise=noise).fit(X, Y)


@pytest.mark.parametrize(("fitted", "changed"), [(None, 0), (0.1, "auto"), ("auto", None)])
def test_changing_noise_needs_a_refit(fitted, changed):
    model = small(noise=fitted)
    with pytest.raises(NotFittedError):
        _ = model.noise_
    with pytest.raises(ValueError, match="changing noise needs a refit"):
        model.fit(X, Y).set_params(noise=changed).predict(X_TEST)


@pytest.mark.parametrize("n_labels", [1, 4])
@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("name", NAMED)
def test_a_saved_model_keeps_its_correction(name, order, n_labels, tmp_path):
    model = small(name, order=order, noise="auto", rule="f1").fit(X, Y[:, :n_labels])
    assert_kept(model, X_TEST, path := tmp_path / "model")
    assert path.read_bytes()[12] == 4


def test_a_parameter_that_lightgbm_refuses_is_a_value_error():
    with pytest.raises(ValueError, match=r"LightGBM refused to fit: .*num_leaves"):
        small("lightgbm", estimator_params={"num_leaves": 1}).fit(X, Y)


def test_too_many_labels_are_refused_before_fitting():
    with pytest.raises(ValueError, match="past the limit for noise"):
        small("joint-forest", noise="auto").fit(X, sparse.eye_array(len(X), 2**14 + 1))


@pytest.mark.parametrize("learner", ["joint-forest", LogisticRegression()], ids=str)
def test_the_rate_is_that_of_the_rows_that_weigh(learner):
    X, _, clean = generate(2000, 0)
    Y = np.r_[clean[:1000], generate(2000, 0.3)[2][1000:]]
    model = OrderClassifier(learner, noise="auto", n_jobs=1, random_state=0)
    for weights, rows in (([1, 1e-4], slice(1000)), ([1e-3, 10], slice(1000, None))):
        alone = model.fit(X[rows], Y[rows]).noise_
        assert model.fit(X, Y, np.repeat(weights, 1000)).noise_ == pytest.approx(alone, abs=0.04)
    assert model.noise_ > 0.2


@pytest.mark.parametrize("learner", ["forest", "joint-forest"])
def test_one_row_may_outweigh_all_others(learner):
    weights = np.r_[1e200, np.full(len(X) - 1, 1e-200)]
    assert_sound(small(learner, noise="auto").fit(X, Y, weights), X_TEST)


def test_the_rate_of_hundreds_of_rare_labels():
    random = np.random.default_rng(0)
    clean = random.random((1000, 300)) < random.exponential(0.01, 300)
    Y = clean ^ (random.random(clean.shape) < 0.2)
    model = small("joint-forest", noise="auto").fit(random.random((1000, 3)), Y)
    assert model.noise_ == pytest.approx(0.2, abs=0.01)


def test_frequent_classes_are_not_taken_for_noise():
    random = np.random.default_rng(0)
    Y = np.eye(10, dtype=int)[np.arange(1000) % 10]
    X = Y + random.normal(scale=0.7, size=Y.shape)
    assert OrderClassifier("joint-forest", noise="auto", random_state=0).fit(X, Y).noise_ < 0.01


@pytest.mark.parametrize("noise", [None, 0])
@pytest.mark.parametrize("learner", ["forest", "joint-forest"])
def test_the_f1_rule_needs_no_refit_and_leaves_empty_rows_empty(learner, noise):
    random = np.random.default_rng(0)
    X = random.integers(2, size=(600, 1))
    Y = X * np.eye(5, dtype=int)[random.integers(5, size=600)]
    model = small(learner, noise=noise, estimator_params={"n_estimators": 30}).fit(X, Y)
    # With one of five equally likely labels, each further guess raises the expected F1.
    without, with_one = model.set_params(rule="f1").predict([[0], [1]]).sum(axis=1)
    assert without == 0
    assert with_one >= 3


def make_hidden_rows(top_frequency):
    """Useless features, and rare labels whose noise hides whether any row is empty."""
    random = np.random.default_rng(0)
    clean = random.random((300, 30)) < 0.02
    clean[:, 0] = random.random(300) < top_frequency
    return random.random((300, 3)), clean ^ (random.random(clean.shape) < 0.3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("top_frequency", "with_labels"), [(0, 0), (0.55, 1)])
def test_heavy_noise_leaves_rows_empty_unless_a_label_is_likely(top_frequency, with_labels):
    X, Y = make_hidden_rows(top_frequency)
    model = OrderClassifier("joint-forest", noise=0.3, rule="f1", n_jobs=1, random_state=0)
    predicted = model.fit(X, Y).predict(np.random.default_rng(1).random((100, 3)))
    assert predicted.any(axis=1).mean() == pytest.approx(with_labels, abs=0.2)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("noise", [0, "auto", (0, "auto")], ids=str)
def test_without_empty_rows_the_marginals_sum_to_at_least_1(noise):
    X, _, Y = generate(400, 0)
    assert not Y.any(axis=1).all()
    model = small("linear", noise=noise, allow_empty=False).fit(X, Y)
    marginals = model.predict_marginals(X)
    assert marginals.sum(axis=1).min() >= 1 - 1e-9
    has_tags = Y.any(axis=1)
    assert ((marginals > 0.5) == Y)[has_tags].mean() > 0.87


def test_without_empty_rows_the_missing_rate_is_their_share():
    random = np.random.default_rng(0)
    Y = np.eye(5, dtype=int)[random.integers(5, size=1000)] * (random.random((1000, 1)) > 0.4)
    model = small("linear", noise=(0, "auto"), allow_empty=False).fit(random.random((1000, 2)), Y)
    assert model.noise_[1] == pytest.approx(1 - Y.sum(axis=1).mean(), abs=0.02)


def test_a_label_of_every_row_leaves_the_others_free():
    labels = np.c_[Y, np.ones(len(Y), int)]
    free, bound = (small("linear", allow_empty=allow).fit(X, labels) for allow in (True, False))
    assert_array_equal(free.predict_marginals(X_TEST), bound.predict_marginals(X_TEST))


def test_a_rate_that_is_too_high_does_little_harm():
    X, chances, Y = generate(1000, 0)
    model = OrderClassifier("joint-forest", noise=0.45, n_jobs=1, random_state=0)
    with pytest.warns(UserWarning, match="the labels contradict"):
        predicted = model.fit(X[:700], Y[:700]).predict(X[700:])
    assert (predicted == (chances[700:] > 0.5)).mean() > 0.9
