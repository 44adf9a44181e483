"""`consensus` against enumeration, and rankings as `Orders`."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from ranking import agreement, all_rankings, delete, score_matrix
from scipy import sparse

from fastorder import Orders, TimeLimitWarning, consensus, metrics, solve_scores

NAN, INF = np.nan, np.inf
VOTES = [[1, 2, 3], [1, 3, 2], [2, 1, 3]]


@pytest.mark.parametrize("deleted", [0, 0.5])
@pytest.mark.parametrize("ties", [True, False])
@pytest.mark.parametrize("n_labels", [2, 3, 4, 5, 6])
def test_no_ranking_agrees_better(n_labels, ties, deleted):
    random = np.random.default_rng(n_labels)
    votes = delete(random.integers(4, size=(25, 5, n_labels)), deleted)
    for weights in (None, random.random(5), random.integers(3, size=(25, 5)) + np.eye(5)[0]):
        merged = consensus(votes, weights, ties=ties)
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
    for own, *table in zip(merged, votes, weights, strict=True):
        assert_array_equal(own.states, consensus(*table).states)
    assert consensus(votes[:0]).to_ranks().shape == (0, 6)


def test_an_unranked_item_is_unknown_or_last():
    votes = np.array([[1, 2, NAN], [1, 2, NAN], [2, 3, 1]])
    assert consensus(votes).to_ranks().tolist() == [[2, 3, 1]]
    last = consensus(votes, unranked="last")
    assert last.to_ranks().tolist() == [[1, 2, 3]]
    assert last.objective == consensus(pd.DataFrame(votes).fillna(INF)).objective


@pytest.mark.parametrize(
    ("votes", "tied", "linear"),
    [
        ([[NAN, 2, NAN, 1], [NAN, NAN, 1, NAN]], [3, 2, 3, 1], [3, 2, 4, 1]),
        ([[NAN, NAN]], [1, 1], [1, 2]),
        ([[7], [NAN]], [1], [1]),
        ([[INF, -INF, 0]], [3, 1, 2], [3, 1, 2]),
        ([[2**62 + 1, 2**62]], [2, 1], [2, 1]),
        ([[None, 2, pd.NA, 1.5]], [3, 2, 3, 1], [3, 2, 4, 1]),
        (np.ma.masked_equal([[0, 2, 1]], 0), [3, 2, 1], [3, 2, 1]),
    ],
)
def test_odd_votes(votes, tied, linear):
    assert consensus(votes).to_ranks().tolist() == [tied]
    assert consensus(votes, ties=np.False_).to_ranks().tolist() == [linear]


@pytest.mark.parametrize("scale", [1e308, 5e-324])
def test_the_scale_of_weights_does_not_matter(scale):
    assert consensus(VOTES, [scale] * 3).objective == pytest.approx(consensus(VOTES).objective)


@pytest.mark.parametrize("ties", [True, False])
def test_out_of_time_there_is_still_a_ranking_and_a_bound(ties):
    votes = np.random.default_rng(0).integers(50, size=(5, 150))
    with pytest.warns(TimeLimitWarning, match="1 of 1 orders") as caught:
        merged = consensus(votes, ties=ties, time_limit=1e-6)
    assert caught[0].filename == __file__
    own = agreement(merged.to_ranks(), score_matrix(votes).mean(axis=0))
    assert own == pytest.approx(merged.objective)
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
