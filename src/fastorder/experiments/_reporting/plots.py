"""The report's figures. Colour tells the kind of method, and the marker its variant."""

import io
import math
from collections.abc import Iterator
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._utils.extras import import_extra
from ..._variants import VARIANTS
from .._running.noise import Level, list_rates, spell_level
from .comparison import Comparison
from .ranks import Ranking

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_COLUMNS = 3
_NAME_LENGTH = 36
# Users' names are never formulas.
_PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
# Okabe and Ito's colours, which colour-blind readers can tell apart.
_ORDER_COLOURS = {"preorder": "#0072B2", "partial": "#D55E00"}
_BASELINE_STYLES = {
    "BR": ("#000000", "x"),
    "CC": ("#009E73", "^"),
    "ECC": ("#009E73", "v"),
    "CLR": ("#CC79A7", "+"),
    "CLR-original": ("#CC79A7", "D"),
    "BR-tuned": ("#000000", "X"),
    "corrected": ("#E69F00", "*"),
    "corrected-missing": ("#E69F00", "d"),
    "corrected-both": ("#E69F00", "H"),
    "corrected-macro": ("#E69F00", "8"),
}
# For the user's estimators. The lengths share no factor, so twenty differ in one or the other.
_OTHER_COLOURS = ("#56B4E9", "#999999", "#882255", "#999933")
_OTHER_MARKERS = "P<>ph"


def draw_figures(comparison: Comparison) -> dict[str, "Figure"]:
    """The figures for which there are results, by name."""
    figures = {"noise": _draw_noise(comparison)}
    if not np.isnan(comparison.gain).all():
        figures["abstention"] = _draw_abstention(comparison)
    rankings = comparison.rankings()
    if len(comparison.methods) > 1 and rankings:
        figures["ranks"] = _draw_ranks(comparison, rankings)
    return figures


def render(figure: "Figure", suffix: str) -> bytes:
    content = io.BytesIO()
    # TrueType, since publishers refuse the Type 3 fonts that a PDF would get.
    with import_extra("matplotlib", "plot").rc_context({"pdf.fonttype": 42}):
        figure.savefig(content, format=suffix, dpi=120)
    return content.getvalue()


def _draw_noise(comparison: Comparison) -> "Figure":
    levels, n_methods = comparison.noise, len(comparison.methods)
    # Levels of several rates lie on no one scale, so they are spaced evenly.
    paired = any(isinstance(level, tuple) for level in levels)
    ticks = np.arange(len(levels), dtype=float) if paired else np.array(levels)
    # Side by side, so that no method's bar hides another's.
    gap = np.diff(ticks).min(initial=1.0)
    shifts = (np.arange(n_methods) - (n_methods - 1) / 2) * gap * min(0.03, 0.4 / n_methods)
    x = np.broadcast_to(ticks[:, None, None] + shifts, comparison.mean.shape)
    figure = _draw_panels(comparison, x, comparison.mean, comparison.std)
    hidden = " and hidden" * any(list_rates(level)[2] for level in levels)
    kinds = f" (zeros:ones{':hidden' * bool(hidden)})" * paired
    figure.supxlabel(f"share of training labels flipped{hidden}{kinds}")
    figure.supylabel(f"{comparison.metric} (mean ± standard deviation)")
    for axes in figure.axes:
        if paired or len(levels) <= 6:
            names = [spell_level(level, "g") for level in levels]
            axes.set_xticks(ticks, names, rotation=45 * (paired and len(levels) > 4))
    return figure


def _draw_abstention(comparison: Comparison) -> "Figure":
    figure = _draw_panels(comparison, comparison.abstained, comparison.gain)
    figure.supxlabel("share of cells abstained on (larger marks: more noise)")
    figure.supylabel(f"gain in {comparison.metric}")
    sizes = np.linspace(25, 110, len(comparison.noise))
    for axes in figure.axes:
        for line in axes.lines:
            line.set_markersize(0)
            axes.scatter(
                *line.get_data(),
                s=sizes,
                marker=line.get_marker(),
                facecolors=line.get_markerfacecolor(),
                edgecolors=line.get_color(),
            )
        axes.axhline(0, color="grey", linewidth=0.8)
        axes.axvline(0, color="grey", linewidth=0.8)
    return figure


