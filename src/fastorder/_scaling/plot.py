"""The studies' log-log plots."""

import io
from collections.abc import Sequence
from typing import Any

from .._utils.extras import import_extra
from .prediction import Prediction
from .published import Published
from .study import GENERATED, OURS, Timing
from .tables import group_curves

_STYLES = {
    "auto": ("fastorder", "#0072B2", "o"),
    "milp": ('method="milp"', "#009E73", "s"),
    "preorder4mlc-highs": ("preorder4mlc, HiGHS", "#D55E00", "^"),
    "preorder4mlc-glpk": ("preorder4mlc, GLPK", "#CC79A7", "v"),
}
_PATH_STYLES = {
    "predict": ("predict", "#0072B2", "o"),
    "dense": ("solve on predict_pair_proba", "#D55E00", "^"),
}


def draw_solvers(timings: Sequence[Timing], published: Published, title: str) -> bytes:
    """A PNG with a line for each solver, under the variant that was timed first."""
    variant = timings[0].variant
    axes = _make_axes(f"{title}, {variant}", "mean time for one instance")
    for (curve_variant, solver), curve in group_curves(timings).items():
        if curve_variant != variant:
            continue
        if solver == GENERATED:
            name, colour, marker = _STYLES["auto"]
            _draw_curve(axes, curve, f"{name}, generated instances", f"--{marker}", colour)
        else:
            name, colour, marker = _STYLES[solver]
            _draw_curve(axes, curve, name, f"-{marker}", colour)
    for (curve_variant, solver), points in published.items():
        if curve_variant == variant:
            name, colour, marker = _STYLES[solver]
            sizes, seconds = zip(*sorted(points), strict=True)
            style = {"color": colour, "ms": 4, "mfc": "none", "lw": 1}
            axes.plot(sizes, seconds, f":{marker}", label=f"{name}, as published", **style)
    return _render(axes)


def draw_variants(timings: Sequence[Timing], title: str) -> bytes:
    """A PNG with a line for each variant, under our solver. Generated instances are dashed."""
    axes = _make_axes(title, "mean time for one instance")
    variants = list(dict.fromkeys(timing.variant for timing in timings))
    for (variant, solver), curve in group_curves(timings).items():
        if solver in OURS:
            line = "-o" if solver == "auto" else "--o"
            _draw_curve(axes, curve, variant, line, f"C{variants.index(variant)}")
    return _render(axes)


def draw_predictions(points: Sequence[Prediction]) -> bytes:
    """A PNG with a line for each variant and path."""
    axes = _make_axes("Joint forest, a line for each variant", "time for one row")
    for path, (name, colour, marker) in _PATH_STYLES.items():
        for variant in dict.fromkeys(point.variant for point in points):
            curve = [point for point in points if (point.variant, point.path) == (variant, path)]
            sizes = [point.n_labels for point in curve]
            seconds = [point.seconds_per_row for point in curve]
            axes.plot(sizes, seconds, label=name, color=colour, marker=marker, ms=4, lw=1)
    return _render(axes)


def _make_axes(title: str, time_label: str) -> Any:
    figure = import_extra("matplotlib.figure", "plot").Figure((8, 4.8), layout="constrained")
    axes = figure.subplots()
    axes.set(xscale="log", yscale="log", xlabel="labels, K", ylabel=time_label)
    axes.set_title(title, parse_math=False)
    axes.grid(alpha=0.3)
    return axes


def _draw_curve(axes: Any, curve: Sequence[Timing], name: str, line: str, colour: str) -> None:
    sizes = [timing.n_labels for timing in curve]
    means = [timing.seconds.mean() for timing in curve]
    axes.plot(sizes, means, line, color=colour, ms=4, label=name)
    for timing, mean in zip(curve, means, strict=True):
        if "unproven" in timing.stages:
            axes.plot(timing.n_labels, mean, "kx", ms=9, label="cut off by the time limit")


def _name_time(seconds: float, position: int) -> str:
    for unit, size in ("s", 1), ("ms", 1e-3):
        if seconds > 0.99 * size:
            return f"{seconds / size:g} {unit}"
    return f"{seconds / 1e-6:g} µs"


def _render(axes: Any) -> bytes:
    ticker = import_extra("matplotlib.ticker", "plot")
    low, high = axes.get_xlim()
    axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if high < 1000 * low else (1,)))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_formatter(ticker.NullFormatter())
    axes.yaxis.set_major_formatter(_name_time)
    axes.yaxis.set_minor_formatter(ticker.NullFormatter())
    legend: dict[str, Any] = {}
    for line, name in zip(*axes.get_legend_handles_labels(), strict=True):
        legend.setdefault(name, line)
    axes.legend(legend.values(), legend, fontsize="small")
    image = io.BytesIO()
    axes.figure.savefig(image, format="png", dpi=110)
    return image.getvalue()
