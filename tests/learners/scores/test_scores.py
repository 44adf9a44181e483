"""Orders and decisions from another model's scores: "precomputed", `per="label"`, frozen models."""

import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest
from learning import NAMED, ORDERS, assert_kept, assert_sound, generate, make_problem, small
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit, logit
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import fastorder

# Five features, so that X can also stand for the scores of the five labels.
X, Y, X_TEST = make_problem(n_labels=5)
SCORERS = ["precomputed", "linear", *NAMED]
TABLE_CLASSIFIERS = [
    MLPClassifier((8,), solver="lbfgs", alpha=1, tol=0.05, random_state=0),
    KNeighborsClassifier(),
    RidgeClassifier(),
    OneVsRestClassifier(LinearSVC()),
    MultiOutputClassifier(GaussianNB()),
    ClassifierChain(GaussianNB()),
    RandomForestClassifier(10, min_samples_leaf=5),
    make_pipeline(StandardScaler(), MultiOutputClassifier(GaussianNB())),
]


def name(estimator):
    return type(estimator).__name__


@pytest.mark.parametrize(
    "distort",
    [lambda s: expit(3 * s + 2), lambda s: s, lambda s: s / 100 - 7, lambda s: s * 1e200, np.sinh],
    ids=["overconfident", "logits", "margins", "huge", "long tails"],
)
def test_scores_on_any_scale_give_the_true_probabilities(distort):
    _, chances, Y = generate(3000, 0)
    scores = distort(logit(chances) / 2)
    model = small("precomputed").fit(scores[:2000], Y[:2000])
    assert abs(model.predict_marginals(scores[2000:]) - chances[2000:]).mean() < 0.02


def test_odds_ratios_give_the_true_pair_probabilities():
    """Labels 0 and 1 go together, 2 and 3 exclude each other, and all else is independent."""
    random = np.random.default_rng(0)
    vectors = np.array(list(product([0, 1], repeat=6)))
    pull = 3 * vectors[:, 0] * vectors[:, 1] - 4 * vectors[:, 2] * vectors[:, 3]
    joint = np.exp(random.normal([-1.5, -1.5, 0, 0, 1, 1], size=(4000, 6)) @ vectors.T + pull)
    joint /= joint.sum(axis=1, keepdims=True)
    Y = vectors[(joint.cumsum(axis=1) < random.random((4000, 1))).sum(axis=1)]
    marginals, (first, second) = joint @ vectors, np.triu_indices(6, 1)
    both = joint @ (vectors[:, first] * vectors[:, second])
    found = small("precomputed").fit(marginals, Y).predict_pair_proba(marginals)[:, :, 3]
    assert abs(found - both).mean(axis=0).max() < 0.025
    assert abs(marginals[:, first] * marginals[:, second] - both).mean(axis=0).max() > 0.08


@pytest.mark.parametrize(("order", "noise"), [("preorder", None), ("partial", (0, "auto"))])
@pytest.mark.parametrize("learner", SCORERS)
def test_every_decision_works_and_is_saved(learner, order, noise, tmp_path):
    model = small(learner, per="label", order=order, noise=noise, rule="macro-f1")
    model.fit(sparse.csr_array(X), Y, np.arange(len(X)) % 3)
    assert_kept(model, X_TEST, path := tmp_path / "model")
    assert path.read_bytes()[12] == 4
    assert_sound(model, X_TEST)
    for target, height in product(["hamming", "subset"], [None, 2]):
        found = model.set_params(target=target, height=height).predict_orders(X_TEST)
        best = fastorder.solve(
            model.predict_pair_proba(X_TEST), order=order, target=target, height=height
        )
        assert_allclose(found.objective, best.objective)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("learner", ["precomputed", "linear", "forest", LinearSVC()], ids=str)
@pytest.mark.parametrize(("n", "n_labels"), [(1, 2), (2, 3), (5, 1), (20, 5)])
def test_few_rows_give_a_sound_model(n, n_labels, learner, order):
    model = small(learner, per="label", order=order).fit(X[:n, :n_labels], Y[:n, :n_labels])
    assert_sound(model, X_TEST[:, :n_labels])


@pytest.mark.parametrize("n_varied", [0, 1, 3])
@pytest.mark.parametrize("learner", ["linear", "lightgbm", LinearSVC(), RidgeClassifier()], ids=str)
def test_constant_labels_stay_constant(learner, n_varied):
    """Given scores may know more of such a label, which `test_fixed_scores.py` covers."""
    labels = np.c_[Y[:, :n_varied], [[0, 1, 0, 0, 0][: 5 - n_varied]] * len(Y)]
    model = small(learner, per="label").fit(X, labels)
    assert_sound(model, X_TEST)
    for rule in ("consistent", "f1", "macro-f1"):
        predicted = model.set_params(rule=rule).predict(X_TEST)
        assert_array_equal(predicted[:, n_varied:], labels[:20, n_varied:])
    kept = model.predict_partial(X_TEST, recall=0.9)
    assert_array_equal(kept[:, n_varied:] == 1, labels[:20, n_varied:])


def test_scores_that_say_nothing_give_the_frequencies():
    _, _, Y = generate(1000, 0, n_labels=3)
    marginals = small("precomputed").fit(np.zeros(Y.shape), Y).predict_marginals([[0, 0, 0]])
    assert_allclose(marginals[0], Y.mean(axis=0), atol=0.03)


