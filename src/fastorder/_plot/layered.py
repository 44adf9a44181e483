"""Layered drawing of an acyclic graph, in the manner of Sugiyama.

Arcs run along the first coordinate, "depth"; the nodes of a layer spread along "breadth".
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import isotonic_regression

_NODE_GAP = 7.0
_LAYER_GAP = 26.0
# The steepest arc between two layers crosses at most this much breadth per unit of depth.
_MAX_SLOPE = 2.5
_SWEEPS = 12


@dataclass(frozen=True)
class Drawing:
    """`corners` has each node's least (depth, breadth); `routes` has the points of each arc.

    A route's points come in twos: where it enters a layer, or starts, and where it leaves or ends.
    """

    corners: NDArray[np.float64]
    routes: list[NDArray[np.float64]]
    size: NDArray[np.float64]


def draw_layers(arcs: NDArray[np.bool_], sizes: NDArray[np.float64]) -> Drawing:
    """Place nodes of these (depth, breadth) sizes so that no arc passes through one.

    Every arc must lead to a node of higher index. Nodes without arcs get the last layer.
    """
    n_nodes = len(arcs)
    levels, paths = _add_waypoints(arcs, _assign_levels(arcs))
    sizes = np.vstack([sizes, np.zeros((len(levels) - n_nodes, 2))])
    steps = np.array(sorted({step for path in paths for step in pairwise(path)}), np.intp)
    steps = steps.reshape(-1, 2)
    breadth = _spread(levels, steps, sizes[:, 1])

    thickness = np.zeros(levels.max() + 1)
    np.maximum.at(thickness, levels, sizes[:, 0])
    gap = np.full(len(thickness), _LAYER_GAP)
    np.maximum.at(gap, levels[steps[:, 0]], np.ptp(breadth[steps], axis=1) / _MAX_SLOPE)
    start = (np.cumsum(thickness + gap) - thickness - gap)[levels]
    end = start + thickness[levels]

    routes = []
    for path in paths:
        depth = np.column_stack([start[path], end[path]]).ravel()
        depth[0] += sizes[path[0], 0]
        depth[-1] = depth[-2]
        routes.append(np.column_stack([depth, breadth[path].repeat(2)]))
    corners = np.column_stack([start, breadth - sizes[:, 1] / 2])
    return Drawing(corners[:n_nodes], routes, (corners + sizes).max(axis=0))


def _assign_levels(arcs: NDArray[np.bool_]) -> NDArray[np.intp]:
    levels = np.zeros(len(arcs), np.intp)
    for node in range(len(arcs)):
        levels[node] = levels[arcs[:, node]].max(initial=-1) + 1
    # Sinking a node shortens its arcs in sum if more of them leave it than enter it.
    for node in np.flatnonzero(arcs.sum(axis=1) > arcs.sum(axis=0))[::-1]:
        levels[node] = levels[arcs[node]].min() - 1
    linked = arcs.any(axis=0) | arcs.any(axis=1)
    levels[~linked] = levels[linked].max(initial=-1) + 1
    return levels


def _add_waypoints(
    arcs: NDArray[np.bool_], levels: NDArray[np.intp]
) -> tuple[NDArray[np.intp], list[list[int]]]:
    """Give each arc a node of no size in every layer that it crosses; arcs of one tail share it."""
    waypoints: dict[tuple[int, int], int] = {}
    paths = []
    for tail, head in np.argwhere(arcs).tolist():
        crossed = [
            waypoints.setdefault((tail, level), len(arcs) + len(waypoints))
            for level in range(levels[tail] + 1, levels[head])
        ]
        paths.append([tail, *crossed, head])
    return np.array([*levels, *(level for _, level in waypoints)], np.intp), paths


def _spread(
    levels: NDArray[np.intp], steps: NDArray[np.intp], widths: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Each node's centre: near the mean of its neighbours, which shortens and untangles arcs."""
    layers = [np.flatnonzero(levels == level) for level in np.unique(levels)]
    centres = np.zeros(len(levels))
    both_ways = np.vstack([steps, steps[:, ::-1]])
    sweeps = [(layers, steps), (layers[::-1], steps[:, ::-1])] * _SWEEPS + [(layers, both_ways)] * 3
    for sequence, links in sweeps:
        pull, pulled = links.T
        counts = np.bincount(pulled, minlength=len(levels))
        for layer in sequence:
            sums = np.bincount(pulled, centres[pull], len(levels))[layer]
            wanted = np.divide(sums, counts[layer], out=centres[layer], where=counts[layer] > 0)
            rank = np.lexsort([centres[layer], wanted])
            nodes = layer[rank]
            packed = np.cumsum(widths[nodes] + _NODE_GAP) - widths[nodes] / 2
            # The least-squares positions that keep this sequence and the gaps.
            centres[nodes] = packed + isotonic_regression(wanted[rank] - packed).x
    if steps.size and layers[-1][0] not in steps:  # Nothing has pulled the nodes without arcs.
        centres[layers[-1]] += centres[steps].mean() - centres[layers[-1]].mean()
    return centres - (centres - widths / 2).min()
