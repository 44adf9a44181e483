"""The diagram is read back from its geometry, as a viewer would read it."""

import io
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch
from scipy.sparse.csgraph import shortest_path
from sklearn.datasets import make_multilabel_classification

from fastorder import OrderClassifier, Orders, plot_order

pyplot.switch_backend("agg")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


def from_arcs(arcs):
    i, j = np.triu_indices(len(arcs), 1)
    states = np.array([2, 1, 0, 3], np.uint8)[2 * arcs[i, j] + arcs[j, i]]
    return Orders(states[None], np.zeros(1), np.zeros(1), np.ones(1, bool), "preorder")


def close(arcs):
    return np.isfinite(shortest_path(np.ascontiguousarray(arcs), unweighted=True))


def random_order(n_labels, density, seed):
    """Labels fall into ties, and the ties get random arcs that all point one way."""
    rng = np.random.default_rng(seed)
    ties = rng.integers(0, 2 * n_labels, n_labels)
    arcs = (rng.random((n_labels, n_labels)) < density) & (ties[:, None] < ties)
    return from_arcs(close(arcs | (ties[:, None] == ties)))


def check_picture(ax, order, labels=None):
    """The picture shows `order`, inside the axes, with nothing over anything else."""
    ax.figure.draw_without_rendering()
    texts = sorted((t for t in ax.texts if t.get_text() != "="), key=lambda t: int(t.get_text()))
    assert [int(text.get_text()) for text in texts] == list(range(order.n_labels))
    centres = [text.get_window_extent().corners().mean(axis=0) for text in texts]
    extent = {p: p.get_window_extent() for p in ax.patches if isinstance(p, FancyBboxPatch)}
    members = {box: [extent[box].contains(*centre) for centre in centres] for box in extent}
    legend = ax.get_legend()
    meaning = {patch.get_facecolor(): patch.get_label() for patch in legend.get_patches()}

    arcs = np.zeros((order.n_labels,) * 2, bool)
    marks = np.full(order.n_labels, 9)
    frames = [box for box in extent if meaning[box.get_facecolor()] == "share their arrows"]
    mixed = [box for box in extent if meaning[box.get_facecolor()] == "tied"]
    marked = [box for box in extent if box not in frames + mixed]
    ties = mixed + [b for b in marked if not any(extent[m].overlaps(extent[b]) for m in mixed)]
    for box in ties:
        arcs |= np.outer(members[box], members[box])
    for box in marked:
        mark = meaning[box.get_facecolor()]
        marks[members[box]] = {"relevant": 1, "irrelevant": 0, "abstained": -1}[mark]
        for label in np.flatnonzero(members[box]):
            assert extent[box].count_contains(texts[label].get_window_extent().corners()) == 4
    assert marks.tolist() == list(order.to_partial_labels()[0] if labels is None else labels)

    outer = frames + [t for t in ties if not any(extent[f].overlaps(extent[t]) for f in frames)]
    for boxes in marked, ties, outer:
        assert not any(extent[a].overlaps(extent[b]) for a, b in combinations(boxes, 2))
    assert all(ax.bbox.count_contains(extent[box].corners()) == 4 for box in outer)
    assert not legend.get_window_extent().count_overlaps([extent[box] for box in outer])

    covers = np.zeros_like(arcs)
    for arrow in ax.patches:
        if isinstance(arrow, FancyArrowPatch):
            path = arrow._path_original.transformed(ax.transData)
            tail, head = (
                next(members[box] for box in outer if extent[box].padded(0.5).contains(*end))
                for end in path.vertices[[0, -1]]
            )
            covers |= np.outer(tail, head)
            points = np.vstack([curve(np.linspace(0, 1, 20)) for curve, _ in path.iter_bezier()])
            assert not any(extent[box].padded(-0.5).count_contains(points) for box in outer)
    assert not (covers & (covers @ close(covers) @ covers)).any(), "an arrow is implied by others"
    shown = close(arcs | covers) & ~np.eye(order.n_labels, dtype=bool)
    np.testing.assert_array_equal(shown, order.to_matrix()[0])
    return texts


