"""The ranking that agrees best with many: with voters, or with a model's probabilities.

Let a(i, j) be +1 if i is ahead of j or tied with it, and -1 if it is behind. tau_x is the mean,
over ordered pairs, of the product of two rankings' a. So putting i ahead of j gains the weight of
the rankings that do so, less that of those that put j ahead; a tie gains the weight of the ties.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._ext.orders.rankings import add_pair_states
from .._orders import Orders
from .._ranks import (
    OVER,
    TIED,
    UNDER,
    from_states,
    read_ranks,
    slice_pairs,
    to_states,
)
from .._utils.arrays import read_weights, require
from .._utils.threads import cut
from .._variants import check_option, count_labels, count_pairs, count_rows_that_fit
from .api import solve_instances
from .budget import Budget
from .instances import Instances

UNRANKED = ("unknown", "last")


def consensus(
    ranks: ArrayLike | Orders,
    weights: ArrayLike | None = None,
    *,
    ties: bool = True,
    unranked: str = "unknown",
    time_limit: float | None = 30.0,
    total_time_limit: float | None = None,
    n_jobs: int | None = -1,
) -> Orders:
    """Merge many voters' rankings into their Kemeny ranking: that of highest mean tau_x.

    Parameters
    ----------
    ranks : array of shape (voters, K), or (n, voters, K) for a batch of n, or Orders
        Each voter's ranks of K <= 2048 items. Smaller is better, equal values are tied, and NaN
        is not ranked. Only their order counts, so infinity is last.
    weights : array of shape (voters,) or (n, voters), optional
        How much each voter counts. None may be negative.
    ties : bool
        Whether the result may tie items. The voters always may.
    unranked : {"unknown", "last"}
        With "unknown", a voter has no say on the pairs of an item that they did not rank. With
        "last", as for top-ten lists, they put it behind all that they ranked, tied with their
        other such items. An item that no voter compares with another comes last.
    time_limit, total_time_limit, n_jobs
        As in `solve`.

    Returns
    -------
    Orders
        One order for each of the batch; `to_ranks` gives the ranks. `objective` is the weighted
        mean of the voters' tau_x with it, in which an unknown pair counts as 0, and no ranking
        exceeds `bound`. `optimal` is as in `solve_scores`. Several rankings may be equally good.

    References
    ----------
    Emond and Mason, "A new rank correlation coefficient with application to the consensus
    ranking problem", Journal of Multi-Criteria Decision Analysis 11 (2002).

    Examples
    --------
    >>> merged = consensus([[1, 2, 3], [1, 3, 2], [2, 1, 3]])
    >>> merged.to_ranks().tolist(), merged.optimal.tolist()
    ([[1, 2, 3]], [True])
    """
    check_option("unranked", unranked, UNRANKED)
    levels = read_ranks(ranks, "ranks", {2: "(voters, K)", 3: "(n, voters, K)"})
    levels = levels if levels.ndim == 3 else levels[None]
    n, n_voters, n_labels = levels.shape
    require(n_voters, "ranks has no voters")
    shares = _read_shares(weights, n, n_voters)
    if unranked == "last":
        levels[levels == 0] = n_labels

    budget, parts = Budget(time_limit, total_time_limit, n), []
    for batch in cut(n, count_rows_that_fit(4 * count_pairs(n_labels))) or [slice(0, 0)]:
        votes = levels[batch].reshape(-1, n_labels)
        sums = np.zeros((batch.stop - batch.start, count_pairs(n_labels), 4))
        starts = n_voters * np.arange(len(sums) + 1, dtype=np.int64)
        voters = np.arange(len(votes), dtype=np.int32)
        add_pair_states(starts, voters, shares[batch].flatten(), votes, sums)
        parts.append(solve_rankings(sums, shares[batch].sum(axis=1), ties, budget, n_jobs))
    fields = ("states", "objective", "bound", "optimal")
    states, objective, bound, optimal = (
        np.concatenate([getattr(part, name) for part in parts]) for name in fields
    )
    orders = Orders(states, objective, bound, optimal, "preorder")
    budget.warn_unproven(orders.optimal)
    return orders


def solve_rankings(
    sums: NDArray[np.float64], totals: Any, ties: bool, budget: Budget, n_jobs: int | None
) -> Orders:
    """The best rankings for the weights of the pairs' states, `(n, pairs, 4)`.

    Objective and bound are means of tau_x, over rankings whose weights add up to `totals`.
    """
    require(isinstance(ties, bool | np.bool_), f"ties must be True or False; got {ties!r}")
    scores = np.full(sums.shape, -np.inf)
    np.subtract(sums[..., OVER], sums[..., UNDER], out=scores[..., OVER])
    np.negative(scores[..., OVER], out=scores[..., UNDER])
    if ties:
        scores[..., TIED] = sums[..., TIED]
    orders = solve_instances(Instances.from_scores(scores, None), budget, n_jobs=n_jobs)
    if not (n_pairs := sums.shape[1]):
        return replace(orders, objective=np.ones(len(sums)), bound=np.ones(len(sums)))
    for row in np.flatnonzero(~orders.feasible):
        orders.states[row] = _rank_by_wins(scores[row, :, OVER])
        orders.objective[row] = scores[row, np.arange(n_pairs), orders.states[row]].sum()
    _put_unknown_last(orders.states, sums, ties)
    scale = totals * n_pairs
    return replace(orders, objective=orders.objective / scale, bound=orders.bound / scale)


def _rank_by_wins(leads: NDArray[np.float64]) -> NDArray[np.uint8]:
    """Borda's ranking, for a search that ran out of time before it had any."""
    first, second = np.triu_indices(n_labels := count_labels(len(leads)), 1)
    wins = np.bincount(first, leads, n_labels) - np.bincount(second, leads, n_labels)
    return (wins[first] < wins[second]).astype(np.uint8)


def _put_unknown_last(states: NDArray[np.uint8], sums: NDArray[np.float64], ties: bool) -> None:
    """A label of which nothing is known scores 0 in any place, so the objective stays."""
    known = sums[..., OVER] + sums[..., UNDER] + sums[..., TIED] > 0
    rows = np.flatnonzero(~known.all(axis=1))
    if not len(rows):
        return
    n_labels = count_labels(sums.shape[1])
    is_compared = np.zeros((len(rows), n_labels), bool)
    for label, pairs in slice_pairs(n_labels):
        is_compared[:, label] |= known[rows, pairs].any(axis=1)
        is_compared[:, label + 1 :] |= known[rows, pairs]
    last = n_labels + 1 + np.arange(n_labels, dtype=np.int16) * (not ties)
    states[rows] = to_states(np.where(is_compared, from_states(states[rows]), last))


def _read_shares(weights: ArrayLike | None, n: int, n_voters: int) -> NDArray[np.float64]:
    """`(n, voters)`. A power of two scales them exactly, so that no sum overflows."""
    if weights is None:
        return np.ones((n, n_voters))
    shares = read_weights(weights, "weights", (n_voters,), (n, n_voters))
    shares = np.ldexp(shares, -np.frexp(shares.max(axis=-1, keepdims=True))[1])
    return np.broadcast_to(shares, (n, n_voters))
