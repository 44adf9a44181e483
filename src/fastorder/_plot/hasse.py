"""Drawing one order as a Hasse diagram. Lengths are in points, and y grows downward."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._orders import Orders
from .._utils.extras import import_extra
from .layered import draw_layers

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FONT_SIZE = 10.0
_LINE_HEIGHT = 12.0
_NAME_COLUMNS = 28
_ROW_WIDTH = 200.0
_PAGE_WIDTH = 600.0
_MARGIN = 8.0
_LEGEND_SIZE = np.array([360.0, 40.0])
_TITLE_HEIGHT = 24.0
# A larger figure is scaled down, which keeps its bitmap within memory.
_MAX_SIDE = 60 * 72.0

_TIED = "tied"
# The legend's entries. Boxes differ in lightness and outline too, for print and colour blindness.
_STYLES: dict[str, dict[str, Any]] = {
    "relevant": {"facecolor": "#1f5fa8", "edgecolor": "#1f5fa8"},
    "irrelevant": {"facecolor": "white", "edgecolor": "#666666"},
    "abstained": {"facecolor": "#ffe2a0", "edgecolor": "#8a6100", "linestyle": "--"},
    "share their arrows": {"facecolor": "#e9ecef", "edgecolor": "#c4c9cf"},
    _TIED: {"facecolor": "none", "edgecolor": "black", "linestyle": ":"},
}
_MARKS = {1: "relevant", 0: "irrelevant", -1: "abstained"}
# Past a few arrows, those of each tail get a colour, so that the eye can follow them.
_FEW_ARROWS = 8
_ARROW_COLORS = ("#4a5560", "#d55e00", "#0072b2", "#009e73", "#b5559b", "#b88a00", "#3fa7dd")


@dataclass
class _Box:
    """A text, or boxes at their offsets; `style` is a key of `_STYLES`, or None for no outline."""

    size: NDArray[np.float64]
    text: str = ""
    style: str | None = None
    parts: list[tuple[NDArray[np.float64], "_Box"]] = field(default_factory=list)


def plot_order(
    order: Orders,
    label_names: Iterable[object] | None = None,
    *,
    labels: ArrayLike | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw one instance's order as a Hasse diagram. Needs the extra `plot`.

    An arrow leads from a label to each label directly under it. Tied labels share a box, and boxes
    that have the same arrows share a frame. Each label is marked relevant, irrelevant or abstained.
    The diagram runs downward or, if that is too wide, to the right.

    Parameters
    ----------
    order : Orders
        One instance, such as `orders[0]`.
    label_names : K names, optional
        Drawn as plain text. The default is the labels' indices.
    labels : K values of 1, 0 or -1, or False, optional
        The marks: this instance's row of `predict` or `predict_partial`. The default is
        `Orders.to_partial_labels`, which knows nothing of a model's rule. False, which suits a
        ranking, draws no marks and no legend.
    ax : matplotlib Axes, optional
        The diagram shrinks to fit it. By default a new figure takes the diagram's size.

    Returns
    -------
    The Axes that were drawn on.

    Examples
    --------
    >>> ax = plot_order(Orders.from_labels([1, 0, 1]), ["sea", "snow", "sun"])
    >>> ax.figure.savefig("order.svg")
    """
    if not isinstance(order, Orders):
        raise TypeError(f"order must be an Orders, as solve returns; got {type(order).__name__}")
    if len(order) != 1:
        raise ValueError(f"plot_order draws one instance, such as orders[0]; got {len(order)}")
    names = _read_names(label_names, order.n_labels)
    groups, covers = _group_labels(order.to_matrix()[0])
    marks = _read_marks(order, labels)
    pyplot = import_extra("matplotlib.pyplot", "plot")

    boxes = [
        _frame([_tie([names[label] for label in tie], marks[tie]) for tie in group])
        for group in groups
    ]
    diagram, routes, flow_axis = _arrange(boxes, covers)
    size = np.array([max(diagram.size[0], _LEGEND_SIZE[0]), diagram.size[1] + _LEGEND_SIZE[1]])
    size += 2 * _MARGIN
    if ax is None:
        width, height = size * min(1, _MAX_SIDE / size.max())
        figure = pyplot.figure(figsize=(width / 72, (height + _TITLE_HEIGHT) / 72), layout="none")
        ax = figure.add_axes((0, 0, 1, height / (height + _TITLE_HEIGHT)))

    room = np.array(ax.bbox.size) * 72 / ax.figure.dpi
    scale = min(1, *(room / size))
    left, top = (diagram.size[0] - room[0] / scale) / 2, (size[1] - room[1] / scale) / 2 - _MARGIN
    ax.set(xlim=(left, left + room[0] / scale), ylim=(top + room[1] / scale, top))
    ax.set_axis_off()
    _draw_arrows(ax, routes, flow_axis, scale)
    _draw_box(ax, diagram, np.zeros(2), scale)
    if labels is False:
        return ax
    framed = ["share their arrows"] * any(len(group) > 1 for group in groups)
    tied = [_TIED] * any(len(set(marks[tie])) > 1 for group in groups for tie in group)
    _draw_legend(ax, [*_MARKS.values(), *framed, *tied], scale)
    return ax


