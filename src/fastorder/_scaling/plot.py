"""The studies' log-log plots."""

import io
import math
from collections.abc import Sequence
from typing import Any

from .._utils.extras import import_extra
from .exponent import fit_exponent
from .prediction import Prediction
from .published import Published
from .study import Timing
from .tables import group_curves

_STYLES = {
    "auto": ("fastorder", "#0072B2", "o"),
    "milp": ('method="milp"', "#009E73", "s"),
    "preorder4mlc-highs": ("preorder4mlc, HiGHS", "#D55E00", "^"),
    "preorder4mlc-glpk": ("preorder4mlc, GLPK", "#CC79A7", "v"),
}
_FEW = 30  # instances
_PATH_STYLES = {
    "predict": ("predict", "#0072B2", "o"),
    "dense": ("solve on predict_pair_proba", "#D55E00", "^"),
}


def draw_study(timings: Sequence[Timing], published: Published) -> bytes:
    """A PNG with a panel for each variant."""
    curves = group_curves(timings)
    variants = list(dict.fromkeys(variant for variant, _ in curves))
    solvers = list(dict.fromkeys(solver for _, solver in curves))
    few = min(_FEW, max(len(timing.seconds) for timing in timings))
    n_columns = min(len(variants), 4)
    n_rows = math.ceil(len(variants) / n_columns)
    figure = import_extra("matplotlib.figure", "plot").Figure(
        (max(3.2 * n_columns, 7), 3.3 * n_rows + 1), layout="constrained"
    )
    grid = figure.subplots(n_rows, n_columns, sharex=True, sharey=True, squeeze=False).ravel()
    panels = dict(zip(variants, grid, strict=False))
    legend = {}
    for (variant, solver), curve in curves.items():
        name, colour, marker = _STYLES[solver]
        sizes = [timing.n_labels for timing in curve]
        means = [timing.seconds.mean() for timing in curve]
        (legend[name],) = panels[variant].loglog(sizes, means, color=colour, marker=marker, ms=4)
        if exponent := fit_exponent(curve):
            margin = "" if math.isnan(exponent.margin) else f" ± {exponent.margin:.1f}"
            place = (0.03, 0.92 - 0.07 * solvers.index(solver))
            panels[variant].annotate(
                f"{exponent.value:.1f}{margin}", place, xycoords="axes fraction", color=colour
            )
        for timing in curve:
            if len(timing.seconds) < few:
                panels[variant].annotate(
                    len(timing.seconds),
                    (timing.n_labels, timing.seconds.mean()),
                    (0, -11 - 7 * solvers.index(solver)),  # curves often lie on each other
                    textcoords="offset points",
                    ha="center",
                    color=colour,
                    fontsize=7,
                )
            if "unproven" in timing.stages:
                (legend["cut off by the time limit"],) = panels[variant].plot(
                    timing.n_labels, timing.seconds.mean(), "kx", ms=9
                )
    for (variant, solver), points in published.items():
        if variant in panels:
            name, colour, marker = _STYLES[solver]
            (legend[f"{name}: published, on another machine"],) = panels[variant].loglog(
                *zip(*sorted(points), strict=True), f":{marker}", color=colour, ms=4, mfc="none"
            )
    ticks: list[int] = []
    for size in sorted({timing.n_labels for timing in timings}, reverse=True):
        if not ticks or size < 0.62 * ticks[-1]:
            ticks.append(size)
    for variant, axes in panels.items():
        axes.set_title(variant)
        axes.grid(alpha=0.3)
        axes.set_ymargin(0.12)
        axes.set_xticks(ticks, list(map(str, ticks)))
        axes.tick_params(axis="x", which="minor", labelbottom=False)
    for axes in grid[len(variants) :]:
        axes.set_visible(False)
    figure.supxlabel(
        "labels, K\nTop left: the exponent of K, with its 95% interval.\n"
        f"A point has at least {few} instances, or else their number below it.",
        fontsize="medium",
    )
    figure.supylabel("mean seconds per instance", fontsize="medium")
    figure.legend(legend.values(), legend, loc="outside upper center", ncols=max(2, n_columns - 1))
    return _render(figure)


def draw_predictions(points: Sequence[Prediction]) -> bytes:
    """A PNG with a line for each variant and path."""
    figure = import_extra("matplotlib.figure", "plot").Figure((7, 4), layout="constrained")
    axes = figure.subplots()
    legend = {}
    for path, (name, colour, marker) in _PATH_STYLES.items():
        for variant in dict.fromkeys(point.variant for point in points):
            curve = [point for point in points if (point.variant, point.path) == (variant, path)]
            sizes, seconds = [p.n_labels for p in curve], [p.seconds_per_row for p in curve]
            (legend[name],) = axes.loglog(sizes, seconds, color=colour, marker=marker, ms=4, lw=1)
    axes.set(xlabel="labels, K", ylabel="seconds per row", title="Joint forest, a line per variant")
    axes.grid(alpha=0.3)
    axes.legend(legend.values(), legend)
    return _render(figure)


def _render(figure: Any) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=100)
    return image.getvalue()
