"""Merging voters' rankings."""

from collections.abc import Sequence
from functools import partial
from itertools import product

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._ext.orders.votes import add_pair_states
from .._orders import Orders
from .._ranks import LAST, Levels, find_compared, from_states, read_votes
from .._utils.arrays import read_weights, require
from .._utils.names import list_names
from .._utils.threads import count_threads, cut, run_pieces
from .._utils.warn import warn_caller
from .._variants import check_option, count_pairs, count_rows_that_fit
from .budget import Budget
from .rankings import solve_rankings

Floats = NDArray[np.float64]

UNRANKED = ("unknown", "last")
# Ctrl-C is seen between pieces of about this many comparisons: some hundredths of a second.
_PIECE_COMPARISONS = 2**26
# The votes of one piece have about this many levels, so that they stay in the cache.
_PIECE_LEVELS = 2**18
_MAX_COUNT = 2**32
# Hardly anyone ranked an item that has less than this share of the best-known item's voters.
_RARE_SHARE = 0.1


def consensus(
    ranks: ArrayLike | Orders,
    weights: ArrayLike | None = None,
    *,
    ties: bool = True,
    unranked: str | None = None,
    time_limit: float | None = 30.0,
    total_time_limit: float | None = None,
    n_jobs: int | None = -1,
) -> Orders:
    """Merge many voters' rankings into their Kemeny ranking: that of highest mean tau_x.

    Among equally good rankings, items with a higher mean lead over the others go ahead, and those
    with the same lead are tied. The order of the columns plays no part.

    Parameters
    ----------
    ranks : array of shape (voters, K), or (n, voters, K) for a batch of n, or Orders
        Each voter's ranks of K <= 2048 items. Smaller is better, equal values are tied, and NaN
        is not ranked. Infinity is last, and two infinities say nothing about each other.
    weights : array of shape (voters,) or (n, voters), optional
        How much each voter counts. None may be negative.
    ties : bool
        Whether the result may tie items. The voters always may.
    unranked : {"unknown", "last"}, needed if a rank is NaN
        With "unknown", a voter has no say on the pairs of an item that they did not rank. The
        call warns if an item leads that hardly anyone ranked. With "last", as for top-ten lists,
        NaN is read as infinity. An item that no voter compares with another comes last.
    time_limit, total_time_limit, n_jobs
        As in `solve`.

    Returns
    -------
    Orders
        One order for each of the batch; `to_ranks` gives the ranks. `objective` is the weighted
        mean of the voters' tau_x with it, in which an unknown pair counts as 0, and no ranking
        exceeds `bound`. `optimal` is as in `solve_scores`.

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
    check_option("unranked", unranked, (None, *UNRANKED))
    levels = read_votes(ranks, "ranks", {2: "(voters, K)", 3: "(n, voters, K)"})
    levels = levels if levels.ndim == 3 else levels[None]
    n, n_voters, n_labels = levels.shape
    require(n_voters, "ranks has no voters")
    shares = _read_shares(weights, n, n_voters)
    _fill_gaps(levels, unranked)

    budget, parts = Budget(time_limit, total_time_limit, n), []
    for batch in cut(n, count_rows_that_fit(4 * count_pairs(n_labels))) or [slice(0, 0)]:
        sums = _count_votes(levels[batch], shares[batch], count_threads(n_jobs))
        totals, precedence = shares[batch].sum(axis=1), _sort_columns(levels[batch])
        parts.append(solve_rankings(sums, totals, ties, budget, n_jobs, precedence))
    fields = ("states", "objective", "bound", "optimal")
    states, objective, bound, optimal = (
        np.concatenate([getattr(part, name) for part in parts]) for name in fields
    )
    if not levels.all():
        names = getattr(ranks, "columns", range(n_labels))
        _warn_of_rare_leaders(from_states(states), levels, shares, names)
    budget.warn_unproven(optimal)
    return Orders(states, objective, bound, optimal, "preorder")


def _read_shares(weights: ArrayLike | None, n: int, n_voters: int) -> Floats:
    """`(n, voters)`. A power of two scales them exactly, so that no sum overflows."""
    if weights is None:
        return np.ones((n, n_voters))
    shares = read_weights(weights, "weights", (n_voters,), (n, n_voters))
    shares = np.ldexp(shares, -np.frexp(shares.max(axis=-1, keepdims=True))[1])
    # Multiples of the smallest weight become counts, whose sums are exact in any unit.
    smallest = shares.min(axis=-1, keepdims=True, where=shares > 0, initial=1)
    counts = shares / np.maximum(smallest, 1 / _MAX_COUNT)
    is_whole = np.isclose(counts, counts.round(), 4 * np.finfo(float).eps, 0)
    shares = np.where(is_whole.all(axis=-1, keepdims=True), counts.round(), shares)
    return np.broadcast_to(shares, (n, n_voters))


def _fill_gaps(levels: Levels, unranked: str | None) -> None:
    is_gap = levels == 0
    if unranked == "last":
        levels[is_gap] = LAST
    elif unranked is None and is_gap.any():
        raise ValueError(
            f"the votes have gaps ({is_gap.sum():,} of {is_gap.size:,} ranks), so say what a gap "
            'means. Give unranked="last" (--unranked last) if voters put such an item behind all '
            'that they ranked, as on a ballot or in a top-ten list. Give unranked="unknown" '
            "(--unranked unknown) if they did not see it, and so have no say on it"
        )


def _count_votes(levels: Levels, shares: Floats, n_threads: int) -> Floats:
    """The weights of the pairs' states, `(n, pairs, 4)`."""
    n, n_voters, n_labels = levels.shape
    sums = np.zeros((n, count_pairs(n_labels), 4))
    # Equal weights are counted fastest in a run, and sorted ones add up alike in any order of rows.
    voters = np.argsort(shares, axis=1, kind="stable")
    shares = np.take_along_axis(shares, voters, axis=1)
    voters = voters.astype(np.int32)
    parts = cut(n_voters, _PIECE_LEVELS // n_labels)
    n_comparisons = parts[0].stop * n_labels  # of one label in one part

    def count(part: slice, piece: tuple[slice, slice]) -> None:
        tables, labels = piece
        votes = levels[tables].reshape(-1, n_labels)
        offsets = np.arange(0, len(votes), n_voters, dtype=np.int32)
        members = voters[tables, part] + offsets[:, None]
        starts = members.shape[1] * np.arange(len(members) + 1, dtype=np.int64)
        weights = shares[tables, part].flatten()
        add_pair_states(
            starts, members.ravel(), weights, votes, sums[tables], labels.start, labels.stop
        )

    n_in_piece = _PIECE_COMPARISONS // n_comparisons
    pieces = list(product(cut(n, n_in_piece // n_labels), cut(n_labels, n_in_piece)))
    for part in parts:
        run_pieces(partial(count, part), pieces, n_threads)
    return sums


def _sort_columns(levels: Levels) -> NDArray[np.intp]:
    """Each item's place, `(n, K)`, by the first voter's ranks, then the second's and so on."""
    columns = np.ascontiguousarray(levels.swapaxes(1, 2), ">i2")
    texts = columns.view(f"S{2 * levels.shape[1]}")[..., 0]
    return texts.argsort(axis=1, kind="stable").argsort(axis=1)


def _warn_of_rare_leaders(
    merged: Levels, levels: Levels, shares: Floats, names: Sequence[object]
) -> None:
    """Name those that hardly anyone ranked, but that are not behind any better-known item."""
    support = np.einsum("nv,nvk->nk", shares, find_compared(levels))
    is_rare = support < _RARE_SHARE * support.max(axis=1, keepdims=True)
    best_known = np.where(is_rare, LAST, merged).min(axis=1, keepdims=True)
    is_leader = is_rare & (merged <= best_known)
    if not is_leader.any():
        return
    table = is_leader.any(axis=1).argmax()
    leaders = [item for item in merged[table].argsort(kind="stable") if is_leader[table, item]]
    most = support[table, leaders].max() / shares[table].sum()
    where = f"in table {table}, " if len(merged) > 1 else ""
    warn_caller(
        f"{where}hardly anyone ranked the leading item{'s' * (len(leaders) > 1)} "
        f"{list_names([str(names[item]) for item in leaders])}: at most {100 * most:.2g}% of the "
        'voters. If a gap means "behind all that I ranked", give unranked="last" (--unranked last)'
    )