def _read_names(label_names: Iterable[object] | None, n_labels: int) -> list[str]:
    if isinstance(label_names, str):
        raise TypeError(f"label_names must be a list of names, not the one string {label_names!r}")
    names = [str(name) for name in (range(n_labels) if label_names is None else label_names)]
    if len(names) != n_labels:
        raise ValueError(f"the order has {n_labels} labels, but label_names has {len(names)}")
    # A control character has no glyph, and would make an SVG file invalid.
    return [re.sub(r"[\x00-\x1f\x7f]", " ", name) for name in names]


def _read_marks(order: Orders, labels: Any) -> NDArray[np.int8]:
    if labels is None:
        return order.to_partial_labels()[0]
    if labels is False:
        return np.zeros(order.n_labels, np.int8)
    marks = labels.toarray() if hasattr(labels, "toarray") else np.asarray(labels)
    if marks.shape not in ((order.n_labels,), (1, order.n_labels)):
        raise ValueError(
            f"labels must be one instance's {order.n_labels} values, such as predict(X)[0]; "
            f"got shape {marks.shape}"
        )
    wrong = marks[~np.isin(marks, list(_MARKS))]
    if wrong.size:
        raise ValueError(f"labels must hold only 1, 0 and -1; got {wrong.item(0)!r}")
    return marks.astype(np.int8).ravel()


def _group_labels(arcs: NDArray[np.bool_]) -> tuple[list[list[list[int]]], NDArray[np.bool_]]:
    """Groups of ties that are over and under the same labels, and which group covers which.

    The groups are sorted so that each comes after all those over it.
    """
    arcs = arcs | np.eye(len(arcs), dtype=bool)
    if (_compose(arcs) != arcs).any():
        raise ValueError("the states are not transitive, so they are not an order")
    over = arcs & ~arcs.T
    first_tied = (arcs & arcs.T).argmax(axis=1)
    ties_by_place: dict[tuple[bytes, bytes], dict[int, list[int]]] = {}
    for label in np.argsort(over.sum(axis=0), kind="stable").tolist():
        ties = ties_by_place.setdefault((over[label].tobytes(), over[:, label].tobytes()), {})
        ties.setdefault(first_tied[label], []).append(label)
    groups = [list(ties.values()) for ties in ties_by_place.values()]
    leaders = [group[0][0] for group in groups]
    over = over[np.ix_(leaders, leaders)]
    return groups, over & ~_compose(over)


