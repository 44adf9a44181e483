"""The report's figures. Colour tells the kind of method, and the marker its variant."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from .._utils.extras import import_extra
from .._variants import VARIANTS
from ._comparison import Comparison
from ._ranks import Ranking

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_COLUMNS = 3
_TITLE_LENGTH = 36
# Okabe and Ito's colours, which colour-blind readers can tell apart.
_ORDER_COLOURS = {"preorder": "#0072B2", "partial": "#D55E00"}
_BASELINE_STYLES = {
    "BR": ("#000000", "x"),
    "CC": ("#009E73", "^"),
    "ECC": ("#009E73", "v"),
    "CLR": ("#CC79A7", "+"),
    "CLR-original": ("#CC79A7", "D"),
}


def draw_figures(comparison: Comparison) -> dict[str, "Figure"]:
    """The figures for which there are results, by name."""
    figures = {"noise": _draw_noise(comparison)}
    if not np.isnan(comparison.gain).all():
        figures["abstention"] = _draw_abstention(comparison)
    if len(comparison.methods) > 1 and (rankings := comparison.rankings()):
        figures["ranks"] = _draw_ranks(comparison, rankings)
    return figures


def _draw_noise(comparison: Comparison) -> "Figure":
    noise = np.broadcast_to(np.array(comparison.noise)[:, None, None], comparison.mean.shape)
    figure = _draw_panels(comparison, noise, comparison.mean)
    figure.supxlabel("share of training labels flipped")
    figure.supylabel(comparison.metric)
    for axes in figure.axes:
        if len(comparison.noise) <= 6:
            axes.set_xticks(comparison.noise)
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


def _draw_panels(comparison: Comparison, x: Any, y: Any) -> "Figure":
    """One panel per data set, with one line per method through its noise levels."""
    columns = min(len(comparison.datasets), _COLUMNS)
    rows = math.ceil(len(comparison.datasets) / columns)
    figure = _new_figure(3.8 * columns + 2, 3 * rows + 0.9)
    shown = np.flatnonzero(~np.isnan(y).all(axis=(0, 1)))
    for dataset, name in enumerate(comparison.datasets):
        axes = figure.add_subplot(rows, columns, dataset + 1)
        title = name if len(name) <= _TITLE_LENGTH else f"{name[:16]}...{name[-16:]}"
        axes.set_title(title, parse_math=False, usetex=False)
        axes.grid(alpha=0.25)
        for method in shown:
            style = _style(comparison.methods[method])
            axes.plot(x[:, dataset, method], y[:, dataset, method], linewidth=1.2, **style)
    figure.legend(handles=axes.lines, loc="outside right upper", frameon=False)
    return figure


def _draw_ranks(comparison: Comparison, rankings: dict[float, Ranking]) -> "Figure":
    height = 1.9 + 0.16 * len(comparison.methods)
    figure = _new_figure(8, height * len(rankings))
    for panel, (noise, ranking) in enumerate(rankings.items(), 1):
        axes = figure.add_subplot(len(rankings), 1, panel)
        title = f"Average rank by {comparison.metric}, noise {noise:g}"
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
    k, groups = len(methods), ranking.groups()
    for row, span in enumerate(groups, 1):
        axes.plot(span, [row / 2] * 2, color="black", linewidth=3.5, solid_capstyle="round")
    top, half = len(groups) / 2 + 1, math.ceil(k / 2)
    for place, method in enumerate(np.argsort(ranking.ranks, kind="stable")):
        rank, left = ranking.ranks[method], place < half
        depth = top + (place if left else k - 1 - place)
        edge = 0.7 if left else k + 0.3
        colour = _style(methods[method])["color"]
        axes.plot([rank, rank, edge], [0, depth, depth], color=colour, linewidth=1, zorder=1)
        name = f" {methods[method]} ({rank:.2f}) "
        axes.text(edge, depth, name, ha="right" if left else "left", va="center")
    axes.set(xlim=(0.7, k + 0.3), ylim=(top + half - 0.5, 0), xticks=range(1, k + 1), yticks=[])
    axes.xaxis.tick_top()
    axes.spines[["left", "right", "bottom"]].set_visible(False)
    axes.spines["top"].set_bounds(1, k)


def _new_figure(width: float, height: float) -> "Figure":
    """Without pyplot, which would need a display backend and keep every figure alive."""
    return import_extra("matplotlib.figure", "plot").Figure((width, height), layout="constrained")


def _style(method: str) -> dict[str, Any]:
    if method not in VARIANTS:
        colour, marker = _BASELINE_STYLES[method]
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
