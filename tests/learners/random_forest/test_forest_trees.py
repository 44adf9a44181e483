"""Our random forests against those of the installed scikit-learn, split by split."""

from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from same_trees import HAS_SAME_TREES, forbid_scikit_learn
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier

from fastorder._estimators.inputs import check_labels
from fastorder._ext.trees.random_forest.grow import PATHS, usable_paths
from fastorder._learners import Holdout
from fastorder._learners.pairwise.coding import (
    LABEL_CODING,
    PREFERENCE_CODING,
    RANK_CODING,
    Coding,
)
from fastorder._learners.random_forest import learner as forest
from fastorder._learners.random_forest.columns import make_bit_table
from fastorder._learners.random_forest.learner import ForestLearner
from fastorder._learners.random_forest.plain import PlainForestLearner

pytestmark = [
    pytest.mark.filterwarnings("ignore:.* encountered in reduce"),
    pytest.mark.filterwarnings("ignore:Using the fractional value"),
    pytest.mark.skipif(
        not HAS_SAME_TREES,
        reason="older versions weigh rows and split NaN in other ways",
    ),
]

PREORDER = Coding(np.array([2, 1, 0, 3]), 4)
PARTIAL = Coding(np.array([2, 1, 0, 2]), 3)
CODINGS = [PREORDER, PREORDER, PARTIAL, LABEL_CODING, PREFERENCE_CODING]

TWO_VALUED = {
    "bits": lambda random, n: random.random(n) < random.random(),
    "rare bits": lambda random, n: random.random(n) < 0.03,
    "two values": lambda random, n: random.choice(random.normal(size=2), n),
    "two values that count as one": lambda random, n: random.choice([0, 9e-8], n),
    "constant": lambda random, n: np.full(n, random.choice([0, -2.5])),
}
NUMBERS = {
    "normal": lambda random, n: random.normal(size=n),
    "ties": lambda random, n: random.integers(-2, 3, n),
    "near zero": lambda random, n: random.integers(-20, 20, n) * 4e-8,
    "neighbours": lambda random, n: 1 + random.integers(-20, 20, n) * 2.0**-23,
    "extremes": lambda random, n: random.choice([-3.4e38, -1e-45, -0.0, 0, 3e38, 3.4e38], n),
}
MOSTLY_ZERO = {
    name: lambda random, n, make=make: make(random, n) * (random.random(n) < 0.1)
    for name, make in NUMBERS.items()
}
WITH_NAN = {
    f"{name} {share}": lambda random, n, make=make, share=share: np.where(
        random.random(n) < share, np.nan, make(random, n)
    )
    for name, make in (TWO_VALUED | NUMBERS).items()
    for share in (0.05, 0.6, 1)
}
KINDS = {
    "two-valued": [*TWO_VALUED.values()],
    "numbers": [*NUMBERS.values()],
    "mixed": [*TWO_VALUED.values(), *NUMBERS.values(), *MOSTLY_ZERO.values()],
    "mostly zero": [*MOSTLY_ZERO.values(), TWO_VALUED["rare bits"]],
    "nan": [*WITH_NAN.values(), *MOSTLY_ZERO.values()],
}


def make_features(random, kind, n_rows, n_features):
    makers = random.choice(KINDS[kind], n_features)
    return np.column_stack([make(random, n_rows) for make in makers]).astype(np.float32)


def make_labels(random, X, n_labels=3):
    """Labels of any frequency that follow the first features more or less."""
    signal = X[:, :n_labels].argsort(axis=0).argsort(axis=0) / len(X)
    scores = signal + random.normal(size=(len(X), n_labels)) * random.choice([0.02, 0.3, 3])
    return scores > [np.quantile(own, random.uniform(0.05, 0.95)) for own in scores.T]


