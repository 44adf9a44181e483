"""Timing each solver on ever more labels."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._ext.search.stages import STAGES
from .._solver import Instances
from .._solver.api import run_method
from .._solver.program import MAX_PROGRAM_LABELS
from .._utils.threads import cut
from .._variants import N_STATES, VARIANTS, count_pairs, count_rows_that_fit
from .sources import Source

PAPER_SIZES = (6, 10, 14, 19, 25, 31, 37, 45, 53)
DEFAULT_SIZES = (*PAPER_SIZES, 100, 200, 400, 1000)
SOLVERS = ("auto", "milp", "preorder4mlc-highs", "preorder4mlc-glpk")

# Our solver, where it goes on past a data set's labels.
GENERATED = "auto, generated"

# A batch is made at once, so this bounds by how much its making can overrun the budget.
_BATCH_INSTANCES = 1024
# A competitor cannot be cut short in every phase, so its next time is forecast with this power of
# K, which is about the steepest that the paper reports.
_WORST_EXPONENT = 6
_FIRST_GUESS = (0.001, 10)  # seconds and K

OUT_OF_BUDGET = "the budget was spent"

# A variant and a solver.
Curve = tuple[str, str]


class Dropped(NamedTuple):
    """A point that was asked for and not timed."""

    variant: str
    solver: str
    n_labels: int
    reason: str


@dataclass(frozen=True)
class Timing:
    """The seconds of each instance, and the name of the stage that settled it."""

    solver: str
    variant: str
    n_labels: int
    seconds: NDArray[np.float64]
    stages: list[str]


def installed_solvers() -> list[str]:
    return list(SOLVERS if find_spec("preorder4mlc") else SOLVERS[:2])


def choose_sizes(sizes: Sequence[int], corpus_labels: int | None) -> list[int]:
    if not sizes:
        if corpus_labels is None:
            return list(DEFAULT_SIZES)
        sizes = [*(size for size in DEFAULT_SIZES if size < corpus_labels), corpus_labels]
    if min(sizes) < 3:
        raise ValueError(f"a study needs at least 3 labels; got {min(sizes)}")
    if corpus_labels is not None and max(sizes) > corpus_labels:
        raise ValueError(f"the corpus has {corpus_labels} labels, fewer than {max(sizes)}")
    return sorted(set(sizes))


def run_study(
    source: Source, sizes: Sequence[int], curves: Sequence[Curve], budget: float, time_limit: float
) -> Iterator[Timing | Dropped]:
    """Yield a Timing for each size and curve, or the reason that there is none.

    All solvers get the same instances, on one thread. The budget is shared evenly among the
    points, and what a point leaves goes to the later ones. A point ends when its share is spent,
    after at least one instance. A competitor is dropped once one instance would exceed its share.
    """
    for solver in {solver for _, solver in curves}:
        # The first call of a solver imports it, which is no part of an instance's time.
        _time_batch(np.full((1, 3, 4), 0.25), curves[0][0], solver, time_limit)
    deadline = time.perf_counter() + budget

    # Only one batch is in memory. Where it holds all instances, the curves share it.
    @lru_cache(maxsize=1)
    def take(n_labels: int, start: int, stop: int) -> NDArray[Any]:
        return source.take(n_labels, slice(start, stop))

    last: dict[Curve, Timing] = {}
    dropped: dict[Curve, str] = {}
    for position, n_labels in enumerate(sizes):
        step = min(
            count_rows_that_fit(count_pairs(n_labels) * N_STATES["preorder"]), _BATCH_INSTANCES
        )
        for index, curve in enumerate(curves):
            n_points = sum(other not in dropped for other in curves[index:])
            n_points += sum(
                solver == "auto" or size <= PAPER_SIZES[-1]
                for size in sizes[position + 1 :]
                for _, solver in curves - dropped.keys()
            )
            share = (deadline - time.perf_counter()) / max(n_points, 1)
            reason = _find_obstacle(curve[1], last.get(curve), n_labels, share)
            if reason is not None:
                dropped.setdefault(curve, reason)
            if curve in dropped:
                yield Dropped(*curve, n_labels, dropped[curve])
                continue
            batches = (
                take(n_labels, rows.start, rows.stop) for rows in cut(source.n_instances, step)
            )
            last[curve] = _time_point(batches, n_labels, curve, share, time_limit)
            yield last[curve]


def _find_obstacle(solver: str, last: Timing | None, n_labels: int, share: float) -> str | None:
    if solver != "auto" and n_labels > MAX_PROGRAM_LABELS:
        return f"its limit is {MAX_PROGRAM_LABELS} labels"
    if share <= 0:
        return OUT_OF_BUDGET
    seconds, known_labels = (last.seconds.mean(), last.n_labels) if last else _FIRST_GUESS
    if solver != "auto" and seconds * (n_labels / known_labels) ** _WORST_EXPONENT > share:
        return "one instance was forecast to exceed its share of the budget"
    return None


def _time_point(
    batches: Iterator[NDArray[Any]], n_labels: int, curve: Curve, share: float, time_limit: float
) -> Timing:
    variant, solver = curve
    deadline = time.perf_counter() + share
    time_limit = min(time_limit, max(share, 0.01))
    seconds: list[float] = []
    stages: list[str] = []
    for proba in batches:
        while len(proba):
            # Calls double, but stay within what the instances so far say that there is time for.
            affordable = (deadline - time.perf_counter()) * len(seconds) / (sum(seconds) + 1e-9)
            size = max(1, int(min(len(seconds), affordable)))
            new_seconds, new_stages = _time_batch(proba[:size], variant, solver, time_limit)
            seconds += new_seconds
            stages += new_stages
            proba = proba[len(new_seconds) :]
            if time.perf_counter() >= deadline:
                return Timing(solver, variant, n_labels, np.array(seconds), stages)
    return Timing(solver, variant, n_labels, np.array(seconds), stages)


def _time_batch(
    proba: NDArray[Any], variant: str, solver: str, time_limit: float
) -> tuple[list[float], list[str]]:
    """Each instance's seconds and stage. preorder4mlc is timed on the first alone."""
    if solver in ("auto", "milp"):
        instances = Instances.from_proba(proba, VARIANTS[variant])
        results = run_method(instances, solver, time_limit, n_jobs=1)
        return results.seconds.tolist(), [STAGES[stage] for stage in results.stage]
    from ..compat._reference import time_original

    engine = solver.removeprefix("preorder4mlc-")
    seconds, _ = time_original(proba[:1], VARIANTS[variant], engine, with_encoder=False)
    return [seconds], [""]  # it discards its solver's status
