"""The ranking that agrees best with many: with voters, or with a model's probabilities.

Let a(i, j) be +1 if i is ahead of j or tied with it, and -1 if it is behind. tau_x is the mean,
over ordered pairs, of the product of two rankings' a. So putting i ahead of j gains the weight of
the rankings that do so, less that of those that put j ahead; a tie gains the weight of the ties.

`docs/internals/rankings.md` says how one of several best rankings is chosen.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._ext.orders.choice import move_towards, weigh_opponents, write_scores
from .._orders import Orders
from .._ranks import OVER, TIED, UNDER, Levels, from_states, to_states
from .._utils.arrays import require
from .._variants import count_labels
from .api import solve_instances
from .budget import Budget
from .instances import Instances

Floats = NDArray[np.float64]

# Strengths lie between -1 and 1, and those that are closer than this differ by rounding alone.
_SAME_STRENGTH = 1e-12
# Each move is an improvement, but only up to rounding, so the sweeps need an end.
_MAX_SWEEPS = 100
# A ranking that is not proven has used up its time.
_LATE_SWEEPS = 2


def solve_rankings(
    sums: Floats,
    totals: ArrayLike,
    ties: bool,
    budget: Budget,
    n_jobs: int | None,
    precedence: NDArray[np.intp] | None = None,
) -> Orders:
    """The best rankings for the weights of the pairs' states, `(n, pairs, 4)`.

    Objective and bound are means of tau_x, over rankings whose weights add up to `totals`.

    `precedence`, `(n, K)`, orders the labels that `sums` cannot tell apart. With it, the choice
    among the best rankings never depends on the labels' numbers. Without it, the solver's own
    choice stands wherever something is known of every pair, as stored models rely on it.
    """
    require(isinstance(ties, bool | np.bool_), f"ties must be True or False; got {ties!r}")
    n, n_pairs = sums.shape[:2]
    if not n_pairs:
        states = np.empty((n, 0), np.uint8)
        return Orders(states, np.ones(n), np.ones(n), np.ones(n, bool), "preorder")
    sums = np.ascontiguousarray(sums, np.float64)
    if precedence is None:
        labels = np.tile(np.arange(count_labels(n_pairs), dtype=np.int16), (n, 1))
        is_open = (sums[..., OVER] + sums[..., UNDER] + sums[..., TIED] == 0).any(axis=1)
    else:
        labels, is_open = _line_up(sums, precedence), np.ones(n, bool)

    scores = np.empty(sums.shape)
    write_scores(sums, labels, ties, scores)
    orders = solve_instances(Instances.from_scores(scores, None), budget, n_jobs=n_jobs)
    levels = np.empty_like(labels)
    np.put_along_axis(levels, labels, from_states(orders.states), axis=1)
    n_sweeps = is_open * np.where(orders.optimal, _MAX_SWEEPS, _LATE_SWEEPS)
    objective = orders.objective + _choose_among_equals(sums, labels, ties, levels, n_sweeps)
    bound = np.maximum(orders.bound, objective)
    scale = np.multiply(totals, n_pairs)
    return replace(
        orders, states=to_states(levels), objective=objective / scale, bound=bound / scale
    )


def _choose_among_equals(
    sums: Floats, labels: NDArray[np.int16], ties: bool, levels: Levels, n_sweeps: NDArray[np.int_]
) -> Floats:
    """Move each row's `levels` towards its seeds, and return what an unproven score gains."""
    gains, has_moved = np.zeros(len(sums)), (n_sweeps > 0).astype(np.uint8)
    if not has_moved.any():
        return gains
    seeds, _ = _find_seeds(sums)
    if not ties:
        seeds = (
            np.lexsort(np.array([labels.argsort(axis=1), seeds])).argsort(axis=1).astype(np.int16)
        )
    while has_moved.any():
        move_towards(sums, labels, seeds, ties, levels, gains, has_moved)
        n_sweeps = n_sweeps - 1
        has_moved &= n_sweeps > 0
    return gains


def _find_seeds(sums: Floats) -> tuple[Levels, Floats]:
    """Each label's level by strength, which is its mean lead, and the divisor of that mean."""
    leads, _, comparisons = _sum_votes(sums, np.ones((len(sums), count_labels(sums.shape[1]))))
    is_compared = comparisons > 0
    # As if each label had also drawn the mean number of comparisons, so that a few wins say little.
    divisors = np.where(is_compared, comparisons + comparisons.mean(axis=1, keepdims=True), 1)
    return _rank_falling(np.where(is_compared, leads / divisors, -1)), divisors


def _line_up(sums: Floats, precedence: NDArray[np.intp]) -> NDArray[np.int16]:
    """The labels in a sequence that follows from the votes, the strongest first."""
    seeds, divisors = _find_seeds(sums)
    # Labels of equal strength mostly differ in whom they met, tied with and beat.
    records = _rank_falling(_sum_votes(sums, 1 / np.sqrt(seeds, dtype=np.float64)) / divisors)
    return np.lexsort([precedence, *records[::-1], seeds]).astype(np.int16)


def _sum_votes(sums: Floats, values: Floats) -> Floats:
    totals = np.zeros((3, *values.shape))
    weigh_opponents(sums, values, totals)
    return totals


def _rank_falling(strengths: Floats) -> Levels:
    """Levels along the last axis, from the strongest."""
    labels = np.argsort(-strengths, axis=-1)
    drops = -np.diff(np.take_along_axis(strengths, labels, axis=-1), prepend=np.inf)
    levels = np.empty(strengths.shape, np.int16)
    np.put_along_axis(levels, labels, (drops > _SAME_STRENGTH).cumsum(axis=-1), axis=-1)
    return levels
