"""Which of several equally good rankings `consensus` gives."""

from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from ranking import all_rankings, delete, score_matrix

from fastorder import consensus

NAN = np.nan
pytestmark = pytest.mark.filterwarnings("ignore:.*hardly anyone")


def merge(votes, weights=None, **options):
    return consensus(votes, weights, **{"unranked": "unknown"} | options).to_ranks()


@pytest.mark.parametrize("weights", [None, [0.1, 0.2, 0.3, 0.25]], ids=["equal", "fractions"])
@pytest.mark.parametrize("unranked", ["unknown", "last"])
@pytest.mark.parametrize("n_items", [3, 6, 14])
def test_the_order_of_the_columns_plays_no_part(n_items, unranked, weights):
    random = np.random.default_rng(n_items)
    votes = delete(random.integers(99, size=(60, 4, n_items)), 0.4)
    items = random.permutation(n_items)
    merged = merge(votes, weights, unranked=unranked)
    assert_array_equal(merge(votes[..., items], weights, unranked=unranked), merged[:, items])


def test_without_ties_only_equal_columns_can_change_places():
    random = np.random.default_rng(0)
    votes, items = random.random((99, 2, 6)), random.permutation(6)
    assert_array_equal(merge(votes[..., items], ties=False), merge(votes, ties=False)[:, items])


def test_nor_do_the_order_of_the_voters_and_the_unit_of_weights():
    random = np.random.default_rng(0)
    votes, weights = delete(random.random((40, 6, 12)), 0.3), np.array([1, 1, 2, 1, 3, 2])
    merged = merge(votes, weights)
    assert_array_equal(merge(votes[:, ::-1], weights[::-1]), merged)
    assert_array_equal(merge(votes, weights / 10), merged)
    assert_array_equal(merge(votes.repeat(weights, axis=1)), merged)


@pytest.mark.parametrize(
    ("votes", "expected"),
    [
        ([[1, 2, 3], [3, 2, 1]], [1, 1, 1]),
        ([[1, 2, 3, 4], [1, 3, 2, 4]], [1, 2, 2, 3]),
        # Two groups that never meet.
        ([[1, 2, NAN, NAN], [NAN, NAN, 1, 2]], [1, 2, 1, 2]),
        ([[1, 1, NAN, NAN], [NAN, NAN, 1, 1]], [1, 1, 1, 1]),
        # The first two draw, and the second does better against the third.
        ([[1, 3, 2], [3, 1, 2], [NAN, 1, 2], [1, NAN, 2], [NAN, 1, 2]], [2, 1, 3]),
        # One win says less than five.
        ([[1, NAN, 2]] + [[NAN, 1, 2]] * 5, [2, 1, 3]),
    ],
)
def test_the_stronger_go_ahead_and_equals_are_tied(votes, expected):
    assert merge(votes).tolist() == [expected]


def test_a_cycle_is_broken_because_a_tie_would_be_worse():
    votes = np.array([[1, 2, 3], [3, 1, 2], [2, 3, 1]])
    assert merge(votes)[0].tolist() in votes.tolist()
    assert_array_equal(merge(votes[:, ::-1]), merge(votes)[:, ::-1])


def test_rounding_does_not_decide_but_the_least_real_lead_does():
    votes = [[1, 2], [1, 2], [2, 1]]
    assert merge(votes, [0.2, 0.7, 0.9]).tolist() == [[1, 1]]
    assert merge(votes, [0.2, 0.7, 0.9 + 1e-13]).tolist() == [[2, 1]]
    assert merge(votes, [10**13, 1, 10**13]).tolist() == [[1, 2]]


@pytest.mark.parametrize("ties", [True, False])
def test_the_choice_keeps_the_exact_optimum_under_weights_of_any_size(ties):
    votes = delete(np.random.default_rng(0).integers(9, size=(30, 4, 4)), 0.3)
    weights = [1, 1, 1e-6, np.pi * 1e-7]
    exact = np.array([Fraction(weight) for weight in weights])
    every = score_matrix(all_rankings(4, ties))
    for table, ranks in zip(votes, merge(votes, weights, ties=ties), strict=True):
        agreements = np.einsum("rij,vij->rv", [score_matrix(ranks), *every], score_matrix(table))
        found, *scores = agreements.astype(int) @ exact
        assert found == max(scores)