def test_scores_of_the_wrong_width_are_refused():
    with pytest.raises(ValueError, match="one score for each of the 5 labels, but it has 4"):
        small("precomputed").fit(X[:, :4], Y)
    with pytest.raises(ValueError, match="X has 4 features"):
        small("precomputed").fit(X, Y).predict(X[:, :4])
    with pytest.raises(ValueError, match="RidgeClassifier gives 3 scores for a row, but Y has 5"):
        small(FrozenEstimator(RidgeClassifier().fit(X, Y[:, :3]))).fit(X, Y)


@pytest.mark.parametrize(
    ("learner", "value", "message"),
    [
        ("precomputed", np.nan, "(?i)nan"),
        ("precomputed", -np.inf, "infinity"),
        ("linear", -np.inf, "infinity"),
    ],
)
def test_values_that_are_not_finite_are_refused(learner, value, message):
    wrong = np.where(np.arange(5) == 2, value, X)
    with pytest.raises(ValueError, match=message):
        small(learner).fit(wrong, Y)
    with pytest.raises(ValueError, match=message):
        small(learner).fit(X, Y).predict(wrong)


@pytest.mark.parametrize("classifier", [LinearSVC(), GaussianNB(), *TABLE_CLASSIFIERS], ids=name)
def test_any_classifier_learns_per_label(classifier):
    X, chances, Y = generate(400, 0, n_labels=3)
    model = small(classifier, per="label").fit(X[:300], Y[:300])
    error = abs(model.predict_marginals(X[300:]) - chances[300:]).mean()
    assert error < 0.6 * abs(Y.mean(axis=0) - chances[300:]).mean()
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))


@pytest.mark.parametrize(("kind", "n_models"), [(KNeighborsClassifier, 1), (GaussianNB, 5)])
def test_a_classifier_of_tables_is_one_model(kind, n_models, monkeypatch):
    sizes, fit = [], kind.fit
    monkeypatch.setattr(kind, "fit", lambda self, X, y: sizes.append(len(X)) or fit(self, X, y))
    small(kind(), per="label").fit(X, Y)
    assert sizes.count(len(X)) == n_models  # the others are the calibration's folds


@pytest.mark.parametrize("classifier", TABLE_CLASSIFIERS, ids=name)
def test_a_frozen_model_equals_its_precomputed_scores(classifier):
    def score(X):
        method = getattr(classifier, "predict_proba", None) or classifier.decision_function
        scores = np.array(method(X))
        return scores[:, :, 1].T if scores.ndim == 3 else scores

    classifier = pickle.loads(pickle.dumps(classifier)).fit(X[:30], Y[:30])
    before = score(X_TEST)
    frozen = small(FrozenEstimator(classifier)).fit(X[30:], Y[30:])
    assert_array_equal(score(X_TEST), before)
    given = small("precomputed").fit(score(X[30:]), Y[30:])
    assert_allclose(frozen.predict_pair_proba(X_TEST), given.predict_pair_proba(before))


@pytest.mark.filterwarnings("error")
def test_a_frozen_model_gets_the_columns_that_it_was_fitted_on():
    frame = pd.DataFrame(X, columns=list("abcde"))
    network = make_pipeline(StandardScaler(), KNeighborsClassifier()).fit(frame[:30], Y[:30])
    frozen = small(FrozenEstimator(network)).fit(frame[30:], Y[30:])
    given = small("precomputed").fit(np.array(network.predict_proba(frame[30:]))[..., 1].T, Y[30:])
    scores = np.array(network.predict_proba(frame))[..., 1].T
    assert_allclose(frozen.predict_marginals(frame), given.predict_marginals(scores))


@pytest.mark.parametrize("form", [list, np.array, lambda texts: pd.Series(texts, range(80, 0, -1))])
def test_a_frozen_pipeline_reads_texts(form):
    labels = np.r_[Y, Y[:20]]
    texts = [" ".join(f"word{k}" for k in np.flatnonzero(row)) for row in labels]
    tagger = make_pipeline(CountVectorizer(), RidgeClassifier()).fit(texts[:40], labels[:40])
    model = small(FrozenEstimator(tagger)).fit(form(texts), labels, np.arange(80) >= 40)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(form(texts)), labels)
    assert model.predict(texts[:0]).shape == (0, 5)
    assert fastorder.audit(form(texts), labels, FrozenEstimator(tagger), 0.05).max() < 0.5


def test_a_classifier_without_probabilities_is_pointed_to_per_label():
    with pytest.raises(ValueError, match='With per="label", decision_function is enough'):
        small(LinearSVC()).fit(X, Y)
    with pytest.raises(ValueError, match="per must be one of"):
        small(per="labels").fit(X, Y)


def test_the_macro_rule_finds_rare_labels():
    random = np.random.default_rng(0)
    chances = expit(random.normal(size=(6000, 12)) - np.linspace(0, 5, 12))
    Y = random.random(chances.shape) < chances
    model = small("precomputed").fit(chances[:3000], Y[:3000])
    found = {
        rule: f1_score(
            Y[3000:], model.set_params(rule=rule).predict(chances[3000:]), average="macro"
        )
        for rule in ("consistent", "f1", "macro-f1")
    }
    assert found["macro-f1"] > max(found["f1"] + 0.02, found["consistent"] + 0.1)


def test_the_macro_rule_calibrates_or_names_the_way_to():
    assert small("joint-forest", rule="macro-f1").fit(X, Y).predict(X_TEST).any()
    with pytest.raises(ValueError, match="fit it with calibrate=True"):
        small("joint-forest").fit(X, Y).set_params(rule="macro-f1").predict(X_TEST)
