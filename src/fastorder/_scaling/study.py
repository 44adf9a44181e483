"""Timing each solver on ever more labels."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._ext.search.stages import STAGES
from .._solver import Instances
from .._solver.api import run_method
from .._solver.program import MAX_PROGRAM_LABELS
from .._variants import N_STATES, VARIANTS, count_pairs, count_rows_that_fit
from .sources import Source

PAPER_SIZES = (6, 10, 14, 19, 25, 31, 37, 45, 53)
DEFAULT_SIZES = (*PAPER_SIZES, 100, 200, 400, 1000)
SOLVERS = ("auto", "milp", "preorder4mlc-highs", "preorder4mlc-glpk")

# Our solver, where it goes on past a data set's labels.
GENERATED = "auto, generated"
OURS = ("auto", GENERATED)

# A batch is made at once, so this bounds by how much its making can overrun the budget.
_BATCH_INSTANCES = 1024
# A competitor cannot be cut short in every phase, so its next time is forecast with this power of
# K, which is about the steepest that the paper reports.
_WORST_EXPONENT = 6
_FIRST_GUESS = (0.001, 10)  # seconds and K

OUT_OF_BUDGET = "the budget was spent"


class Curve(NamedTuple):
    """The points to time for one variant and solver."""

    variant: str
    solver: str
    source: Source
    sizes: Sequence[int]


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
    curves: Sequence[Curve], budget: float, time_limit: float
) -> Iterator[Timing | Dropped]:
    """Yield a Timing for each point, or the reason that there is none.

    All solvers run on one thread. The budget is shared evenly among the curves, and what a curve
    leaves goes to the later ones. So ours, which need least, come first.
    """
    for curve in {curve.solver: curve for curve in curves}.values():
        # The first call of a solver imports it, and that of a source prepares it.
        _time_batch(curve.source.take(3, slice(0, 1)), curve, time_limit)
    deadline = time.perf_counter() + budget
    for position, curve in enumerate(sorted(curves, key=lambda curve: curve.solver not in OURS)):
        share = (deadline - time.perf_counter()) / (len(curves) - position)
        yield from _time_curve(curve, share, time_limit)


def _time_curve(curve: Curve, budget: float, time_limit: float) -> Iterator[Timing | Dropped]:
    """Each point's share of the budget is in proportion to its K."""
    deadline = time.perf_counter() + budget
    last = None
    reason = None
    for position, n_labels in enumerate(curve.sizes):
        left = deadline - time.perf_counter()
        reason = reason or _find_obstacle(curve.solver, last, n_labels, left)
        if reason is not None:
            yield Dropped(curve.variant, curve.solver, n_labels, reason)
            continue
        later = curve.sizes[position + 1 :]
        if curve.solver not in OURS:
            later = [size for size in later if size <= PAPER_SIZES[-1]]  # it hardly gets further
        last = _time_point(curve, n_labels, left * n_labels / (n_labels + sum(later)), time_limit)
        yield last


def _find_obstacle(solver: str, last: Timing | None, n_labels: int, left: float) -> str | None:
    if solver not in OURS and n_labels > MAX_PROGRAM_LABELS:
        return f"its limit is {MAX_PROGRAM_LABELS} labels"
    if left <= 0:
        return OUT_OF_BUDGET
    seconds, known_labels = (last.seconds.mean(), last.n_labels) if last else _FIRST_GUESS
    if solver not in OURS and seconds * (n_labels / known_labels) ** _WORST_EXPONENT > left:
        return "one instance was forecast to exceed its share of the budget"
    return None


def _time_point(curve: Curve, n_labels: int, share: float, time_limit: float) -> Timing:
    """The point ends when its share is spent, after at least one instance."""
    deadline = time.perf_counter() + share
    time_limit = min(time_limit, max(share, 0.01))
    step = min(count_rows_that_fit(count_pairs(n_labels) * N_STATES["preorder"]), _BATCH_INSTANCES)
    seconds: list[float] = []
    stages: list[str] = []
    for start in range(0, curve.source.n_instances, step):
        proba = curve.source.take(
            n_labels, slice(start, min(start + step, curve.source.n_instances))
        )
        while len(proba):
            # Calls double, but stay within what the instances so far say that there is time for.
            affordable = (deadline - time.perf_counter()) * len(seconds) / (sum(seconds) + 1e-9)
            size = max(1, int(min(len(seconds), affordable)))
            new_seconds, new_stages = _time_batch(proba[:size], curve, time_limit)
            seconds += new_seconds
            stages += new_stages
            proba = proba[len(new_seconds) :]
            if time.perf_counter() >= deadline:
                return Timing(curve.solver, curve.variant, n_labels, np.array(seconds), stages)
    return Timing(curve.solver, curve.variant, n_labels, np.array(seconds), stages)


def _time_batch(
    proba: NDArray[Any], curve: Curve, time_limit: float
) -> tuple[list[float], list[str]]:
    """Each instance's seconds and stage. preorder4mlc is timed on the first alone."""
    variant = VARIANTS[curve.variant]
    if curve.solver in (*OURS, "milp"):
        method = "auto" if curve.solver in OURS else "milp"
        results = run_method(Instances.from_proba(proba, variant), method, time_limit, n_jobs=1)
        return results.seconds.tolist(), [STAGES[stage] for stage in results.stage]
    from ..compat._reference import time_original

    engine = curve.solver.removeprefix("preorder4mlc-")
    seconds, _ = time_original(proba[:1], variant, engine, with_encoder=False)
    return [seconds], [""]  # it discards its solver's status