def make_params(random):
    options = {
        "max_features": ["log2", None, 1, 3, 1000, 0.4, 1.0],
        "max_depth": [1, 3, 8],
        "min_samples_leaf": [2, 5, 0.04],
        "min_samples_split": [3, 12, 0.1, 1.0],
        "bootstrap": [False],
        "min_impurity_decrease": [1e-3, 0.02],
        "max_samples": [0.5, 1.7, 30],
        "class_weight": ["balanced", {0: 2.5, 2: 0.1}],
    }
    params = {name: own[random.integers(len(own))] for name, own in options.items()}
    params = {name: value for name, value in params.items() if random.random() < 0.3}
    if "bootstrap" in params:
        params.pop("max_samples", None)
        if "class_weight" in params:
            params["class_weight"] = {0: 2, 3: 5}
    return params


def describe(models):
    """Each model's trees, whatever the order of its table of leaves."""
    forests = models.forests
    for first, last in zip(forests.starts, forests.starts[1:], strict=False):
        splits, roots = forests.splits[first[0] : last[0]], forests.roots[first[1] : last[1]]
        nodes = np.concatenate([roots, splits["left"], splits["right"]])
        leaves = forests.values[first[2] + ~nodes[nodes < 0]]
        if not len(splits) and (leaves == leaves[0]).all():
            nodes, leaves = nodes[:1], leaves[:1]
        yield from (splits["test"], splits["threshold"], np.maximum(nodes, -1), leaves)


@pytest.fixture
def check(monkeypatch):
    """Assert that every path of vector code grows scikit-learn's trees."""

    def compare(X, Y, weights=None, coding=PREORDER, forms=(np.asarray,), **params):
        prototype = RandomForestClassifier(**{"n_estimators": 2, "random_state": 6} | params)
        columns = list(combinations(range(Y.shape[1]), 1 if coding is LABEL_CODING else 2))
        Y = Y if coding is RANK_CODING else check_labels(Y, unknown=True)
        arguments = Y, weights, columns, coding
        plain = PlainForestLearner(prototype).fit_models(X, *arguments)
        expected = list(describe(plain))
        with monkeypatch.context() as patch:
            forbid_scikit_learn(patch)
            for path in usable_paths():
                patch.setattr(forest, "usable_paths", lambda path=path: [path])
                for form in forms:
                    found = ForestLearner(prototype).fit_models(form(X), *arguments)
                    for ours, theirs in zip(describe(found), expected, strict=True):
                        assert_array_equal(ours, theirs, err_msg=f"{path}, {form}, {params}")
                    assert_allclose(
                        found.feature_importances(), plain.feature_importances(), 0, 1e-12
                    )

    return compare


BOTH_FORMS = np.asarray, sparse.csr_matrix


@pytest.mark.parametrize("path", PATHS)
def test_which_paths_are_compared(path):
    if path != "portable" and path not in usable_paths():
        pytest.skip(f"this processor cannot run {path}")
    assert path in usable_paths()


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.parametrize("kind", KINDS)
def test_random_problems(check, kind, seed):
    random = np.random.default_rng([seed, len(kind)])
    n_rows = random.choice([2, 5, 17, 64, 150, 400, 700]) + random.integers(2)
    X = make_features(random, kind, n_rows, random.choice([3, 8, 30, 90]))
    params = make_params(random)
    weights = None
    if random.random() < 0.3:
        weights = random.integers(1, random.choice([3, 50]), n_rows).astype(float)
        weights *= random.random(n_rows) if params.get("bootstrap", True) else 1
    coding = CODINGS[random.integers(len(CODINGS))]
    check(X, make_labels(random, X), weights, coding, BOTH_FORMS, random_state=seed, **params)


