"""The public entry points of the solver."""

import warnings

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import LinearConstraint, milp

from .._orders import Orders
from .._variants import Variant, count_labels
from .program import build_program


class TimeLimitWarning(UserWarning):
    """Some returned orders are not proven optimal."""


def solve(
    proba: ArrayLike,
    *,
    order: str = "preorder",
    target: str = "hamming",
    height: int | None = None,
    reward: ArrayLike | None = None,
    method: str = "auto",
    time_limit: float | None = 30.0,
    n_jobs: int | None = -1,
    progress: bool = False,
) -> Orders:
    """Solve the whole program for each instance."""
    n_states = Variant(order, target, height).n_states
    scores = np.array(proba, np.float64, ndmin=3)
    if scores.shape[2] > n_states:
        scores = np.dstack([scores[..., :2], scores[..., 2:].sum(axis=2)])
    if reward is not None:
        scores = (scores[..., None] * np.asarray(reward)).sum(axis=2)
    elif target == "subset":
        scores = np.log(np.maximum(scores, 1e-12))
    program = build_program(count_labels(scores.shape[1]), order=order, height=height)
    rows = LinearConstraint(program.matrix, program.lower, program.upper)
    options = {"mip_rel_gap": 0, "time_limit": time_limit or np.inf}
    states = scores.argmax(axis=2).astype(np.uint8)
    optimal = np.ones(len(scores), bool)
    for instance, table in enumerate(scores):
        if (program.matrix @ np.eye(n_states)[states[instance]].ravel() > 1).any():
            found = milp(-table.ravel(), integrality=1, constraints=rows, options=options)
            optimal[instance] = found.success
            states[instance] = found.x.reshape(table.shape).argmax(axis=1) if found.success else 2
    if not optimal.all():
        warnings.warn("some orders are not proven optimal", TimeLimitWarning, stacklevel=2)
    objective = np.take_along_axis(scores, states[..., None], axis=2).sum(axis=(1, 2))
    bound = np.where(optimal, objective, scores.max(axis=2).sum(axis=1))
    return Orders(states, objective, bound, optimal, order)