def _draw_panels(comparison: Comparison, x: Any, y: Any, spread: Any = None) -> "Figure":
    """One panel per data set, with one line per method through its noise levels."""
    columns = min(len(comparison.datasets), _COLUMNS)
    rows = math.ceil(len(comparison.datasets) / columns)
    shown = np.flatnonzero(~np.isnan(y).all(axis=(0, 1)))
    figure = _new_figure(3.8 * columns + 2, max(3 * rows + 0.9, 0.22 * len(shown) + 0.5))
    styles = _styles(comparison.methods)
    for dataset, name in enumerate(comparison.datasets):
        axes = figure.add_subplot(rows, columns, dataset + 1)
        axes.set_title(_shorten(name), **_PLAIN)
        axes.grid(alpha=0.25)
        for method in shown:
            at, style = np.s_[:, dataset, method], styles[method]
            axes.plot(x[at], y[at], linewidth=1.2, **style)
            if spread is not None:
                low, high = y[at] - spread[at], y[at] + spread[at]
                axes.vlines(x[at], low, high, style["color"], linewidth=0.8, alpha=0.6)
    # The names are set afterwards, since a legend leaves out one that starts with an underscore.
    legend = figure.legend(axes.lines, [""] * len(shown), loc="outside right upper", frameon=False)
    for text, method in zip(legend.get_texts(), shown, strict=True):
        text.set(text=_shorten(comparison.methods[method]), **_PLAIN)
    return figure


def _draw_ranks(comparison: Comparison, rankings: dict[Level, Ranking]) -> "Figure":
    height = 1.9 + 0.16 * len(comparison.methods)
    figure = _new_figure(8, height * len(rankings))
    for panel, (noise, ranking) in enumerate(rankings.items(), 1):
        axes = figure.add_subplot(len(rankings), 1, panel)
        title = f"Average rank by {comparison.metric}, noise {spell_level(noise, 'g')}"
        if ranking.critical_difference is not None:
            title += (
                f"\n{ranking.n_datasets} data sets, Friedman p = {ranking.p_value:.2g}, "
                f"critical difference {ranking.critical_difference:.2f}"
            )
        axes.set_title(title)
        _draw_critical_difference(axes, comparison.methods, ranking)
    return figure


def _draw_critical_difference(axes: "Axes", methods: tuple[str, ...], ranking: Ranking) -> None:
    """Names hang from the axis of ranks; a bar joins methods that cannot be told apart."""
    k, groups, styles = len(methods), ranking.groups(), _styles(methods)
    for row, span in enumerate(groups, 1):
        axes.plot(span, [row / 2] * 2, color="black", linewidth=3.5, solid_capstyle="round")
    top, half = len(groups) / 2 + 1, math.ceil(k / 2)
    for place, method in enumerate(np.argsort(ranking.ranks, kind="stable")):
        rank, left = ranking.ranks[method], place < half
        depth = top + (place if left else k - 1 - place)
        edge = 0.7 if left else k + 0.3
        colour = styles[method]["color"]
        axes.plot([rank, rank, edge], [0, depth, depth], color=colour, linewidth=1, zorder=1)
        name = f" {_shorten(methods[method])} ({rank:.2f}) "
        axes.text(edge, depth, name, ha="right" if left else "left", va="center", **_PLAIN)
    axes.set(xlim=(0.7, k + 0.3), ylim=(top + half - 0.5, 0), xticks=range(1, k + 1), yticks=[])
    axes.xaxis.tick_top()
    axes.spines[["left", "right", "bottom"]].set_visible(False)
    axes.spines["top"].set_bounds(1, k)


def _new_figure(width: float, height: float) -> "Figure":
    """Without pyplot, which would need a display backend and keep every figure alive."""
    return import_extra("matplotlib.figure", "plot").Figure((width, height), layout="constrained")


def _shorten(name: str) -> str:
    name = " ".join(name.split())
    return name if len(name) <= _NAME_LENGTH else f"{name[:16]}...{name[-16:]}"


def _styles(methods: tuple[str, ...]) -> list[dict[str, Any]]:
    spare = zip(cycle(_OTHER_COLOURS), cycle(_OTHER_MARKERS), strict=False)
    return [_style(method, spare) for method in methods]


def _style(method: str, spare: Iterator[tuple[str, str]]) -> dict[str, Any]:
    if method not in VARIANTS:
        colour, marker = _BASELINE_STYLES.get(method) or next(spare)
        return {"label": method, "color": colour, "marker": marker, "linestyle": ":"}
    variant = VARIANTS[method]
    colour = _ORDER_COLOURS[variant.order]
    return {
        "label": method,
        "color": colour,
        "marker": "o" if variant.target == "hamming" else "s",
        "markerfacecolor": "none" if variant.height else colour,
        "linestyle": "--" if variant.height else "-",
    }
