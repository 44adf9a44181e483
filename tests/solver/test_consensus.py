"""`consensus` against enumeration, and rankings as `Orders`."""

import signal
import warnings
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from ranking import agreement, all_rankings, delete, expect_matrices, score_matrix
from scipy import sparse

from fastorder import Orders, TimeLimitWarning, consensus, metrics, solve_scores
from fastorder._ranks import to_levels
from fastorder._solver import votes as counting

NAN, INF = np.nan, np.inf
VOTES = [[1, 2, 3], [1, 3, 2], [2, 1, 3]]


@pytest.mark.filterwarnings("ignore:.*hardly anyone")
@pytest.mark.parametrize(("deleted", "mark"), [(0, NAN), (0.5, NAN), (0.5, INF)])
@pytest.mark.parametrize("ties", [True, False])
@pytest.mark.parametrize("n_labels", [2, 3, 4, 5, 6])
def test_no_ranking_agrees_better(n_labels, ties, deleted, mark):
    random = np.random.default_rng(n_labels)
    votes = delete(random.integers(4, size=(25, 5, n_labels)), deleted, mark=mark)
    for weights in (None, random.random(5), random.integers(3, size=(25, 5)) + np.eye(5)[0]):
        merged = consensus(votes, weights, ties=ties, unranked="unknown")
        shares = np.broadcast_to(1 if weights is None else weights, (25, 5))
        means = np.einsum("nv,nvij->nij", shares / shares.sum(1)[:, None], score_matrix(votes))
        every = all_rankings(n_labels, ties)
        table = score_matrix(every).reshape(len(every), -1) @ means.reshape(25, -1).T
        best = table.max(axis=0) / (n_labels * (n_labels - 1))
        assert merged.optimal.all()
        assert {*map(tuple, merged.to_ranks())} <= {*map(tuple, every)}
        for found in (agreement(merged.to_ranks(), means), merged.objective, merged.bound):
            assert_allclose(found, best, atol=1e-8)


def test_the_objective_is_the_voters_mean_tau_x():
    votes = np.random.default_rng(0).integers(9, size=(7, 15))
    merged = consensus(votes, weights := np.arange(7))
    ranks = merged.to_ranks().repeat(7, axis=0)
    assert merged.objective == pytest.approx(metrics.tau_x(votes, ranks, sample_weight=weights))


def test_a_batch_in_pieces_is_its_tables_one_by_one(monkeypatch):
    votes = np.random.default_rng(0).integers(9, size=(7, 5, 6))
    monkeypatch.setattr("fastorder._variants._CHUNK_BYTES", 1000)
    merged = consensus(votes, weights := 1 + votes[..., 0])
    for one, *table in zip(merged, votes, weights, strict=True):
        assert_array_equal(one.states, consensus(*table).states)
    assert consensus(votes[:0]).to_ranks().shape == (0, 6)


def test_an_unranked_item_is_unknown_or_last():
    votes = np.array([[1, 2, NAN], [1, 2, NAN], [2, 3, 1]])
    assert consensus(votes, unranked="unknown").to_ranks().tolist() == [[2, 3, 1]]
    last = consensus(votes, unranked="last")
    assert last.to_ranks().tolist() == [[1, 2, 3]]
    assert last.objective == consensus(pd.DataFrame(votes).fillna(INF)).objective


def test_items_that_a_voter_left_out_are_not_tied_by_that():
    votes = [[1, 2, NAN, NAN]] * 3 + [[NAN, NAN, 1, NAN]] * 2 + [[NAN] * 4] * 9
    assert consensus(votes, unranked="last").to_ranks().tolist() == [[1, 2, 3, 4]]


def test_a_leader_that_hardly_anyone_ranked_is_named():
    votes = pd.DataFrame([[1, 2, NAN, NAN], [2, 3, 1, 4]], columns=["ash", "elm", "oak", "yew"])
    with pytest.warns(UserWarning, match="the leading item 'oak': at most 2% of") as caught:
        consensus(votes, [49, 1], unranked="unknown")
    assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error"):
        consensus(votes, [49, 1], unranked="last")
        consensus(votes, [4, 1], unranked="unknown")
        consensus(votes.drop(columns="oak"), [49, 1], unranked="unknown")


