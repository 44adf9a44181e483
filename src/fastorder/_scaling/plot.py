"""The study's log-log plot."""

import csv
import io
import math
from collections.abc import Sequence
from pathlib import Path

from .._extras import import_extra
from .._variants import VARIANTS
from .study import Timing
from .tables import fit_exponent, group_curves

# By variant and solver: the number of labels and the seconds of each published point.
Published = dict[tuple[str, str], list[tuple[int, float]]]

_COLUMNS = ("solver", "variant", "n_labels", "seconds_per_instance")
_STYLES = {
    "auto": ("fastorder", "#0072B2", "o"),
    "milp": ('method="milp"', "#009E73", "s"),
    "preorder4mlc-highs": ("preorder4mlc, HiGHS", "#D55E00", "^"),
    "preorder4mlc-glpk": ("preorder4mlc, GLPK", "#CC79A7", "v"),
}


def read_published(path: Path) -> Published:
    """Read the authors' `runtime.csv`, in the form in which they publish it."""
    published: Published = {}
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as stream:
        rows = csv.DictReader(stream, restval="")
        try:
            if not set(_COLUMNS) <= set(rows.fieldnames or ()):
                raise ValueError(f"the header must have the columns {','.join(_COLUMNS)}")
            for row in rows:
                solver = f"preorder4mlc-{row['solver'].strip().lower()}"
                variant = row["variant"].strip().upper()
                point = int(row["n_labels"]), float(row["seconds_per_instance"])
                is_known = solver in _STYLES and variant in VARIANTS
                if None in row or not is_known or not all(0 < x < math.inf for x in point):
                    raise ValueError("a row is highs or glpk, a variant and two positive numbers")
                published.setdefault((variant, solver), []).append(point)
        except (ValueError, csv.Error) as error:
            raise ValueError(f"{path}: line {max(rows.line_num, 1)}: {error}") from error
    return published


def draw_study(timings: Sequence[Timing], published: Published) -> bytes:
    """A PNG with a panel for each variant."""
    curves = group_curves(timings)
    variants = list(dict.fromkeys(variant for variant, _ in curves))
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
        if (exponent := fit_exponent(curve)) is not None:
            place = (0.03 + 0.16 * list(_STYLES).index(solver), 0.91)
            panels[variant].annotate(
                f"$K^{{{exponent:.1f}}}$", place, xycoords="axes fraction", color=colour
            )
        for timing in curve:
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
    figure.supxlabel("labels, K")
    figure.supylabel("mean seconds per instance")
    figure.legend(legend.values(), legend, loc="outside upper center", ncols=max(2, n_columns - 1))
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=100)
    return image.getvalue()
