"""The kernels that read rankings, against the definitions, and the filling of missing ranks."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from ranking import agreement, all_rankings, delete, expect_matrices, make_rankings, score_matrix

from fastorder import OrderRanker, Orders
from fastorder._ext.orders.rankings import add_standings, complete_levels
from fastorder._learners.joint_forest import rank_growth
from fastorder._ranks import to_levels

RANDOM = np.random.default_rng(0)
RANKS = RANDOM.integers(4, size=(60, 5)).astype(float)
PROBA = np.insert(RANDOM.dirichlet([1, 1, 1], (60, 10)), 2, 0, axis=2)


@pytest.mark.parametrize("proba", [PROBA, PROBA[:1]], ids=["own", "shared"])
def test_standings_count_given_pairs_and_expect_the_others(proba):
    ranks = delete(delete(RANKS, 0.3, 1, np.inf), 0.4)
    is_unknown = np.isnan(ranks)[:, None] | np.isnan(ranks)[..., None]
    matrices = np.where(is_unknown, expect_matrices(proba, 5), score_matrix(ranks))
    add_standings(proba, to_levels(ranks), standings := np.zeros((60, 2, 5), np.float32))
    ahead, behind = matrices.sum(axis=2), matrices.sum(axis=1)
    assert_allclose(standings, np.stack([ahead - behind, ahead + behind], 1) / 2, atol=1e-5)


def test_filling_keeps_the_given_order():
    complete_levels(PROBA, levels := to_levels(ranks := delete(RANKS, 0.6)))
    assert levels.all()
    assert_array_equal(score_matrix(levels + 0 * ranks), score_matrix(ranks))


def test_one_missing_label_gets_its_best_place():
    is_missing = np.eye(5, dtype=bool)[np.arange(60) % 5]
    complete_levels(PROBA, levels := to_levels(ranks := np.where(is_missing, np.nan, RANKS)))
    every = score_matrix(all_rankings(5))
    for own, given, matrix in zip(
        levels, score_matrix(ranks), expect_matrices(PROBA, 5), strict=True
    ):
        allowed = all_rankings(5)[(every * given >= 0).all(axis=(1, 2))]
        assert agreement(own, matrix) == pytest.approx(agreement(allowed, matrix).max())


def test_labels_that_never_meet_are_ordered_through_others():
    ranks = [[1, 2, np.nan], [np.nan, 1, 2]] * 10
    model = OrderRanker(estimator_params={"n_estimators": 3}, random_state=0)
    proba = model.fit(np.zeros((20, 1)), ranks).predict_pair_proba([[0]])
    assert_allclose(proba, np.eye(4)[Orders.from_ranks([1, 2, 3]).states])


def test_a_few_missing_ranks_are_filled_in_once_and_alone(monkeypatch):
    X, ranks = make_rankings(6, 300)
    ranks[[7, 250], 0], updated = np.nan, []
    monkeypatch.setattr(rank_growth._Filling, "update", lambda _, rows, proba: updated.extend(rows))
    OrderRanker(estimator_params={"n_estimators": 5}, n_jobs=1).fit(X, ranks)
    assert updated == [7, 250]


def test_filling_beats_as_many_trees_on_the_given_ranks(monkeypatch):
    X, ranks = make_rankings(10, 500)

    def score(n_estimators):
        model = OrderRanker(estimator_params={"n_estimators": n_estimators}, random_state=0)
        return model.fit(X[:300], delete(ranks[:300], 0.7)).score(X[300:], ranks[300:])

    filled = score(40)
    monkeypatch.setattr(rank_growth, "_FILLING_ROUNDS", (0,))
    assert filled > score(200) + 0.02
