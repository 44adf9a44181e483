"""The problem's definition in plain NumPy, sharing no code with the package."""

import functools
import itertools
import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp


@dataclass(frozen=True)
class Variant:
    """Its fields are arguments of `solve`."""

    order: str
    target: str
    height: int | None

    @property
    def n_states(self):
        return 4 if self.order == "preorder" else 3


VARIANTS = {
    f"{short}-{target[0].upper()}{'-2' if height else ''}": Variant(order, target, height)
    for short, order in [("PR", "preorder"), ("PA", "partial")]
    for target in ("hamming", "subset")
    for height in (None, 2)
}
VARIANT_NAMES = list(VARIANTS)


def count_labels(n_pairs):
    return (1 + math.isqrt(1 + 8 * n_pairs)) // 2


def arcs_of(states):
    """(n, K, K) arcs from (n, pairs) states."""
    n_labels = count_labels(states.shape[1])
    first, second = np.triu_indices(n_labels, 1)
    arcs = np.zeros((len(states), n_labels, n_labels), bool)
    arcs[:, first, second] = (states == 0) | (states == 3)
    arcs[:, second, first] = (states == 1) | (states == 3)
    return arcs


def is_feasible(states, n_states, height):
    arcs = arcs_of(states)
    steps = arcs.astype(np.float32)
    paths = (steps @ steps > 0) & ~np.eye(arcs.shape[1], dtype=bool)
    broken = paths if height == 2 else paths & ~arcs
    return ~broken.any(axis=(1, 2)) & (states < n_states).all(axis=1)


@functools.cache
def all_orders(n_labels, n_states, height):
    n_pairs = n_labels * (n_labels - 1) // 2
    states = np.array(list(itertools.product(range(n_states), repeat=n_pairs)), np.uint8)
    return states[is_feasible(states, n_states, height)]


def scores_of(proba, variant):
    scores = proba.astype(float)
    if variant.order == "partial":
        scores = np.dstack([scores[..., :2], scores[..., 2:].sum(axis=2)])
    return np.log(np.maximum(scores, 1e-12)) if variant.target == "subset" else scores


def objective_of(scores, states):
    return np.take_along_axis(scores, states[..., None].astype(int), axis=2).sum(axis=(1, 2))


def enumerate_optimum(scores, height):
    _, n_pairs, n_states = scores.shape
    orders = all_orders(count_labels(n_pairs), n_states, height)
    return np.array([table[np.arange(n_pairs), orders].sum(axis=1).max() for table in scores])


def random_proba(seed, n, n_labels, votes=None):
    """Uniformly random distributions; a few `votes` give ties and zeros."""
    rng = np.random.default_rng(seed)
    proba = rng.dirichlet(np.ones(4), (n, n_labels * (n_labels - 1) // 2))
    return proba if votes is None else rng.multinomial(votes, proba) / votes


def assert_optimal(orders, scores, height, optimum, tolerance=1e-7):
    assert is_feasible(orders.states, scores.shape[2], height).all()
    assert orders.optimal.all()
    for found in (objective_of(scores, orders.states), orders.objective, orders.bound):
        assert (np.abs(found - optimum) <= tolerance).all(), found - optimum
    assert (orders.bound >= orders.objective).all()


def optimum_by_rows(scores, height):
    """One instance's optimum from SciPy's MILP solver, adding the broken triple rows in rounds.

    Each round solves a relaxation, so a solution that breaks no row is optimal.
    """
    n_pairs, n_states = scores.shape
    n_labels = count_labels(n_pairs)
    first, second = np.triu_indices(n_labels, 1)
    pairs = sparse.coo_array((np.ones(n_pairs), (first * n_labels + second, np.arange(n_pairs))))
    pairs.resize(n_labels**2, n_pairs)
    swapped = np.arange(n_labels**2).reshape(n_labels, n_labels).T.ravel()
    # Row i * K + j adds up the columns that hold the arc i -> j.
    arc = (
        sparse.kron(pairs, [[1, 0, 0, 1][:n_states]])
        + sparse.kron(pairs.tocsr()[swapped], [[0, 1, 0, 1][:n_states]])
    ).tocsr()
    one_state = sparse.kron(sparse.eye_array(n_pairs), np.ones((1, n_states)))
    rows = [LinearConstraint(one_state, 1, 1)]
    allowed = np.isfinite(scores)
    states = scores.argmax(axis=1)
    while True:
        arcs = arcs_of(states[None])[0]
        unwanted = ~np.eye(n_labels, dtype=bool) & (True if height else ~arcs)
        i, k, j = np.nonzero(arcs[:, :, None] & arcs[None] & unwanted[:, None])
        if not len(i):
            return scores[np.arange(n_pairs), states].sum()
        paths = arc[i * n_labels + k] + arc[k * n_labels + j]
        rows.append(LinearConstraint(paths if height else paths - arc[i * n_labels + j], ub=1))
        result = milp(
            -np.where(allowed, scores, 0).ravel(),
            integrality=1,
            bounds=Bounds(0, allowed.ravel()),
            constraints=rows,
            options={"mip_rel_gap": 0},
        )
        assert result.success
        states = result.x.reshape(scores.shape).argmax(axis=1)