def _compose(arcs: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The ends of the paths of two arcs; NumPy multiplies floats far faster than booleans."""
    weights = arcs.astype(np.float32)
    return weights @ weights > 0


def _text(text: str) -> _Box:
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

    font = FontProperties(size=_FONT_SIZE)
    lines = textwrap.wrap(text, _NAME_COLUMNS) or [""]
    width = max(text_to_path.get_text_width_height_descent(line, font, False)[0] for line in lines)
    # Hinting widens text by a few percent at screen resolutions.
    return _Box(np.array([1.05 * width, _LINE_HEIGHT * len(lines)]), "\n".join(lines))


def _tie(names: Sequence[str], marks: NDArray[np.int8]) -> _Box:
    """Tied labels in one box. If their marks differ, each mark has a box within it."""
    if len(set(marks)) == 1:
        return _pack(_equate([_text(name) for name in names]), (5, 2), _MARKS[marks[0]])
    alike = (np.flatnonzero(marks == mark).tolist() for mark in _MARKS if mark in marks)
    boxes = [_tie([names[i] for i in labels], marks[labels]) for labels in alike]
    return _pack(_equate(boxes), 3, _TIED)


def _equate(boxes: list[_Box]) -> list[_Box]:
    sign = _text("=")
    return [boxes[0], *(_pack([sign, box], 0) for box in boxes[1:])]


def _frame(ties: list[_Box]) -> _Box:
    return ties[0] if len(ties) == 1 else _pack(ties, 4, "share their arrows")


def _pack(parts: list[_Box], padding: Any, style: str | None = None, gap: float = 4) -> _Box:
    """Set boxes in rows, like words; many make a block about twice as wide as high."""
    area = sum(np.prod(part.size + gap) for part in parts)
    row_width = max(_ROW_WIDTH, np.sqrt(2 * area))
    placed = []
    x = y = bottom = right = 0.0
    for part in parts:
        if x and x + part.size[0] > row_width:
            x, y = 0, bottom + gap
        placed.append((np.array([x, y]) + padding, part))
        right, bottom = max(right, x + part.size[0]), max(bottom, y + part.size[1])
        x += part.size[0] + gap
    return _Box(np.array([right, bottom]) + np.multiply(padding, 2), style=style, parts=placed)


def _arrange(
    boxes: list[_Box], covers: NDArray[np.bool_]
) -> tuple[_Box, list[NDArray[np.float64]], int]:
    """The diagram, its arrows' routes, and the axis that they follow (0 is x, 1 is y)."""
    sizes = np.array([box.size for box in boxes])
    drawing, axes = draw_layers(covers, sizes[:, ::-1]), [1, 0]
    if drawing.size[1] > _PAGE_WIDTH:
        sideways = draw_layers(covers, sizes)
        if sideways.size.max() < drawing.size.max():
            drawing, axes = sideways, [0, 1]
    diagram = _Box(
        drawing.size[axes], parts=list(zip(drawing.corners[:, axes], boxes, strict=True))
    )
    return diagram, [route[:, axes] for route in drawing.routes], axes[0]


def _draw_box(
    ax: "Axes", box: _Box, corner: NDArray[np.float64], scale: float, ink: str = "black"
) -> None:
    from matplotlib.patches import FancyBboxPatch

    if box.style:
        (x, y), (width, height) = corner, box.size
        look = {"linewidth": 0.8 * scale, **_STYLES[box.style]}
        ax.add_patch(FancyBboxPatch((x, y), width, height, "round,pad=0,rounding_size=3", **look))
        ink = "white" if box.style == "relevant" else "black"
    if box.text:
        x, y = corner + box.size / 2
        plain: dict[str, Any] = {"parse_math": False, "usetex": False}
        ax.text(
            x, y, box.text, size=_FONT_SIZE * scale, color=ink, ha="center", va="center", **plain
        )
    for offset, part in box.parts:
        _draw_box(ax, part, corner + offset, scale, ink)


def _draw_arrows(
    ax: "Axes", routes: list[NDArray[np.float64]], flow_axis: int, scale: float
) -> None:
    """Each arrow is straight within a layer and curves between layers."""
    from matplotlib.patches import FancyArrowPatch
    from matplotlib.path import Path

    colors = cycle(_ARROW_COLORS if len(routes) > _FEW_ARROWS else _ARROW_COLORS[:1])
    tails = sorted({tuple(route[1]) for route in routes}, key=lambda end: (end[flow_axis], end))
    color_of_tail = dict(zip(tails, colors, strict=False))
    for route in routes:
        points = [route[0]]
        for leave, enter in zip(route[1:-1:2], route[2::2], strict=True):
            lead = np.eye(2)[flow_axis] * (enter - leave) * 0.4
            points += [leave, leave + lead, enter - lead, enter]
        codes = [Path.MOVETO, *[Path.LINETO, *[Path.CURVE4] * 3] * (len(points) // 4)]
        arrow = FancyArrowPatch(
            path=Path(points, codes),
            arrowstyle="-|>",
            mutation_scale=8 * scale,
            linewidth=0.7 * scale,
            color=color_of_tail[tuple(route[1])],
        )
        ax.add_patch(arrow)


def _draw_legend(ax: "Axes", styles: list[str], scale: float) -> None:
    from matplotlib.patches import Patch

    ax.legend(
        handles=[Patch(label=style, linewidth=0.8 * scale, **_STYLES[style]) for style in styles],
        loc="lower center",
        ncols=len(styles),
        fontsize=8 * scale,
        columnspacing=1.2,
        handlelength=1.5,
        frameon=False,
    )
