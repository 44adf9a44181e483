"""Timing each solver on ever more labels."""

import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._ext.search.stages import STAGES
from .._solver import Instances
from .._solver.api import run_method
from .._solver.program import MAX_PROGRAM_LABELS
from .._variants import VARIANTS, Variant, count_pairs
from .generator import generate_proba

PAPER_SIZES = (6, 10, 14, 19, 25, 31, 37, 45, 53)
DEFAULT_SIZES = (*PAPER_SIZES, 100, 200, 400, 1000)
SOLVERS = ("auto", "milp", "preorder4mlc-highs", "preorder4mlc-glpk")

# Instances at one size are limited to this many pairs in all, which is 320 MB.
_MOST_PAIRS = 20_000_000
# A competitor cannot be cut short in every phase, so its next time is forecast with this power of
# K, which is about the steepest that the paper reports.
_WORST_EXPONENT = 6
_FIRST_GUESS = (0.001, 10)  # seconds and K

# Making a size's instances may take this much of the time that is left for each size.
_MAKING_SHARE = 0.25

OUT_OF_BUDGET = "the budget was spent"

# Given K, and the seconds that making them may take.
Source = Callable[[int, float], NDArray[Any]]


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


def generated_instances(n: int, noise: float, seed: int) -> Source:
    if not 0 <= noise <= 0.5:
        raise ValueError(f"noise must be between 0 and 0.5; got {noise}")
    return lambda size, seconds: generate_proba(_afford(n, size), size, noise, seed, seconds)


def corpus_instances(proba: NDArray[Any], n: int, seed: int) -> tuple[Source, int]:
    """The corpus on random subsets of its labels, and its number of labels."""
    batch = Instances.from_proba(proba, Variant())
    if len(batch.values) == 0:
        raise ValueError("the corpus has no instances")
    first, second = np.triu_indices(batch.n_labels, 1)

    def select(n_labels: int, seconds: float) -> NDArray[Any]:
        # Labels keep their order, so pairs keep their orientation.
        chosen = np.random.default_rng([seed, n_labels]).permutation(batch.n_labels) < n_labels
        pairs = np.flatnonzero(chosen[first] & chosen[second])
        return batch.values[: _afford(n, n_labels)].take(pairs, axis=1)

    return select, batch.n_labels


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
    instances: Source,
    sizes: Sequence[int],
    variants: Sequence[str],
    solvers: Sequence[str],
    budget: float,
    time_limit: float,
) -> Iterator[Timing | Dropped]:
    """Yield a Timing for each size, variant and solver, or the reason that there is none.

    All solvers get the same instances, on one thread. The budget is shared evenly among the
    points, and what a point leaves goes to the later ones. A point ends when its share is spent,
    after at least one instance. A competitor is dropped once one instance would exceed its share.
    """
    deadline = time.perf_counter() + budget
    curves = list(itertools.product(variants, solvers))
    last: dict[tuple[str, str], Timing] = {}
    dropped: dict[tuple[str, str], str] = {}
    for position, n_labels in enumerate(sizes):
        left = deadline - time.perf_counter()
        if left <= 0:
            dropped = dict.fromkeys(curves, OUT_OF_BUDGET) | dropped
        if len(dropped) < len(curves):
            proba = instances(n_labels, _MAKING_SHARE * left / (len(sizes) - position))
        for index, curve in enumerate(curves):
            n_points = sum(other not in dropped for other in curves[index:])
            n_points += sum(
                name == "auto" or size <= PAPER_SIZES[-1]
                for size in sizes[position + 1 :]
                for _, name in curves - dropped.keys()
            )
            share = (deadline - time.perf_counter()) / max(n_points, 1)
            if reason := _find_obstacle(curve[1], last.get(curve), n_labels, share):
                dropped.setdefault(curve, reason)
            if curve in dropped:
                yield Dropped(*curve, n_labels, dropped[curve])
            else:
                last[curve] = _time_point(proba, n_labels, *curve, share, time_limit)
                yield last[curve]


def _afford(n: int, n_labels: int) -> int:
    return min(n, _MOST_PAIRS // count_pairs(n_labels))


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
    proba: NDArray[Any], n_labels: int, variant: str, solver: str, share: float, time_limit: float
) -> Timing:
    deadline = time.perf_counter() + share
    seconds: list[float] = []
    stages: list[str] = []
    while len(seconds) < len(proba) and (not seconds or time.perf_counter() < deadline):
        done = len(seconds)
        if solver in ("auto", "milp"):
            # Batches double, but stay within what the instances so far say that there is time for.
            affordable = (deadline - time.perf_counter()) * done / (sum(seconds) + 1e-9)
            size = max(1, min(done, int(affordable)))
            batch = Instances.from_proba(proba[done : done + size], VARIANTS[variant])
            results = run_method(batch, solver, min(time_limit, max(share, 0.01)), n_jobs=1)
            seconds.extend(results.seconds)
            stages.extend(STAGES[stage] for stage in results.stage)
        else:
            from ..compat._reference import time_original

            engine = solver.removeprefix("preorder4mlc-")
            one = proba[done : done + 1]
            seconds.append(time_original(one, VARIANTS[variant], engine, with_encoder=False)[0])
            stages.append("")  # it discards its solver's status
    return Timing(solver, variant, n_labels, np.array(seconds), stages)
