"""Given scores meet their own labels, or else the fit says so. Sound scores are never refused."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from learning import small
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import RidgeClassifier

import fastorder
from fastorder._learners.scores.pairing import pair_scores
from fastorder._utils.tables import match_names
from fastorder.baselines import BinaryRelevance, CalibratedLabelRanking

NAMES = ["salt", "smoke", "sage", "sugar", "soy"]
FITS = [
    small("precomputed").fit,
    partial(fastorder.audit, estimator="precomputed"),
    BinaryRelevance("precomputed").fit,
    CalibratedLabelRanking("precomputed").fit,
]


def draw(n_rows=300, n_labels=5, spread=4, shift=-2, seed=0):
    random = np.random.default_rng(seed)
    logits = random.normal(shift, spread, (n_rows, n_labels))
    return logits, (random.random(logits.shape) < expit(logits)).astype(int)


def pair(scores, labels, score_names=None, label_names=None):
    table = sparse.csc_array(labels, dtype=np.uint8)
    return pair_scores(scores, table, score_names, label_names).tolist()


LOGITS, Y = draw()
MODEL = small("precomputed").fit(LOGITS, Y)
EXPECTED = MODEL.predict_marginals(LOGITS)


@pytest.mark.parametrize(
    ("names", "wanted", "places"),
    [
        (["p_sour", "p_sweet"], ["sweet", "sour"], [1, 0]),
        (["Dark Red score", "Dark score"], ["is_dark", "is_dark_red"], [1, 0]),
        (["a", "A"], ["A", "a"], [1, 0]),
        (["p(c++)", "p(c)", "p(c#)"], ["c", "c#", "c++"], [1, 2, 0]),
        (["u", "v", "a"], ["a", "b", "c"], None),
        (["a", "b", "other"], ["a", "b", "c"], None),
    ],
)
def test_names_match(names, wanted, places):
    assert match_names(names, wanted) == places


def test_a_misspelt_name_among_moved_ones_is_refused():
    with pytest.raises(ValueError, match="none after 'sage'"):
        match_names(["p_smoke", "p_salt", "p_saeg"], NAMES[:3])


@pytest.mark.parametrize("template", ["{}", "p_{}"])
def test_columns_meet_their_labels_by_name(template, tmp_path):
    scores = pd.DataFrame(LOGITS, columns=map(template.format, NAMES)).iloc[:, [3, 0, 4, 2, 1]]
    labels = pd.DataFrame(Y, columns=NAMES)
    model = small("precomputed").fit(scores, labels)
    model.save(tmp_path / "model")
    for twin in (model, fastorder.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(twin.predict_marginals(scores), EXPECTED)
    audit = partial(fastorder.audit, estimator="precomputed", random_state=0)
    assert_array_equal(audit(scores, labels), audit(LOGITS, Y))
    for kind in (BinaryRelevance, CalibratedLabelRanking):
        expected = kind("precomputed").fit(LOGITS, Y).predict(LOGITS)
        assert_array_equal(kind("precomputed").fit(scores, labels).predict(scores), expected)


@pytest.mark.parametrize("score_names", [None, [f"scores[{number}]" for number in range(12)]])
def test_numbered_labels_go_by_number_or_as_the_model_sorted_them(score_names):
    logits, labels = draw(n_labels=12)
    order = sorted(range(12), key=str)
    names = [f"LABEL_{number}" for number in order]
    assert pair(logits, labels[:, order], score_names, names) == order
    assert pair(logits[:, order], labels[:, order], score_names, names) == list(range(12))


@pytest.mark.parametrize("fit", FITS)
@pytest.mark.parametrize(
    ("scores", "message"),
    [
        (LOGITS[:, [0, 3, 2, 1, 4]], "wrong labels: column [13] stands for label [13], but fits"),
        (np.roll(expit(LOGITS), 1, axis=1), "paired with the wrong labels"),
        (1 - expit(LOGITS), "lower where label . is present"),
        (LOGITS * [1, 1, -1, 1, 1], "column 2 are lower where label 2"),
        (-np.sort(-expit(LOGITS)), "sorted by size"),
        (np.sort(LOGITS), "sorted by size"),
    ],
)
def test_scores_that_the_labels_contradict_are_refused(fit, scores, message):
    with pytest.raises(ValueError, match=message):
        fit(scores, Y)


def test_many_wrong_columns_are_found_though_each_label_is_rare():
    logits, labels = draw(n_labels=60, spread=3, shift=-6.5)
    with pytest.raises(ValueError, match="wrong labels"):
        pair(np.roll(logits, 1, axis=1), labels)


def test_a_frozen_model_of_labels_in_another_order_is_refused():
    frozen = FrozenEstimator(RidgeClassifier().fit(LOGITS, Y[:, ::-1]))
    with pytest.raises(ValueError, match="wrong labels"):
        small(frozen).fit(LOGITS, Y)


@pytest.mark.parametrize("n_labels", [1, 2, 4, 9])
@pytest.mark.parametrize("n_rows", [3, 30, 500])
def test_sound_weak_and_correlated_scores_pass(n_rows, n_labels):
    random = np.random.default_rng(n_rows + n_labels)
    logits, labels = draw(n_rows, n_labels)
    noise = random.normal(size=logits.shape)
    shared = 3 * random.normal(size=(n_rows, 1)) - np.arange(n_labels)
    alike = random.random(logits.shape) < expit(shared)
    nested = np.cumprod(expit(logits + 4), axis=1)
    levels = random.random((n_rows, 1)) < nested
    for scores, truth in [
        (noise, labels),
        (logits + 30 * noise, labels),
        (1.0 * (logits > 0), labels),
        (np.repeat(noise, 3, axis=0), np.repeat(labels, 3, axis=0)),
        (expit(shared), alike),
        (np.where(np.arange(n_labels) % 2, noise, shared), alike),
        (nested, levels),
        (nested, levels ^ (random.random(logits.shape) < 0.05)),
    ]:
        assert pair(scores, truth) == list(range(n_labels))


def test_new_scores_of_another_kind_are_refused():
    with pytest.raises(ValueError, match="X held logits or margins in fit"):
        MODEL.predict(expit(LOGITS[:10]))
    with pytest.raises(ValueError, match="sorted by size"):
        MODEL.predict(-np.sort(-LOGITS))
    with pytest.raises(ValueError, match="X held probabilities in fit"):
        small("precomputed").fit(expit(LOGITS), Y).predict(LOGITS[:1])


def test_new_scores_that_may_be_of_the_same_kind_are_predicted():
    within = np.linspace(0.1, 0.9, 5)
    assert MODEL.predict([within]).shape == (1, 5)
    assert MODEL.predict([within] * 50).shape == (50, 5)
    cosines = (LOGITS - LOGITS.min() + 1) / 40
    model = small("precomputed").fit(cosines, Y)
    assert model.predict([[-0.01, 0.9, 0.01, -0.2, 1.01]]).tolist() == [[0, 1, 0, 0, 1]]


@pytest.mark.parametrize("library", ["pandas", "polars", "arrow"])
def test_columns_of_vectors(library):
    make = {"pandas": pd.DataFrame, "arrow": pa.table}.get(library)
    make = make or pytest.importorskip("polars").DataFrame
    scores = make({"first": LOGITS[:, 0], "rest": LOGITS[:, 1:].tolist()})
    model = small("precomputed").fit(scores, make({"tags": Y.tolist()})["tags"])
    assert list(model.feature_names_in_[:2]) == ["first", "rest[0]"]
    assert_array_equal(model.predict_marginals(scores), EXPECTED)
    assert_array_equal(MODEL.predict_marginals(make({"all": LOGITS.tolist()})["all"]), EXPECTED)
    with pytest.raises(ValueError, match="must be in the same order"):
        model.predict(make({"rest": LOGITS[:, 1:].tolist(), "first": LOGITS[:, 0]}))
    with pytest.raises(ValueError, match="column 'rest' differ in length"):
        model.predict(make({"first": [1.0, 2.0], "rest": [[1.0], [1.0, 2.0]]}))


class Tensor:
    """As PyTorch's, in a type that NumPy lacks."""

    def __init__(self, is_float=False):
        self.is_float = is_float

    def __array__(self, *args, **options):
        raise TypeError("Got unsupported ScalarType BFloat16")

    def detach(self):
        return self

    cpu = detach

    def float(self):
        return Tensor(is_float=True)

    def numpy(self):
        return expit(LOGITS) if self.is_float else np.asarray(self)


CHANCES = expit(LOGITS)
BEST_FIRST = [
    [{"label": NAMES[label], "score": row[label]} for label in np.argsort(-row)] for row in CHANCES
]
BY_LABEL = [np.c_[1 - column, column] for column in CHANCES.T]


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        (Tensor(), CHANCES),
        (BEST_FIRST, CHANCES),
        (BY_LABEL, CHANCES),
        (np.array(BY_LABEL), CHANCES),
        ([np.ones((len(Y), 1)), *BY_LABEL[1:]], CHANCES * [0, 1, 1, 1, 1]),
    ],
    ids=["tensor", "pipeline", "list", "array", "one class"],
)
def test_other_libraries_answers_get_advice_that_works(given, meant):
    for call in (partial(small("precomputed").fit, y=Y), MODEL.predict):
        with pytest.raises(ValueError, match="X must be a table of numbers") as caught:
            call(given)
        advice = str(caught.value).rpartition("pass ")[2]
        table = eval(advice, {"X": given, "np": np, "pd": pd, "names": NAMES})
        assert_allclose(table, meant, atol=1e-9)
