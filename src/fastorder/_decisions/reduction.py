"""Optimal orders over any number of labels, from searches over each row's core.

`_ext/orders/cores.pyx` says what a core is, and `docs/internals/many-labels.md` has the proof.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._ext.orders.cores import Cores
from .._ext.orders.decode import decode_roles
from .._learners import Mixtures
from .._learners.joint_forest.neighbours import make_rows
from .._orders import READINGS
from .._solver import Budget, Instances
from .._solver.budget import Limits
from .._solver.sharing import plan_turns
from .._solver.staged import run_stages
from .._utils.threads import PIECES_PER_WORKER, count_threads, cut, run_pieces
from .._variants import MAX_PAIR_LABELS, count_pairs, count_rows_that_fit
from .search import Search

_PIECE_ROWS = 64
# The solver takes batches of one size, so a core is filled up to the next of these.
_SIZES = np.array(sorted(factor << power for factor in (3, 4) for power in range(10)))
# A batch has about this many scores for each thread, so that they stay in the cache.
_BATCH_SCORES = 2**20
# A row may get this share of its time limit less than is left of it.
_UNEVEN_SHARE = 1 / 16


@dataclass(frozen=True, eq=False, repr=False)
class ReducedOrders:
    """What each label is over, under or tied with, in the orders of some rows.

    Row i's labels have the roles `usual[i]`, but for the next `counts[i]` of `labels`, which have
    their `roles`. If it is `optimal`, its order scores `loss[i]` less than all pairs' best states.
    """

    n_labels: int
    usual: NDArray[np.uint8]
    counts: NDArray[np.int64]
    labels: NDArray[np.int32]
    roles: NDArray[np.uint8]
    loss: NDArray[np.float64]
    optimal: NDArray[np.bool_]

    @classmethod
    def join(cls, parts: Sequence["ReducedOrders"]) -> "ReducedOrders":
        names = [field.name for field in fields(cls)[1:]]
        arrays = (np.concatenate([getattr(part, name) for part in parts]) for name in names)
        return cls(parts[0].n_labels, *arrays)

    def read(self, reading: str) -> sparse.csr_array:
        """Label vectors, as `read_labels` gives them but sparse."""
        usual, values = (_read_roles(roles, reading) for roles in (self.usual, self.roles))
        values -= usual.repeat(self.counts)
        changes = make_rows(values, self.labels.copy(), self.counts, self.n_labels)
        changes.eliminate_zeros()
        changes.sort_indices()
        if not usual.any():
            return changes
        counts = (usual != 0) * self.n_labels
        every = np.tile(np.arange(self.n_labels, dtype=np.int32), np.count_nonzero(usual))
        return make_rows(usual.repeat(counts), every, counts, self.n_labels) + changes


def _read_roles(roles: NDArray[np.uint8], reading: str) -> NDArray[np.int8]:
    labels = np.empty(len(roles), np.int8)
    decode_roles(roles, labels, *READINGS[reading])
    return labels


def solve_reduced(mixtures: Mixtures, search: Search) -> ReducedOrders:
    """Search each row's core, and again with more labels as long as some are in conflict."""
    budget = search.budget or search.make_budget(mixtures.n_rows)
    rounds = _Rounds(mixtures, search, budget)
    with budget.batch(mixtures.n_rows) as deadline:
        limits = Limits(budget.time_limit, deadline)
        for turn in plan_turns(limits, rounds.n_threads, rounds.count_unproven):
            rounds.search_unproven(turn)
    usual, exceptions = np.asarray(rounds.cores.usual), rounds.cores.list_exceptions()
    return ReducedOrders(mixtures.n_labels, usual, *exceptions, rounds.loss, rounds.optimal)


class _Rounds:
    """The cores of some rows, and their losses."""

    def __init__(self, mixtures: Mixtures, search: Search, budget: Budget) -> None:
        n = mixtures.n_rows
        self.variant, self.budget = search.variant, budget
        self.n_threads = count_threads(search.n_jobs)
        self.cores = Cores(mixtures.make, n, search.variant, MAX_PAIR_LABELS)
        self.sizes, self.loss = np.asarray(self.cores.sizes), np.zeros(n)
        self.is_settled = np.asarray(self.cores.is_settled).view(bool)
        self.optimal = np.asarray(self.cores.is_optimal).view(bool)
        rows = np.arange(n, dtype=np.int64)
        self._spread(lambda piece: self.cores.start(rows[piece]), n)
        if self.sizes.max() > MAX_PAIR_LABELS:
            raise ValueError(
                f"a row has {self.sizes.max() - 1} or more labels with a probability above 1/3, "
                f"past the limit of {MAX_PAIR_LABELS - 1} for finding its order; "
                'predict_marginals (--proba) and rule="f1" (--rule f1) have no such limit'
            )

    def count_unproven(self) -> int:
        return int(np.count_nonzero(~self.optimal))

    def search_unproven(self, limits: Limits) -> None:
        """Settle those rows, each within `limits.each` for all of its rounds together.

        The smallest cores go first, so that those that grow can join a later batch.
        """
        have_orders = self.is_settled.all()
        self.is_settled[:] = self.optimal
        spent = np.zeros(len(self.sizes))
        while not self.is_settled.all():
            waiting = np.flatnonzero(~self.is_settled)
            if have_orders and limits.seconds_left() <= 0:
                return
            size = int(_SIZES[np.searchsorted(_SIZES, self.sizes[waiting].min())])
            rows = waiting[self.sizes[waiting] <= size]
            # A batch has one time limit, so its rows must have about as much of theirs left.
            used = np.minimum(spent[rows], limits.each)
            rows = rows[used <= used.min() + _UNEVEN_SHARE * limits.each]
            rows = rows[: self._count_batch_rows(size)]
            left = max(limits.each - spent[rows].max(), 0)
            spent[rows] += self._search(rows, size, limits._replace(each=left))

    def _count_batch_rows(self, size: int) -> int:
        n_scores = count_pairs(size) * self.variant.n_states
        each = max(_BATCH_SCORES // n_scores, PIECES_PER_WORKER)
        return min(each * self.n_threads, count_rows_that_fit(n_scores))

    def _search(self, rows: NDArray[np.int64], size: int, limits: Limits) -> NDArray[np.float64]:
        """Take these rows one round further, and return each one's seconds."""
        n_settled = int(np.count_nonzero(self.is_settled))

        def report(n_finished: int, n_unproven: int) -> None:
            self.budget.watch(n_settled + n_finished, n_unproven)

        scores = np.empty((len(rows), count_pairs(size), self.variant.n_states))
        self._spread(
            lambda piece: self.cores.write_scores(rows[piece], size, scores[piece]), len(rows)
        )
        instances = Instances.from_scores(scores, self.variant.height)
        found = run_stages(instances, limits, self.n_threads, report)
        self.loss[rows] = -found.objective
        states, proven = found.states, found.to_orders().optimal.view(np.uint8)
        self._spread(
            lambda piece: self.cores.extend(rows[piece], size, states[piece], proven[piece]),
            len(rows),
        )
        return found.seconds

    def _spread(self, work: Callable[[slice], object], n_rows: int) -> None:
        run_pieces(work, cut(n_rows, _PIECE_ROWS), self.n_threads)
