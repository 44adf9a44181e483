"""The public entry points of the solver."""

import warnings
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from .._orders import Orders
from .._utils.threads import count_threads
from .._variants import Variant, check_option
from .budget import read_time_limit
from .instances import Instances
from .results import Results
from .staged import run_stages

METHODS = ("auto", "milp")


class TimeLimitWarning(UserWarning):
    """Some of the returned orders are not proven optimal."""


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
    """Find each instance's Bayes-optimal order from its pair probabilities.

    The order maximises the sum over pairs of the chosen state's score. That is NP-hard, but the
    output of real classifiers usually takes little more than one pass over the input.

    Parameters
    ----------
    proba : array of shape (n, pairs, 4), or (pairs, 4) for a batch of one
        For each pair i < j of K <= 2048 labels, in `numpy.triu_indices(K, 1)` order, the
        probabilities of (y_i, y_j) = (1, 0), (0, 1), (0, 0) and (1, 1). Partial orders take three
        states, or four with the last two added. float32 and float64 are read in place.
    order : {"preorder", "partial"}
        A preorder may tie two labels; a partial order may not.
    target : {"hamming", "subset"}
        The score of a state is its probability p, or log(max(p, 1e-12)).
    height : {None, 2}
        2 allows no path of two arcs through three labels.
    reward : array of shape (states, states) or (pairs, states, states), optional
        Cost-sensitive Hamming: `reward[t, s]` is paid for choosing state s when t is true.
    method : {"auto", "milp"}
        "milp" hands the paper's whole program to HiGHS, for K <= 200. It is far slower.
    time_limit : float or None
        Seconds for each instance. An instance that runs out gets the best order found and a
        valid bound, and the call gives one `TimeLimitWarning`.
    n_jobs : int or None
        Threads; -1 is one for each core. Results do not depend on it.
    progress : bool
        Whether to show a progress bar on standard error.

    Returns
    -------
    Orders
        `optimal` is true where `bound - objective` is at most 1e-7. With `reward`, the tolerance
        is that of `solve_scores`.

    References
    ----------
    Nguyen, Hoang, Destercke, de Campos and Huynh, "Robust Multi-label Classification via
    Preference Learning", Machine Learning 115, 211 (2026).

    Examples
    --------
    The best states, 0 over 1, 2 over 0 and 1 over 2, form a cycle; the weakest gives way.

    >>> orders = solve([[0.9, 0.0, 0.1, 0.0], [0.3, 0.4, 0.3, 0.0], [0.8, 0.1, 0.1, 0.0]])
    >>> orders.states, orders.optimal
    (array([[0, 0, 0]], dtype=uint8), array([ True]))
    """
    instances = Instances.from_proba(proba, Variant(order, target, height), reward)
    orders = solve_instances(instances, method, time_limit, n_jobs, progress)
    warn_unproven(orders.optimal, time_limit)
    return orders


def solve_scores(
    scores: ArrayLike,
    *,
    height: int | None = None,
    method: str = "auto",
    time_limit: float | None = 30.0,
    n_jobs: int | None = -1,
    progress: bool = False,
) -> Orders:
    """Find each instance's order with the largest sum of scores.

    Parameters
    ----------
    scores : array of shape (n, pairs, states), or (pairs, states) for a batch of one
        Any finite numbers. Four states ask for preorders, and three for partial orders.
    height, method, time_limit, n_jobs, progress
        As in `solve`.

    Returns
    -------
    Orders
        `optimal` is true where `bound - objective` is at most 1e-9 of the loss, which is the sum
        of each pair's best score minus the objective. So the unit of the scores does not matter.

    Examples
    --------
    >>> solve_scores([[5, 0, 1], [-2, 0, 1], [3, 0, 1]]).objective
    array([7.])
    """
    orders = solve_instances(
        Instances.from_scores(scores, height), method, time_limit, n_jobs, progress
    )
    warn_unproven(orders.optimal, time_limit)
    return orders


def solve_instances(
    instances: Instances,
    method: str = "auto",
    time_limit: float | None = 30.0,
    n_jobs: int | None = -1,
    progress: bool = False,
) -> Orders:
    """Solve without a warning, for callers that join several batches."""
    return run_method(instances, method, time_limit, n_jobs, progress).to_orders()


def run_method(
    instances: Instances,
    method: str,
    time_limit: float | None,
    n_jobs: int | None,
    progress: bool = False,
) -> Results:
    check_option("method", method, METHODS)
    seconds, n_threads = read_time_limit(time_limit), count_threads(n_jobs)
    run: Callable[..., Results] = run_stages
    # HiGHS and tqdm take longer to import than most batches take to solve.
    if method == "milp":
        from .milp import run_milp

        run = run_milp
    if not progress:
        return run(instances, seconds, n_threads, lambda n_finished: None)
    from tqdm import tqdm

    with tqdm(total=len(instances.values), desc="Solving", unit="instance") as bar:
        return run(instances, seconds, n_threads, lambda n_finished: bar.update(n_finished - bar.n))


def warn_unproven(optimal: ArrayLike, time_limit: float | None) -> None:
    """Give the one warning for a batch, on behalf of the caller's caller."""
    n = np.size(optimal)
    if n_unproven := n - np.count_nonzero(optimal):
        warnings.warn(
            f"{n_unproven} of {n} orders are not proven optimal within time_limit={time_limit}; "
            "each is the best order found, and its bound says how far it may fall short",
            TimeLimitWarning,
            stacklevel=3,
        )
