"""The public entry points of the solver."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from .._orders import Orders
from .._utils.threads import count_threads
from .._utils.warn import warn_caller
from .._variants import Variant, check_option
from .budget import Budget, Limits, TimeLimitWarning, read_time_limit
from .f1 import run_f1
from .instances import Instances
from .results import Results
from .sharing import share_time
from .staged import run_stages

METHODS = ("auto", "milp")


def solve(
    proba: ArrayLike,
    *,
    order: str = "preorder",
    target: str = "hamming",
    height: int | None = None,
    reward: ArrayLike | None = None,
    method: str = "auto",
    time_limit: float | None = 30.0,
    total_time_limit: float | None = None,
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
    target : {"hamming", "subset", "f1"}
        The score of a state is its probability p, or log(max(p, 1e-12)). "f1" maximises no sum
        but a ratio, 2 E[hits] / (E[true] + chosen), which counts the pairs in states 0 and 1 as
        `metrics.order_f_score` does. `objective` and `bound` are then such ratios.
    height : {None, 2}
        2 allows no path of two arcs through three labels.
    reward : array of shape (states, states) or (pairs, states, states), optional
        Cost-sensitive Hamming: `reward[t, s]` is paid for choosing state s when t is true.
    method : {"auto", "milp"}
        "milp" hands the paper's whole program to HiGHS, for K <= 200. It is far slower.
    time_limit : float or None
        Seconds for each instance. An instance that runs out gets the best order found and a
        valid bound, and the call ends with one `TimeLimitWarning`. If a long wait lies ahead,
        the call also warns at once, with the time to expect.
    total_time_limit : float or None
        Seconds for the whole call. Easy instances are proven first, and the open ones share what
        is left. Every instance gets an order, so the call takes at least one pass over the input.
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
    return _solve_all(instances, method, time_limit, total_time_limit, n_jobs, progress)


def solve_scores(
    scores: ArrayLike,
    *,
    height: int | None = None,
    method: str = "auto",
    time_limit: float | None = 30.0,
    total_time_limit: float | None = None,
    n_jobs: int | None = -1,
    progress: bool = False,
) -> Orders:
    """Find each instance's order with the largest sum of scores.

    Parameters
    ----------
    scores : array of shape (n, pairs, states), or (pairs, states) for a batch of one
        Finite numbers, or minus infinity to forbid a state. Four states ask for preorders, and
        three for partial orders.
    height, method, time_limit, total_time_limit, n_jobs, progress
        As in `solve`.

    Returns
    -------
    Orders
        `optimal` is true where `bound - objective` is at most 1e-9 of the loss, which is the sum
        of each pair's best score minus the objective. So the unit of the scores does not matter.
        Where no allowed order was found, the call warns, `feasible` and `optimal` are false and
        `objective` is minus infinity. So is `bound`, if it is proven that there is none.

    Raises
    ------
    ValueError
        If a score is NaN or plus infinity, or an objective overflows.

    Examples
    --------
    >>> solve_scores([[5, 0, 1], [-2, 0, 1], [3, 0, 1]]).objective
    array([7.])
    """
    instances = Instances.from_scores(scores, height)
    return _solve_all(instances, method, time_limit, total_time_limit, n_jobs, progress)


def solve_instances(
    instances: Instances,
    budget: Budget,
    method: str = "auto",
    n_jobs: int | None = -1,
    advance: Callable[[int], object] = lambda n_finished: None,
) -> Orders:
    """Solve one of the batches that share a budget. The final warning is left to the caller."""
    run, n_threads = _find_method(method, instances), count_threads(n_jobs)

    def run_some(some: Instances, limits: Limits) -> Results:
        def report(n_finished: int, n_unproven: int) -> None:
            budget.watch(n_finished, n_unproven)
            # Under a total, an unproven instance may get another turn.
            n_settled = n_finished - n_unproven if budget.total < np.inf else n_finished
            advance(len(instances) - len(some) + n_settled)

        return run(some, limits, n_threads, report)

    with budget.batch(len(instances)) as deadline:
        results = share_time(run_some, instances, Limits(budget.time_limit, deadline), n_threads)
    advance(len(instances))
    return results.to_orders()


def run_method(
    instances: Instances, method: str, time_limit: float | None, n_jobs: int | None
) -> Results:
    """Each instance's stage and seconds too, without any warning."""
    limits = Limits(read_time_limit(time_limit))
    return _find_method(method, instances)(instances, limits, count_threads(n_jobs))


def _find_method(method: str, instances: Instances) -> Callable[..., Results]:
    check_option("method", method, METHODS)
    run: Callable[..., Results] = run_stages
    if method == "milp":
        from .milp import run_milp  # HiGHS takes longer to import than most batches take to solve

        run = run_milp
    return partial(run_f1, run) if instances.scoring == "f1" else run


def _solve_all(
    instances: Instances,
    method: str,
    time_limit: float | None,
    total_time_limit: float | None,
    n_jobs: int | None,
    progress: bool,
) -> Orders:
    budget = Budget(time_limit, total_time_limit, len(instances))
    if progress:
        from tqdm import tqdm  # slow to import

        with tqdm(total=len(instances), desc="Solving", unit="instance") as bar:
            orders = solve_instances(
                instances, budget, method, n_jobs, lambda done: bar.update(done - bar.n)
            )
    else:
        orders = solve_instances(instances, budget, method, n_jobs)
    if not orders.optimal.all():
        _warn(orders, budget)
    return orders


def _warn(orders: Orders, budget: Budget) -> None:
    missing, impossible = orders.objective == -np.inf, orders.bound == -np.inf
    for marked, cause, category in [
        (impossible, "have no allowed order", RuntimeWarning),
        (missing & ~impossible, "got no allowed order in time", TimeLimitWarning),
    ]:
        if marked.any():
            warn_caller(
                f"{marked.sum()} of {len(orders)} instances {cause}, such as instance "
                f"{marked.argmax()}; there `feasible` is false, and the states mean nothing",
                category,
            )
    budget.warn_unproven(orders.optimal | missing)
