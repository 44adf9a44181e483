"""The statistics behind the report's verdicts and diagrams."""

import numpy as np
import pytest
from scipy import stats

from fastorder.experiments._reporting.ranks import Ranking, rank_methods


def test_ranks_against_the_formulas():
    scores = np.random.default_rng(0).random((14, 4))
    ranks = (4 - scores.argsort(axis=1).argsort(axis=1)).mean(axis=0)
    statistic = 12 * 14 / (4 * 5) * ((ranks**2).sum() - 4 * 25 / 4)
    ranking = rank_methods(scores)
    assert ranking.ranks == pytest.approx(ranks)
    assert ranking.p_value == pytest.approx(stats.chi2.sf(statistic, 3))
    # Nemenyi's critical value for four methods is 2.569.
    assert ranking.critical_difference == pytest.approx(2.569 * (4 * 5 / (6 * 14)) ** 0.5, abs=1e-3)


def test_ties_share_their_rank():
    ranking = rank_methods(np.array([[0.3, 0.1 + 0.2, 0.3]] * 2))
    assert (ranking.ranks.tolist(), ranking.p_value) == ([2, 2, 2], 1)


def test_groups_are_maximal_and_wait_for_friedman():
    ranks = np.array([5.0, 1.0, 1.5, 2.0, 2.8])
    assert Ranking(ranks, 9, 0.01, 1.1).groups() == [(1.0, 2.0), (2.0, 2.8)]
    assert Ranking(ranks, 9, 0.2, 1.1).groups() == [(1.0, 5.0)]
