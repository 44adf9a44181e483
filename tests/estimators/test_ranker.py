"""`OrderRanker`: exact decisions, its learners, odd input, files and scikit-learn's checks."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from ranking import agreement, all_rankings, delete, expect_matrices, make_rankings, score_matrix
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastorder
from fastorder import OrderRanker, Orders, consensus, metrics
from fastorder._saving import container

X, RANKS = make_rankings()
NAMED = ["joint-forest", "forest", "extra-trees", "lightgbm"]
each_learner = pytest.mark.parametrize("learner", [*NAMED, LogisticRegression()], ids=str)
both_kinds = pytest.mark.parametrize("learner", NAMED[:2])


def small(estimator="joint-forest", settings=None, **params):
    settings = {"n_estimators": 4, **(settings or {})} if isinstance(estimator, str) else None
    return OrderRanker(
        estimator, estimator_params=settings, **{"n_jobs": 1, "random_state": 0} | params
    )


@each_learner
@pytest.mark.parametrize("deleted", [0, 0.4])
def test_no_ranking_has_a_higher_expected_tau_x(learner, deleted):
    model = small(learner).fit(X[:50], delete(RANKS[:50], deleted))
    proba = model.predict_pair_proba(X[50:])
    assert_allclose(proba.sum(axis=2), 1, atol=1e-6)
    matrices = expect_matrices(proba, 4)
    for ties in (True, False):
        ranks, orders = model.set_params(ties=ties).predict(X[50:]), model.predict_orders(X[50:])
        best = agreement(all_rankings(4, ties)[:, None], matrices).max(axis=0)
        assert {*map(tuple, ranks)} <= {*map(tuple, all_rankings(4, ties))}
        assert_array_equal(orders.to_ranks(), ranks)
        assert orders.optimal.all()
        for found in (agreement(ranks, matrices), orders.objective, orders.bound):
            assert_allclose(found, best, atol=1e-8)


@pytest.mark.parametrize("mark", [np.nan, np.inf])
def test_a_pair_s_forest_is_scikit_learn_s_on_the_rows_that_rank_both(mark):
    ranks = delete(RANKS, 0.3, mark=mark)
    states = Orders.from_ranks(ranks).states
    states[Orders.from_labels(np.isinf(ranks)).states == 3] = 2
    proba = small("forest").fit(X, ranks).predict_pair_proba(X)
    for pair, column in enumerate(states.T):
        forest = RandomForestClassifier(4, random_state=0).fit(X[column != 2], column[column != 2])
        assert_allclose(proba[:, pair, forest.classes_], forest.predict_proba(X), atol=1e-6)


def test_without_features_the_ranking_is_the_weighted_consensus():
    weights = np.random.default_rng(0).random(len(X)) * (X[:, 0] > -1)
    model = small(settings={"bootstrap": False}).fit(X * 0, RANKS, weights)
    expected = np.average(score_matrix(RANKS), 0, weights)
    assert_allclose(expect_matrices(model.predict_pair_proba(X[:1]), 4)[0], expected, atol=1e-12)
    assert_array_equal(model.predict(X[:1]), consensus(RANKS, weights).to_ranks())


@pytest.mark.parametrize(("n_labels", "deleted"), [(3, 0), (6, 0.6), (40, 0), (40, 0.6)])
def test_it_learns_far_more_than_the_consensus(n_labels, deleted):
    X, ranks = make_rankings(n_labels, 400, noise=0.1)
    model = small(settings={"n_estimators": 20}).fit(X[:350], delete(ranks[:350], deleted))
    blind = metrics.tau_x(ranks[350:], consensus(ranks[:350]).to_ranks().repeat(50, axis=0))
    assert model.score(X[350:], ranks[350:]) > max(0.7, blind + 0.3)


@both_kinds
def test_only_the_order_of_ranks_counts_and_not_the_format_or_threads(learner):
    ranks = delete(RANKS, 0.3)
    other = np.exp(ranks) + X[:, :1]
    twin = small(learner, n_jobs=2)
    twin.fit(sparse.csr_array(X), pd.DataFrame(other).astype("Float64"))
    expected = small(learner).fit(X, ranks).predict_pair_proba(X)
    assert_array_equal(twin.predict_pair_proba(X), expected)


@each_learner
@pytest.mark.parametrize("ranking", [[1], [1, 1, 1], [2, 1, 2]], ids=str)
def test_constant_ranks_are_predicted(learner, ranking):
    for n in (1, 9):
        model = small(learner).fit(X[:n], [ranking] * n)
        assert model.predict(X[:2]).tolist() == [ranking] * 2
        assert model.score(X[:2], [ranking] * 2) == 1
    assert model.predict(X[:0]).shape == (0, len(ranking))


@each_learner
@pytest.mark.parametrize("has_gap", [False, True])
def test_two_infinite_ranks_say_nothing_about_each_other(learner, has_gap):
    ranks = np.full((40, 5), np.inf)
    ranks[:9, :2], ranks[9:30, 2] = [1, 2], 1
    ranks[9, 0] = np.nan if has_gap else np.inf
    model = small(learner).fit(np.zeros((40, 1)), ranks)
    for twin in (model, pickle.loads(pickle.dumps(model))):
        assert twin.predict_pair_proba([[0]])[0, 0, 3] == 0
        assert twin.predict([[0]]).tolist() == [[2, 3, 1, 4, 4]]


def test_a_number_that_may_stand_for_a_gap_is_pointed_out():
    with pytest.warns(UserWarning, match='-99 counts as the best rank, but may mean "not ranked"'):
        small().fit(X[:2], [[1, 2, -99], [1, 2, 3]])


@both_kinds
def test_a_label_that_is_never_ranked_comes_last(learner):
    ranks = pd.DataFrame(RANKS, columns=list("abcd")).assign(b=np.nan)
    with pytest.warns(UserWarning, match=r"\['b'\] beside another"):
        model = small(learner).fit(X, ranks)
    assert_array_equal(model.predict_pair_proba(X)[:, [0, 3, 4], 2], 1)
    for ties in (True, False):
        predicted = model.set_params(ties=ties).predict(X)
        assert (predicted[:, [1]] > predicted[:, [0, 2, 3]]).all()


@pytest.mark.parametrize(
    ("params", "ranks", "message"),
    [
        ({}, RANKS[:, 0], r"shape \(n, K\)"),
        ({}, RANKS[:5], "inconsistent numbers of samples"),
        ({}, RANKS.astype(str), r"y\[0, 0\] is '"),
        ({}, RANKS > 0, "boolean"),
        ({}, RANKS * [1, np.nan, np.nan, np.nan], "no row of y ranks two labels"),
        ({}, RANKS + np.inf, "no row of y ranks two labels"),
        ({}, np.ones((80, 2049)), "limit of 2048"),
        ({"ties": None}, RANKS, "ties must be True or False"),
        ({"estimator": "linear", "estimator_params": None}, RANKS, "does not learn rankings"),
        ({"estimator": LinearSVC()}, RANKS, "a learner's name, or a classifier with predict_proba"),
        ({"estimator__n_estimators": 0}, RANKS, "n_estimators must be"),
    ],
)
def test_a_bad_fit_is_named_and_leaves_the_model_whole(params, ranks, message):
    model = small().fit(X, RANKS)
    before = model.predict(X)
    with pytest.raises(ValueError, match=message):
        model.set_params(**params).fit(X[:, :2], ranks)
    assert_array_equal(model.set_params(ties=True).predict(X), before)


@pytest.mark.parametrize("learner", NAMED)
@pytest.mark.parametrize("n_labels", [1, 4])
def test_files_and_pickles_keep_the_model_and_its_names(learner, n_labels, tmp_path):
    features = pd.DataFrame(X, columns=list("xyz"))
    ranks = pd.DataFrame(delete(RANKS, 0.3), columns=list("abcż")).iloc[:, :n_labels]
    model = small(learner, ties=False).fit(features, ranks)
    model.save(tmp_path / "model")
    assert b"fastorder._" not in pickle.dumps(model)
    for twin in (fastorder.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert type(twin) is OrderRanker
        assert twin.get_params() == model.get_params()
        assert list(twin.label_names_in_) == list(ranks)
        assert list(twin.feature_names_in_) == list("xyz")
        for method in ("predict", "predict_pair_proba"):
            assert_array_equal(getattr(twin, method)(features), getattr(model, method)(features))


def test_columns_in_another_order_are_not_scored():
    ranks = pd.DataFrame(RANKS, columns=list("abcd"))
    with pytest.raises(ValueError, match="their order must be"):
        small().fit(X, ranks).score(X, ranks[list("bacd")])


def test_a_damaged_array_is_refused_or_harmless(tmp_path):
    small().fit(X[:20], delete(RANKS[:20], 0.3)).save(path := tmp_path / "model")
    header, arrays = container.read(path)
    arrays, refused = {name: array.copy() for name, array in arrays.items()}, set()
    for name, array in arrays.items():
        damaged = [array[:0], array[1:], array[..., 1:], array.ravel()[None], np.r_[array, array]]
        if array.dtype.names is None:
            damaged += [array.astype(np.int64), -array - 1, array + 100, array * 0]
        for other in [None, *damaged]:
            changed = {key: new for key, new in (arrays | {name: other}).items() if new is not None}
            container.write(path, header, changed)
            try:
                model = fastorder.load(path)
            except ValueError as error:
                assert "cannot load" in str(error)  # noqa: PT017 - or else it must predict
                refused.add(name)
            else:
                assert {*map(tuple, model.predict(X[:9]))} <= {*map(tuple, all_rankings(4))}
    assert refused == set(arrays)


def test_a_grid_search_reaches_the_learner():
    search = GridSearchCV(small(), {"estimator__max_depth": [1, 6]}, cv=2).fit(X, RANKS)
    assert search.best_params_ == {"estimator__max_depth": 6}


@parametrize_with_checks([small(settings={"n_estimators": 2, "bootstrap": False})])
def test_scikit_learn_checks(estimator, check):
    check(estimator)
