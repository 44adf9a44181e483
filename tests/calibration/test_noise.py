"""`OrderClassifier(noise=...)`: calibration, and the correction for flipped labels."""

import pickle
import re
from itertools import product

import numpy as np
import pytest
from learning import NAMED, ORDERS, make_problem, small
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression

import fastorder
from fastorder import OrderClassifier
from fastorder._calibration import fit_held_out
from fastorder._calibration.chances import Calibration
from fastorder._calibration.likelihood import Posterior
from fastorder._calibration.noise import Rates
from fastorder._cli._digits import load_segments
from fastorder._cli.demo import show_noise
from fastorder._estimators.inputs import check_labels
from fastorder._learners import make_learner
from fastorder._saving import container

X, Y, X_TEST = make_problem(n_labels=4)
LEARNERS = [*NAMED, LogisticRegression()]


def generate(n, rate, n_labels=8, seed=0):
    """Features, the clean labels' probabilities, and labels of which `rate` are flipped."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, 4))
    chances = expit(X @ random.normal(size=(4, n_labels)) * 2 - np.linspace(0, 6, n_labels))
    clean = random.random(chances.shape) < chances
    return X, chances, (clean ^ (random.random(clean.shape) < rate)).astype(int)


def assert_sound(model, X):
    marginals, pairs = model.predict_marginals(X), model.predict_pair_proba(X)
    assert ((marginals >= 0) & (marginals <= 1)).all()
    assert (pairs >= 0).all()
    assert_allclose(pairs.sum(axis=2), 1)
    first, second = np.triu_indices(marginals.shape[1], 1)
    difference = marginals[:, first] - marginals[:, second]
    assert_allclose(pairs[:, :, 0] - pairs[:, :, 1], difference, atol=1e-12)
    if model.order == "preorder":
        assert_allclose(pairs[:, :, 0] + pairs[:, :, 3], marginals[:, first], atol=1e-12)
    for rule in ("consistent", "f1"):
        assert np.isin(model.set_params(rule=rule).predict(X), (0, 1)).all()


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
    model.save(path := tmp_path / "model")
    assert path.read_bytes()[12] == (3 if name == "lightgbm" else 2)  # its scores have a link
    for twin in (fastorder.load(path), pickle.loads(pickle.dumps(model))):
        assert (twin.get_params(), twin.noise_) == (model.get_params(), model.noise_)
        for method in ("predict", "predict_partial", "predict_pair_proba", "predict_marginals"):
            assert_array_equal(getattr(twin, method)(X_TEST), getattr(model, method)(X_TEST))


@pytest.mark.parametrize("name", ["forest", "joint-forest"])
def test_an_inconsistent_file_is_refused(name, tmp_path):
    small(name, noise=0.2).fit(X, Y).save(path := tmp_path / "model")
    header, arrays = container.read(path)

    def assert_refused(header, arrays):
        container.write(path, header, arrays)
        with pytest.raises(ValueError, match="cannot load"):
            fastorder.load(path)

    for key, array in arrays.items():
        assert_refused(header, {other: arrays[other] for other in arrays if other != key})
        if key.startswith("correction/"):
            for wrong in (array[1:], array[None], array * np.nan, array + 1e9, array.astype(int)):
                assert_refused(header, arrays | {key: wrong})
    for key in header["models"]:
        assert_refused(header | {"models": header["models"] | {key: "other"}}, arrays)
    for noise in (None, 0.1, "other", [0.2]):
        assert_refused(header | {"params": header["params"] | {"noise": noise}}, arrays)
    for constants in ([0, -1, -1, -1], [-1] * 5, [[-1]] * 4):
        assert_refused(header, arrays | {"constants": np.array(constants, np.int8)})


def test_a_parameter_that_lightgbm_refuses_is_a_value_error():
    with pytest.raises(ValueError, match=r"LightGBM refused to fit: .*num_leaves"):
        small("lightgbm", estimator_params={"num_leaves": 1}).fit(X, Y)


def test_too_many_labels_are_refused_before_fitting():
    def fit(n_labels, **params):
        small("joint-forest", noise="auto", **params).fit(X, sparse.eye_array(len(X), n_labels))

    with pytest.raises(ValueError, match='with noise or calibration, only rule="f1"'):
        fit(2049)
    with pytest.raises(ValueError, match="past the limit for noise"):
        fit(2**14 + 1, rule="f1")


@pytest.mark.parametrize("learner", ["joint-forest", LogisticRegression()], ids=str)
def test_the_rate_is_that_of_the_rows_that_weigh(learner):
    X, _, clean = generate(1200, 0)
    Y = np.r_[clean[:600], generate(1200, 0.3)[2][600:]]
    model = OrderClassifier(learner, noise="auto", n_jobs=1, random_state=0)
    for weights, rate in (([1, 1e-4], 0), ([1e-3, 10], 0.3)):
        assert model.fit(X, Y, np.repeat(weights, 600)).noise_ == pytest.approx(rate, abs=0.04)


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


def test_extra_trees_are_scored_out_of_bag_as_scikit_learn_does():
    forest = ExtraTreesClassifier(30, bootstrap=True, random_state=0)
    _, marginals = fit_held_out(make_learner(forest), X.astype(np.float32), check_labels(Y), None)
    for label, column in enumerate(marginals.T):
        forest.set_params(oob_score=True).fit(X, Y[:, label])
        assert_allclose(column, forest.oob_decision_function_[:, 1])


@pytest.mark.parametrize("rates", [(0.2, 0.2), (0.05, 0.6)])
def test_bayes_rule_against_enumeration(rates):
    random = np.random.default_rng(0)
    vectors = np.array(list(product([0, 1], repeat=4)))
    marginals, observed = random.random((1, 30, 4)), random.integers(3, size=(30, 4))
    calibration = Calibration(
        Rates(*rates), np.ones((1, 4)), random.normal(size=4), np.array([-1.0, 1])
    )
    odds = (marginals[0] + 0.02) / (1.02 - marginals[0]) * np.exp(calibration.intercepts)
    empty = expit(1 - marginals[0].sum(axis=1))
    prior = (odds[:, None] ** vectors[1:]).prod(axis=2)
    prior = np.c_[empty, prior * ((1 - empty) / prior.sum(axis=1))[:, None]]
    # By the true value, the chance of a given 0, of a given 1, and a constant for an unknown cell.
    given = np.array([[1 - rates[0], rates[0], 1], [rates[1], 1 - rates[1], 1]])
    posterior = prior * given[vectors, observed[:, None]].prod(axis=2)
    posterior /= posterior.sum(axis=1, keepdims=True)
    assert_allclose(calibration.predict(marginals).marginals, prior @ vectors)
    assert_allclose(calibration.infer(marginals, observed).marginals, posterior @ vectors)


def test_the_likelihood_has_the_gradient_that_the_search_is_given():
    random = np.random.default_rng(0)
    observed = np.where(random.random(Y.shape) < 0.2, 2, Y).astype(np.uint8)
    problem = Posterior(random.random((2, *Y.shape), "f"), observed, random.random(len(Y)), random)
    point = np.r_[problem.means + random.normal(scale=0.2, size=len(problem.means)), 0.15, 0.3]

    def evaluate(point):
        return problem.evaluate(point[:-2], Rates(*point[-2:]))

    steps = 1e-3 * np.eye(len(point))
    differences = [(evaluate(point + step)[0] - evaluate(point - step)[0]) / 2e-3 for step in steps]
    assert_allclose(np.r_[evaluate(point)[1:]], differences, rtol=1e-3, atol=5e-3)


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


def test_a_rate_that_is_too_high_does_little_harm():
    X, chances, Y = generate(1000, 0)
    model = OrderClassifier("joint-forest", noise=0.45, n_jobs=1, random_state=0)
    predicted = model.fit(X[:700], Y[:700]).predict(X[700:])
    assert (predicted == (chances[700:] > 0.5)).mean() > 0.9


def test_the_demo_shows_what_the_correction_gains(capsys):
    X, Y = load_segments()
    show_noise(X[:500], X[500:800], Y[:500], Y[500:800])
    default, corrected, abstaining = re.findall(r"(\d\.\d{3}) +\d\.\d{3}", capsys.readouterr().out)
    assert float(default) < float(corrected) < float(abstaining)
