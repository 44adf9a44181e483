"""The study's results as tables."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from .._ext.search.stages import STAGES
from .exponent import fit_exponent
from .study import Dropped, Timing


def group_curves(timings: Sequence[Timing]) -> dict[tuple[str, str], list[Timing]]:
    curves: dict[tuple[str, str], list[Timing]] = {}
    for timing in timings:
        curves.setdefault((timing.variant, timing.solver), []).append(timing)
    return curves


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
    yield [
        *("variant", "solver", "smallest_n_labels", "largest_n_labels"),
        *("exponent", "exponent_low", "exponent_high", "fewest_instances"),
    ]
    for (variant, solver), curve in group_curves(timings).items():
        value, margin = fit_exponent(curve) or (np.nan, np.nan)
        figures = value, value - margin, value + margin
        yield [
            *(variant, solver, curve[0].n_labels, curve[-1].n_labels),
            *("" if np.isnan(figure) else round(figure, 2) for figure in figures),
            min(len(timing.seconds) for timing in curve),
        ]


def describe_curves(timings: Sequence[Timing]) -> Iterator[str]:
    """Two lines for each variant and solver: its last time and exponent, and what they rest on."""
    for (variant, solver), curve in group_curves(timings).items():
        last = curve[-1]
        line = f"{variant:<7} {solver:<19}{1e3 * last.seconds.mean():10.3f} ms"
        line += f" at K = {last.n_labels:<5}"
        exponent = fit_exponent(curve)
        if exponent is None:
            line += "(these points support no exponent)"
        else:
            value, margin = exponent
            line += f"~ K^{value:.1f} (95%: {value - margin:.1f} to {value + margin:.1f})"
        yield line
        runs = itertools.groupby(curve, lambda timing: len(timing.seconds))
        yield "        instances: " + "; ".join(
            f"{count} at K = {', '.join(str(timing.n_labels) for timing in run)}"
            for count, run in runs
        )


def describe_dropped(points: Sequence[Dropped]) -> Iterator[str]:
    """A line for each solver, reason and list of sizes, which names its variants."""
    sizes = defaultdict(list)
    for point in points:
        sizes[point.solver, point.reason, point.variant].append(str(point.n_labels))
    variants = defaultdict(list)
    for (solver, reason, variant), left_out in sizes.items():
        variants[f"{solver} at K = {', '.join(left_out)}", reason].append(variant)
    for (where, reason), names in variants.items():
        yield f"Left out {where} ({', '.join(names)}): {reason}"
