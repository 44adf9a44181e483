"""The order of the highest F1, as a ratio of expectations.

A pair is strict if one of its labels is over the other. An order with N strict pairs, whose
states have the probabilities H in all, has the ratio 2 H / (E + N), where E is the expected number
of strict pairs. It exceeds t exactly if 2 H - t N exceeds t E, and 2 H - t N is a sum of scores.
So each solve either finds a better ratio or proves that there is none (Dinkelbach, 1967).
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from .._ext.search.problem import ABSOLUTE_TOLERANCE
from .._ext.search.screen import SUM_SLACK
from .._ranks import INCOMPARABLE, OVER, TIED, UNDER
from .._utils.threads import cut
from .._variants import count_rows_that_fit
from .budget import Limits
from .instances import Instances
from .results import Results

Floats = NDArray[np.float64]
Rows = NDArray[np.int64]
Report = Callable[[int, int], object]

# A row may get this share of its time limit less than is left of it.
_UNEVEN_SHARE = 1 / 16
# The numbers that are held at once for each pair.
_VALUES_PER_PAIR = 16


def _report_nothing(n_finished: int, n_unproven: int) -> None:
    pass


def run_f1(
    run: Callable[..., Results],
    instances: Instances,
    limits: Limits,
    n_threads: int,
    report: Report = _report_nothing,
) -> Results:
    """Solve with `run`, which takes the same arguments and maximises sums of scores."""
    results = Results(instances)
    step = max(count_rows_that_fit(_VALUES_PER_PAIR * instances.values.shape[1]), n_threads)

    def report_piece(n_before: int, n_finished: int, n_unproven: int) -> None:
        report(n_before + n_finished, n_unproven + int(np.sum(results.stage[:n_before] == 0)))

    for piece in cut(len(instances), step):
        positions = np.arange(piece.start, piece.stop)
        search = _RatioSearch(instances.take(positions), run, limits, n_threads)
        search.maximise(partial(report_piece, piece.start))
        if instances.order == "preorder":
            search.add_ties()
        for field in ("states", "objective", "bound", "stage", "seconds"):
            getattr(results, field)[piece] = getattr(search.best, field)
    return results


class _RatioSearch:
    """Some rows, with the `best` order and bound so far of each."""

    def __init__(
        self, instances: Instances, run: Callable[..., Results], limits: Limits, n_threads: int
    ) -> None:
        self.run, self.limits, self.n_threads = run, limits, n_threads
        self.height = instances.height
        self.proba = instances.values[instances.chosen].astype(np.float64, copy=False)
        totals = np.einsum("rps->rp", self.proba)
        if not (self.proba.min(initial=0) >= 0 and (abs(totals - 1) <= SUM_SLACK).all()):
            instances.raise_first_fault()
        self.expected = (self.proba[..., OVER] + self.proba[..., UNDER]).sum(axis=1)
        self.best = Results(instances)
        self.best.states[:] = INCOMPARABLE
        self.best.objective[:] = self.expected == 0
        self.best.bound[:] = self._bound_without_transitivity()

    def maximise(self, report: Report) -> None:
        """The strict pairs of any preorder form a partial order, so only those are searched.

        `report` follows the first solve, which has all the rows.
        """
        guesses = self.best.bound.copy()
        is_open = np.ones(len(guesses), bool)
        while is_open.any():
            rows = self._choose_batch(is_open)
            scores = np.zeros((len(rows), self.proba.shape[1], 3))
            for state in (OVER, UNDER):
                scores[..., state] = 2 * self.proba[rows, :, state] - guesses[rows, None]
            found = self._solve(rows, scores, report)
            report = _report_nothing
            self._keep_better(rows, found, guesses[rows])
            is_proven = self.best.bound[rows] - self.best.objective[rows] <= ABSOLUTE_TOLERANCE
            self.best.stage[rows] = np.maximum(found.stage, 1) * is_proven
            is_new = self.best.objective[rows] != guesses[rows]
            is_open[rows] = ~is_proven & is_new & (found.stage != 0)
            guesses[rows] = self.best.objective[rows]

    def add_ties(self) -> None:
        """Ties do not change the ratio. Take the likeliest that go with the strict pairs."""
        is_free = self.best.states == INCOMPARABLE
        gains = self.proba[..., TIED] - self.proba[..., INCOMPARABLE]
        is_open = (is_free & (gains > 0)).any(axis=1)
        while is_open.any():
            rows = self._choose_batch(is_open)
            scores = np.where(np.eye(4, dtype=bool), 0, -np.inf)[self.best.states[rows]]
            scores[..., TIED] = np.where(is_free[rows], gains[rows], -np.inf)
            found = self._solve(rows, scores)
            has_gain = found.objective > 0
            self.best.states[rows[has_gain]] = found.states[has_gain]
            is_open[rows] = False

    def _bound_without_transitivity(self) -> Floats:
        """The best ratio of any states. The same method finds it, with no search."""
        likelier = 2 * np.maximum(self.proba[..., OVER], self.proba[..., UNDER])
        ratios = np.zeros(len(likelier))
        while True:
            is_chosen = likelier > ratios[:, None]
            better = _divide((likelier * is_chosen).sum(1), self.expected + is_chosen.sum(1))
            if (better <= ratios).all():
                return ratios
            ratios = np.maximum(ratios, better)

    def _choose_batch(self, is_open: NDArray[np.bool_]) -> Rows:
        """A batch has one time limit, so its rows must have about as much of theirs left."""
        seconds = self.best.seconds
        most = seconds[is_open].min() + _UNEVEN_SHARE * self.limits.each
        return np.flatnonzero(is_open & (seconds <= most))

    def _solve(self, rows: Rows, scores: Floats, report: Report = _report_nothing) -> Results:
        left = max(self.limits.each - self.best.seconds[rows].max(), 0)
        instances = Instances.from_scores(scores, self.height)
        found = self.run(instances, self.limits._replace(each=left), self.n_threads, report)
        self.best.seconds[rows] += found.seconds
        return found

    def _keep_better(self, rows: Rows, found: Results, guesses: Floats) -> None:
        best, expected = self.best, self.expected[rows]
        hits = self.proba[rows, :, OVER] * (found.states == OVER)
        hits += self.proba[rows, :, UNDER] * (found.states == UNDER)
        n_strict = (found.states < INCOMPARABLE).sum(axis=1)
        ratios = _divide(2 * hits.sum(axis=1), expected + n_strict)
        is_better = ratios > best.objective[rows]
        best.states[rows[is_better]] = found.states[is_better]
        best.objective[rows[is_better]] = ratios[is_better]
        # Every order has 2 H - t (E + N) <= excess. So one with N >= 1 has a ratio of at most
        # t + excess / (E + 1), or t if the excess is negative. The one with N = 0 is the first.
        excess = np.maximum(found.bound - guesses * expected, 0)
        bounds = np.minimum(best.bound[rows], guesses + excess / (expected + 1))
        best.bound[rows] = np.maximum(bounds, best.objective[rows])


def _divide(twice_hits: Floats, sizes: Floats) -> Floats:
    """As in `metrics.order_f_score`, the F1 is 1 if nothing is true and nothing is chosen."""
    return np.divide(twice_hits, sizes, out=np.ones(len(sizes)), where=sizes > 0)