@pytest.mark.parametrize("coding", [PREORDER, LABEL_CODING, RANK_CODING])
@pytest.mark.parametrize("kind", KINDS)
def test_rows_that_are_left_out(check, kind, coding):
    """A pair is trained on the rows that know both its labels. Here some pairs have none."""
    random = np.random.default_rng(len(kind))
    X = make_features(random, kind, 120, 9)
    Y = random.integers(3 if coding is RANK_CODING else 2, size=(120, 4)).astype(float)
    Y[random.random(Y.shape) < 0.2] = Y[:60, 2] = Y[60:, 3] = np.nan
    if coding is RANK_CODING:
        Y = np.nan_to_num(Y + 1).astype(np.int32)
    check(X, Y, None, coding, BOTH_FORMS)
    check(X, Y, random.random(120) + 0.1, coding, class_weight="balanced")


@pytest.mark.parametrize("n_features", [63, 64, 65, 512, 513, 1100])
def test_bit_sets_of_every_width(check, n_features):
    random = np.random.default_rng(n_features)
    X = make_features(random, "two-valued", 513, n_features)
    assert make_bit_table(X) is not None
    X[100:200] = X[:100]  # equal rows with other labels make a node draw every feature
    check(X, random.random((513, 2)) < 0.3)


@pytest.mark.parametrize("kind", ["two-valued", "numbers", "mostly zero", "nan"])
def test_more_rows_than_16_bits_count(check, kind):
    random = np.random.default_rng(1)
    X = make_features(random, kind, 70_000, 30 if kind == "two-valued" else 5)
    Y = make_labels(random, X, 2) & (random.random((70_000, 2)) < 0.1)
    check(X, Y, n_estimators=1, bootstrap=kind != "numbers")


@pytest.mark.parametrize("heaviest", [2**14, 2**22, 2**28])
@pytest.mark.parametrize("kind", ["two-valued", "nan", "mostly zero"])
def test_weights_too_large_for_a_key(check, kind, heaviest):
    random = np.random.default_rng(2)
    X = make_features(random, kind, 300, 12)
    weights = random.integers(1, 1000, 300).astype(float)
    weights[:3] = heaviest
    check(X, make_labels(random, X), weights, bootstrap=False)


@pytest.mark.parametrize(("n_levels", "heaviest"), [(2047, 7), (2047, 8), (2048, 7), (3, 4095)])
def test_keys_at_the_limit_of_16_bits(check, n_levels, heaviest):
    random = np.random.default_rng(heaviest)
    X = np.column_stack([random.permutation(2100) % n_levels for _ in range(4)]).astype(np.float32)
    weights = random.choice([1.0, heaviest], 2100)
    check(X, make_labels(random, X, 2), weights, bootstrap=False, n_estimators=1)


@pytest.mark.parametrize("n_features", [32, 33, 193, 385, 768, 769])
@pytest.mark.parametrize("max_features", [8, 16, 37])
def test_dense_rows_of_every_width(check, n_features, max_features):
    random = np.random.default_rng(n_features)
    X = random.integers(6, size=(45, n_features)).astype(np.float32)
    check(X, random.random((45, 2)) < 0.4, max_features=max_features)


def test_a_row_that_is_drawn_nearly_every_time(check):
    random = np.random.default_rng(3)
    X = make_features(random, "numbers", 40_000, 4)
    check(X, make_labels(random, X, 2), np.r_[1e6, np.ones(39_999)])


@pytest.mark.parametrize("binary", [False, True])
def test_wide_sparse_features(check, binary):
    random = np.random.default_rng(4)
    X = sparse.random(400, 20_000, 0.001, "csr", np.float32, random)
    X.data = np.ones_like(X.data) if binary else X.data - np.float32(0.3)
    X.data[::50] = 0
    check(X, random.random((400, 2)) < 0.3, forms=[sparse.csr_matrix])


def test_a_third_value_in_a_later_block(check, monkeypatch):
    monkeypatch.setattr("fastorder._learners.random_forest.columns._BLOCK_CELLS", 10)
    X = np.repeat([[1], [0], [2]], 10, axis=0).astype(np.float32)
    check(X, X == 1, coding=LABEL_CODING)


