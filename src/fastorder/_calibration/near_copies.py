"""Rows whose features are nearly equal, such as augmented or twice labelled ones.

Distances are taken in a sketch: a random projection of the scaled features to a few columns, which
keeps them to within some 15% (Johnson and Lindenstrauss, 1984).
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from .._utils.threads import cut

_SKETCH_COLUMNS = 24
# A copy is within this share of the typical distance between rows, the root of its mean square.
# A row's nearest neighbour usually lies at a quarter of it or more.
_NEARNESS = 0.125
# So many rows are looked at first. Copies of a smaller share barely move a calibration.
_PROBES = 96
_LEAST_SHARE = 0.05
# Rows made of independent features show how near rows come by chance. A copy is nearer than all but
# the first share of them. If the second share equal a real row, features take too few values.
_CHANCE_ROWS = 256
_CHANCE_NEAR = 0.1
_CHANCE_EQUAL = 0.02
# Other rows lie so many times as far from a copy as its own family does.
_GAP = 2
# Rows along a curve or a surface fall into pieces too, but few of those stand apart like that.
_LEAST_ISOLATED = 0.5
# Such copies must be so many times as common as rows that are that near by chance.
_CHANCE_FACTOR = 2
# A larger family is a kind of row that new rows will be of too, such as a category.
_LARGEST_FAMILY = 32
_FEWEST_FAMILIES = 16
_NEIGHBOURS = 5
# The search may miss a neighbour that is further than a third of the radius. That keeps it near
# linear in the rows, and a family has several ways to be connected.
_SLACK = 2
# Of a dense X, so many rows give the features' spreads.
_SCALE_ROWS = 2**14
_BLOCK_CELLS = 2**18


def find_near_copies(X: Any) -> NDArray[np.intp] | None:
    """A number for each row, which it shares with its near copies, or None if there are few."""
    n_rows = X.shape[0]
    largest = min(_LARGEST_FAMILY, n_rows // _FEWEST_FAMILIES)
    if largest < 2:
        return None
    if sparse.issparse(X) and X.shape[1] > X.nnz:
        used, columns = np.unique(X.indices, return_inverse=True)
        X = sparse.csr_array((X.data, columns, X.indptr), (n_rows, max(len(used), 1)))
    random = np.random.default_rng(0)
    sketcher = _Sketcher(X, random)
    sketch = sketcher.apply(X)
    radius = _NEARNESS * float(np.sqrt(2 * sketch.var(axis=0).sum()))
    if not _has_near_rows(sketch, radius, random):
        return None

    # Equal rows would all lie in one leaf of the tree, and take quadratic time.
    grid = radius / 1000
    _, firsts, places = np.unique(
        np.rint(sketch @ random.normal(size=(_SKETCH_COLUMNS, 3)) / grid),
        return_index=True,
        return_inverse=True,
        axis=0,
    )
    tree = KDTree(sketch[firsts])
    by_chance, _ = tree.query(sketcher.apply(_mix_rows(X, random)), distance_upper_bound=radius)
    equal, near = np.quantile(by_chance.clip(max=radius), [_CHANCE_EQUAL, _CHANCE_NEAR])
    if equal < grid:
        return None
    point_families = _connect(tree, near)
    # In a family that is too large, equal rows are still copies of each other.
    is_crowded = np.bincount(point_families[places])[point_families] > largest
    point_families[is_crowded] = tree.n + np.flatnonzero(is_crowded)
    families = point_families[places]
    sizes = np.bincount(families)
    is_copy = ((sizes > 1) & (sizes <= largest))[families]
    if not is_copy.any():
        return None
    probes = random.choice(places[is_copy], _PROBES)
    isolated = np.mean([_is_isolated(tree, point_families, point) for point in probes])
    least_share = _LEAST_SHARE + _CHANCE_FACTOR * np.mean(by_chance < near)
    if isolated < _LEAST_ISOLATED or isolated * is_copy.mean() < least_share:
        return None
    return np.where(is_copy, families, 2 * n_rows + np.arange(n_rows))


class _Sketcher:
    """Divides each feature by its spread where it is not 0, and projects. NaN counts as 0."""

    def __init__(self, X: Any, random: np.random.Generator) -> None:
        if not sparse.issparse(X) and X.shape[0] > _SCALE_ROWS:
            X = X[random.choice(X.shape[0], _SCALE_ROWS, replace=False)]
        sample = _read_finite(X)
        self.means = np.asarray(sample.mean(axis=0)).ravel()
        if sparse.issparse(X):
            variances = (sample**2).mean(axis=0) - self.means**2
        else:
            variances = sample.var(axis=0)
        shares = (sample != 0).sum(axis=0) / sample.shape[0]
        self.features = np.flatnonzero(variances > 1e-13 * self.means**2)
        spreads = np.sqrt(variances[self.features] / shares[self.features])
        self.projection = random.uniform(-1, 1, (len(spreads), _SKETCH_COLUMNS)) / spreads[:, None]

    def apply(self, X: Any) -> NDArray[np.float64]:
        width = max(X.size // X.shape[0], 1)
        with np.errstate(over="ignore"):
            projection = self.projection.astype(X.dtype)
        blocks = []
        for rows in cut(X.shape[0], _BLOCK_CELLS // width):
            block = X[rows]
            if len(self.features) < X.shape[1]:
                block = block[:, self.features]
            with np.errstate(all="ignore"):
                sketch = block @ projection
            if not (abs(sketch) < 1e30).all():
                sketch = _read_finite(block) @ self.projection
            blocks.append(sketch)
        return np.concatenate(blocks) - self.means[self.features] @ self.projection


def _read_finite(X: Any) -> Any:
    """In float64, with 0 for NaN and for what is too large to be squared."""
    X = sparse.csr_array(X, dtype=np.float64, copy=True) if sparse.issparse(X) else X.astype(float)
    values = X.data if sparse.issparse(X) else X
    values[~(abs(values) < 1e100)] = 0
    return X


def _has_near_rows(sketch: NDArray[np.float64], radius: float, random: np.random.Generator) -> bool:
    probes = random.choice(len(sketch), min(_PROBES, len(sketch)), replace=False)
    halves = np.einsum("nd,nd->n", sketch, sketch) / 2
    n_near = np.zeros(len(probes))
    for rows in cut(len(sketch), _BLOCK_CELLS // len(probes)):
        products = sketch[probes] @ sketch[rows].T
        products -= halves[rows]
        n_near += np.count_nonzero(products > (halves[probes] - radius**2 / 2)[:, None], axis=1)
    return bool(radius > 0 and np.mean(n_near > 1) >= _LEAST_SHARE / 2)


def _mix_rows(X: Any, random: np.random.Generator) -> Any:
    """Rows whose features each come from another row of X."""
    if not sparse.issparse(X):
        rows = random.integers(X.shape[0], size=(_CHANCE_ROWS, X.shape[1]))
        return np.take_along_axis(X, rows, axis=0)
    sample = X[random.integers(X.shape[0], size=_CHANCE_ROWS)].tocoo()
    shifts = random.integers(_CHANCE_ROWS, size=X.shape[1])
    rows = (sample.row + shifts[sample.col]) % _CHANCE_ROWS
    return sparse.csr_array((sample.data, (rows, sample.col)), sample.shape)


def _connect(tree: KDTree, radius: float) -> NDArray[np.intp]:
    """The connected components of the points, each joined to its nearest within the radius."""
    # In the tree's own order, one search finds in the cache what the last one read.
    points = tree.data[tree.indices]
    _, neighbours = tree.query(points, _NEIGHBOURS, eps=_SLACK, distance_upper_bound=radius)
    rows, places = np.nonzero(neighbours < tree.n)
    edges = np.ones(len(rows), bool), (tree.indices[rows], neighbours[rows, places])
    return connected_components(sparse.coo_array(edges, (tree.n, tree.n)), directed=False)[1]


def _is_isolated(tree: KDTree, families: NDArray[np.intp], point: int) -> bool:
    """Whether a point's family stands apart, rather than being a piece of a crowded region."""
    members = tree.data[families == families[point]]
    extent = np.linalg.norm(members - tree.data[point], axis=1).max()
    return tree.query_ball_point(tree.data[point], _GAP * extent, return_length=True) <= len(
        members
    )
