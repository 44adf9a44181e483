"""The study's results as tables."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from .._ext.search.stages import STAGES
from .study import Dropped, Timing


def group_curves(timings: Sequence[Timing]) -> dict[tuple[str, str], list[Timing]]:
    curves: dict[tuple[str, str], list[Timing]] = {}
    for timing in timings:
        curves.setdefault((timing.variant, timing.solver), []).append(timing)
    return curves


def fit_exponent(curve: Sequence[Timing]) -> float | None:
    """The slope of log mean time against log K, by least squares."""
    if len(curve) < 2:
        return None
    points = np.log([(timing.n_labels, timing.seconds.mean()) for timing in curve])
    return float(np.polyfit(points[:, 0], points[:, 1], 1)[0])


def summary_rows(timings: Sequence[Timing]) -> Iterator[list[object]]:
    times = [f"{name}_seconds" for name in ("mean", "median", "p95", "worst")]
    yield ["variant", "solver", "n_labels", "instances", *times, "share_proven", *STAGES]
    for curve in group_curves(timings).values():
        for timing in curve:
            n = len(timing.seconds)
            figures = [timing.seconds.mean(), *np.percentile(timing.seconds, [50, 95, 100])]
            counts = [timing.stages.count(stage) for stage in STAGES]
            proofs = [round(1 - counts[0] / n, 4), *counts]
            yield [
                *(timing.variant, timing.solver, timing.n_labels, n),
                *(f"{figure:.4g}" for figure in figures),
                *(proofs if any(counts) else [""] * len(proofs)),
            ]


def instance_rows(timings: Sequence[Timing]) -> Iterator[list[object]]:
    yield ["variant", "solver", "n_labels", "instance", "seconds", "stage"]
    for timing in timings:
        for instance, (seconds, stage) in enumerate(
            zip(timing.seconds, timing.stages, strict=True)
        ):
            yield [
                timing.variant,
                timing.solver,
                timing.n_labels,
                instance,
                f"{seconds:.4g}",
                stage,
            ]


def exponent_rows(timings: Sequence[Timing]) -> Iterator[list[object]]:
    yield ["variant", "solver", "smallest_n_labels", "largest_n_labels", "exponent"]
    for (variant, solver), curve in group_curves(timings).items():
        exponent = fit_exponent(curve)
        sizes = curve[0].n_labels, curve[-1].n_labels
        yield [variant, solver, *sizes, "" if exponent is None else round(exponent, 2)]


def describe_dropped(points: Sequence[Dropped]) -> Iterator[str]:
    """A line for each solver, reason and list of sizes, which names its variants."""
    sizes = defaultdict(list)
    for point in points:
        sizes[point.solver, point.reason, point.variant].append(str(point.n_labels))
    variants = defaultdict(list)
    for (solver, reason, variant), own in sizes.items():
        variants[f"{solver} at K = {', '.join(own)}", reason].append(variant)
    for (where, reason), names in variants.items():
        yield f"Left out {where} ({', '.join(names)}): {reason}"