def test_splits_that_change_no_share(check):
    # Every split of these cells ties with every other, up to rounding.
    cells = np.indices((2, 3, 2)).reshape(3, -1).T
    for seed in range(10):
        random = np.random.default_rng(seed)
        X = np.repeat(cells, 4, axis=0).astype(np.float32)
        Y = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (len(cells), 1))
        weights = np.outer(random.integers(1, 30, len(cells)), random.integers(1, 30, 4)).ravel()
        check(X, Y, weights.astype(float), bootstrap=False)


@pytest.mark.parametrize("form", BOTH_FORMS)
@pytest.mark.parametrize("as_bits", [False, True])
@pytest.mark.parametrize("fused", [False, True])
def test_ties_fall_as_the_products_are_rounded(monkeypatch, fused, as_bits, form):
    """Two features that mirror each other, against exact fractions: any build can run this."""

    def score(left, right):
        impurity = [1.0 - float(own @ own) / float(own.sum()) ** 2 for own in (left, right)]
        product = Fraction(impurity[1]) * int(right.sum())
        return -float((product if fused else float(product)) + Fraction(impurity[0] * left.sum()))

    monkeypatch.setattr(forest, "fuses_products", lambda: fused)
    prototype = RandomForestClassifier(1, max_features=None, bootstrap=False, random_state=0)
    if not as_bits:
        monkeypatch.setattr(forest, "make_bit_table", lambda X: None)
    cells, found = np.float32([[1, 0], [1, 0], [0, 1], [0, 1]]), set()
    for counts in np.random.default_rng(0).integers([1, 1, 30, 30], [5, 5, 60, 60], (20, 4)):
        X, Y = cells.repeat(counts, axis=0), np.repeat([[0], [1], [0], [1]], counts, axis=0)
        grown = ForestLearner(prototype).fit(form(X), check_labels(Y), None, "labels")
        few, many = counts.reshape(2, 2)
        lead = np.sign(score(many, few) - score(few, many))
        found.add((lead, grown.labels.forests.splits["test"][0] // 2))
    # A true tie goes to the feature that is drawn first, which is always the same.
    assert len({feature for lead, feature in found if not lead}) == 1
    assert {own for own in found if own[0]} == ({(1, 0), (-1, 1)} if fused else set())


def test_a_generator_as_the_seed(check):
    random = np.random.default_rng(5)
    X = make_features(random, "mixed", 80, 9)
    check(X, make_labels(random, X), random_state=np.random.RandomState(3))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("form", BOTH_FORMS)
@pytest.mark.filterwarnings("ignore:Some inputs do not have OOB scores")
def test_out_of_bag_probabilities(form, weighted):
    random = np.random.default_rng(6)
    X = make_features(random, "mixed", 120, 9)
    Y = np.column_stack([make_labels(random, X), np.ones(120, bool)])
    weights = random.random(120) + 0.1 if weighted else None
    prototype = RandomForestClassifier(7, min_samples_leaf=3, random_state=1)
    holdout = Holdout(np.random.RandomState(0), 3)
    learner = ForestLearner(prototype)
    ((model, proba, _),) = learner.fit_held_out(form(X), check_labels(Y), weights, holdout)
    always_drawn = np.isnan(proba[:, 0])
    assert always_drawn.any()
    assert_array_equal(proba[:, 3], np.where(always_drawn, np.nan, 1))
    for label in range(3):
        theirs = sklearn.clone(prototype).set_params(oob_score=True).fit(X, Y[:, label], weights)
        expected = theirs.oob_decision_function_
        assert_array_equal(always_drawn, expected.sum(axis=1) == 0)
        assert_allclose(proba[~always_drawn, label], expected[~always_drawn, 1], atol=1e-12)
        assert_allclose(model.marginals(X, 1)[:, label], theirs.predict_proba(X)[:, 1], atol=1e-12)