@pytest.mark.parametrize("seed", range(12))
def test_small_orders_read_back(seed):
    order = random_order(4 + seed // 2, 0.35, seed)
    check_picture(plot_order(order), order)


@pytest.mark.parametrize(
    "order",
    [
        Orders.from_labels([1]),
        Orders.from_labels([1, 1]),
        Orders.from_labels([0, 0, 0]),
        Orders.from_labels([1] * 20 + [0] * 33, "partial"),
        from_arcs(np.tri(12, dtype=bool)),
        random_order(53, 0.03, 0),
        random_order(53, 0.1, 1),
    ],
    ids=["one", "tie", "empty", "two-groups", "chain", "sparse", "dense"],
)
def test_extreme_orders_read_back_at_full_size(order):
    ax = plot_order(order)
    assert min(text.get_fontsize() for text in check_picture(ax, order)) == pytest.approx(10)
    assert ax.figure.get_size_inches().max() < 16


@pytest.mark.parametrize("seed", range(4))
def test_any_marks_read_back_even_within_a_tie(seed):
    order = random_order(12, 0.2, seed) if seed else Orders.from_labels([1] * 9 + [0] * 3)
    labels = np.random.default_rng(seed).integers(-1, 2, 12)
    check_picture(plot_order(order, labels=labels), order, labels)


def test_shows_what_the_f1_rule_predicted():
    X, Y = make_multilabel_classification(80, n_classes=5, random_state=0)
    model = OrderClassifier("joint-forest", rule="f1", n_jobs=1, random_state=0).fit(X[:50], Y[:50])
    orders, labels = model.predict_orders(X[50:]), model.predict(X[50:], sparse_output=True)
    row = np.flatnonzero((orders.to_labels() != labels.toarray()).any(axis=1))[0]
    ax = plot_order(orders[row], labels=labels[[row]])
    check_picture(ax, orders[row], labels.toarray()[row])


@pytest.mark.parametrize(
    ("labels", "message"),
    [([[1, 0], [0, 1]], r"predict\(X\)\[0\]; got shape \(2, 2\)"), ([0.3, 1], "got 0.3")],
)
def test_bad_marks_leave_no_figure(labels, message):
    with pytest.raises(ValueError, match=message):
        plot_order(Orders.from_labels([1, 0]), labels=labels)
    assert not pyplot.get_fignums()


def test_runs_downward_unless_too_wide():
    def offset(n_pairs):
        arcs = np.eye(2 * n_pairs, k=n_pairs, dtype=bool)
        order = from_arcs(arcs)
        texts = check_picture(plot_order(order), order)
        return np.sign(np.subtract(*(texts[i].get_position() for i in (n_pairs, 0))).round(-1))

    assert offset(3).tolist() == [0, 1]
    assert offset(26).tolist() == [1, 0]


@pytest.mark.parametrize("figsize", [(3, 2), (12, 9)])
def test_fits_given_axes(figsize):
    order = random_order(12, 0.2, 0)
    figure, (_, ax) = pyplot.subplots(1, 2, figsize=figsize)
    assert plot_order(order, ax=ax) is ax
    assert pyplot.get_fignums() == [figure.number]
    check_picture(ax, order)


def test_names_stay_text():
    names = ["$x^2$", r"$\broken{$", "<b>&", "_under", "süß", "nul\0tab\t.", 7, ""]
    with pyplot.rc_context({"svg.fonttype": "none"}):
        ax = plot_order(Orders.from_labels([1, 1, 0, 0, 1, 0, 0, 0]), iter(names))
        ax.figure.savefig(svg := io.BytesIO(), format="svg")
    written = {node.text for node in ElementTree.fromstring(svg.getvalue()).iterfind(".//{*}text")}
    assert written >= {*names[:5], "nul tab .", "7"}


def test_long_names_wrap_and_lose_nothing():
    name = "a label whose name goes on and on " * 3
    (text,) = plot_order(Orders.from_labels([1]), [name]).texts
    assert text.get_text().split() == name.split()
    assert text.get_text().count("\n") == 3


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (([1, 0],), TypeError, "must be an Orders"),
        ((Orders.from_labels([[1, 0], [0, 1]]),), ValueError, r"orders\[0\]; got 2"),
        ((Orders.from_labels([1, 0]), ["a"]), ValueError, "2 labels, but label_names has 1"),
        ((Orders.from_labels([1, 0]), "ab"), TypeError, "list of names"),
        ((from_arcs(np.eye(3, k=1, dtype=bool)),), ValueError, "not transitive"),
    ],
)
def test_bad_input_leaves_no_figure(arguments, error, message):
    with pytest.raises(error, match=message):
        plot_order(*arguments)
    assert not pyplot.get_fignums()


def test_a_ranking_can_be_drawn_without_marks():
    ax = plot_order(Orders.from_ranks([2, 1, 3, 2]), list("abcd"), labels=False)
    downward = sorted(ax.texts, key=lambda text: text.get_position()[::-1])
    assert "".join(text.get_text() for text in downward) == "ba=dc"
    boxes = [patch for patch in ax.patches if isinstance(patch, FancyBboxPatch)]
    assert [box.get_facecolor() for box in boxes] == [(1, 1, 1, 1)] * 3
    assert ax.get_legend() is None