@pytest.mark.parametrize(
    ("votes", "code"),
    [
        ([[1, 2, 0], [1, 3, 2]], "0 counts as the best"),
        ([[1, 2, 0, 0], [0, 1, 0, 2], [0, 0, 0, 0]], "0 counts as the best"),
        ([[1, 2, -1], [1, -1, -1]], "-1 counts as the best"),
        ([[1, 2, 99], [1, 99, 99]], "99 counts as the worst"),
    ],
)
def test_a_number_that_may_stand_for_a_gap_is_pointed_out(votes, code):
    with pytest.warns(UserWarning, match=f'^{code} rank, but may mean "not ranked"'):
        consensus(votes)


@pytest.mark.parametrize(
    "votes",
    [
        [[0, 1, 2], [2, 0, 1]],
        [[0, 0, 1], [0, 1, 2], [1, 0, 1]],
        [[0, 0, 2], [0, 2, 0]],
        [[0, 1, 2], [NAN, 1, 2]],
        [[-1, -2, -3], [-3, -1, -2]],
        [[0, -7, -9], [-2, 0, 0]],
        [[0, 0, 0]],
    ],
)
def test_ranks_from_zero_and_negated_scores_are_quiet(votes):
    with warnings.catch_warnings(action="error"):
        assert consensus(votes, unranked="unknown").optimal.all()


@pytest.mark.parametrize("n_labels", [3, 17, 40])
def test_votes_are_counted_in_runs_and_pieces(n_labels, monkeypatch):
    monkeypatch.setattr(counting, "_PIECE_LEVELS", 25 * n_labels)
    monkeypatch.setattr(counting, "_PIECE_COMPARISONS", 60 * n_labels)
    random = np.random.default_rng(0)
    votes = delete(delete(random.integers(9, size=(2, 60, n_labels)), 0.2), 0.2, 1, INF)
    weights = np.where(random.random((2, 60)) < 0.3, random.random((2, 60)), [[0], [0.7]])
    sums = counting._count_votes(to_levels(votes), weights, n_threads=2)
    expected = np.einsum("nv,nvij->nij", weights, score_matrix(votes))
    assert_allclose(expect_matrices(sums, n_labels), expected, atol=1e-12)


def test_more_equal_votes_than_a_short_integer_holds():
    merged = consensus([[1, 2]] * 70_000 + [[2, 1]] * 30_000)
    assert merged.objective == pytest.approx(0.4)


def test_ctrl_c_stops_the_count(monkeypatch):
    """The kernel gets small pieces, so Python sees the signal after the first."""
    sizes = []

    def interrupt(starts, members, weights, levels, sums, first, end):
        sizes.append(len(members) * (end - first) * levels.shape[1])
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(counting, "add_pair_states", interrupt)
    with pytest.raises(KeyboardInterrupt):
        consensus(np.tile(np.arange(2048), (500, 1)), n_jobs=1)
    assert len(sizes) == 1
    assert sizes[0] < 10**8


@pytest.mark.parametrize(
    ("votes", "tied", "linear"),
    [
        ([[NAN, 2, NAN, 1], [NAN, NAN, 1, NAN]], [3, 2, 3, 1], [3, 2, 4, 1]),
        ([[NAN, NAN]], [1, 1], [1, 2]),
        ([[INF, INF, 0]], [2, 2, 1], [2, 3, 1]),
        ([[Fraction(1, 2), Fraction(1, 3)]], [2, 1], [2, 1]),
        ([[7], [NAN]], [1], [1]),
        ([[INF, -INF, 0]], [3, 1, 2], [3, 1, 2]),
        ([[2**62 + 1, 2**62]], [2, 1], [2, 1]),
        ([[None, 2, pd.NA, 1.5]], [3, 2, 3, 1], [3, 2, 4, 1]),
        (np.ma.masked_equal([[0, 2, 1]], 0), [3, 2, 1], [3, 2, 1]),
    ],
)
def test_odd_votes(votes, tied, linear):
    assert consensus(votes, unranked="unknown").to_ranks().tolist() == [tied]
    assert consensus(votes, ties=np.False_, unranked="unknown").to_ranks().tolist() == [linear]


@pytest.mark.parametrize("scale", [1e308, 5e-324])
def test_the_scale_of_weights_does_not_matter(scale):
    assert consensus(VOTES, [scale] * 3).objective == pytest.approx(consensus(VOTES).objective)


@pytest.mark.parametrize("ties", [True, False])
def test_out_of_time_there_is_still_a_ranking_and_a_bound(ties):
    votes = np.random.default_rng(0).integers(50, size=(5, 150))
    with pytest.warns(TimeLimitWarning, match="1 of 1 orders") as caught:
        merged = consensus(votes, ties=ties, time_limit=1e-6)
    assert caught[0].filename == __file__
    reached = agreement(merged.to_ranks(), score_matrix(votes).mean(axis=0))
    assert reached == pytest.approx(merged.objective)
    assert merged.objective < merged.bound < 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"ranks": [1, 2, 3]}, r"shape \(voters, K\) or \(n, voters, K\)"),
        ({"ranks": np.empty((0, 3))}, "no voters"),
        ({"ranks": [[]]}, r"got \(1, 0\)"),
        ({"ranks": [[1, 2], [1]]}, "rows of one length"),
        ({"ranks": [[1, "first"]]}, r"ranks\[0, 1\] is 'first'"),
        ({"ranks": [["1", "2"]]}, r"ranks\[0, 0\] is '1'"),
        ({"ranks": pd.DataFrame({"a": [1], "voter": ["Ann"]})}, r"ranks\[0, 1\] is 'Ann'"),
        ({"ranks": [[1j, 2]]}, "must be one number"),
        ({"ranks": [[True, False]]}, "boolean"),
        ({"ranks": sparse.csr_array(VOTES)}, "must be dense"),
        ({"ranks": np.ones((1, 2049))}, "limit of 2048"),
        ({"weights": [1, 2]}, r"weights must have shape \(3,\)"),
        ({"weights": [1, -2, 1]}, r"weights\[1\] is -2"),
        ({"weights": [1, 1, NAN]}, r"weights\[2\] is nan"),
        ({"weights": [INF, 1, 1]}, r"weights\[0\] is inf"),
        ({"weights": [0, 0, 0]}, "all zero"),
        ({"weights": "abc"}, "must be numbers"),
        ({"ties": "no"}, "ties must be True or False"),
        ({"unranked": "first"}, "'unknown', 'last'"),
        ({"ranks": [[1, 2], [1, NAN]]}, r'gaps \(1 of 4 .*unranked="last".*unranked="unknown"'),
        ({"time_limit": 0}, "time_limit"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        consensus(**{"ranks": VOTES} | arguments)


@pytest.mark.parametrize("n_labels", [1, 2, 5])
def test_ranks_go_to_orders_and_back(n_labels):
    ranks = all_rankings(n_labels)
    orders = Orders.from_ranks(np.exp(ranks))
    assert_array_equal(orders.to_matrix(), score_matrix(ranks) > 0)
    assert_array_equal(orders.to_ranks(), ranks)
    assert not orders.optimal.any()


def test_only_a_ranking_has_ranks():
    orders = Orders.from_ranks([[1, 2, 3], [2, NAN, 1]])
    assert orders.states.tolist() == [[0, 0, 0], [2, 1, 2]]
    with pytest.raises(ValueError, match=r"instance 1 .* labels 0 and 1 are incomparable"):
        orders.to_ranks()
    with pytest.raises(ValueError, match="not transitive"):
        replace(orders[0], states=np.array([[0, 1, 0]], np.uint8)).to_ranks()
    assert solve_scores([[0, 1, 0]]).to_ranks().tolist() == [[2, 1]]


def test_predicted_orders_can_vote():
    votes = Orders.from_ranks([[1, 2, 3], [2, 1, 1], [3, 1, 1]])
    assert consensus(votes).to_ranks().tolist() == [[2, 1, 1]]
