"""preorder4mlc's two search classes, on our solver."""

from dataclasses import dataclass
from enum import Enum
from itertools import combinations
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._solver import solve_scores
from .._variants import TARGETS, Variant
from ._layout import check_square, to_pairs
from ._settings import read_n_jobs, read_time_limit

# The class and the method of each search, by order.
SEARCHES = {
    "preorder": ("Search_BOPreOs", "PRE_ORDER"),
    "partial": ("Search_BOParOs", "PARTIAL_ORDER"),
}

Result = tuple[list[list[int]], list[NDArray[np.float64]], dict[str, int], list[list[int]]]


@dataclass(eq=False, repr=False)
class SearchArguments:
    pairwise_probabilistic_predictions: ArrayLike
    n_labels: int
    n_instances: int
    target_metric: Enum | str
    height: int | None


class Search_BOPreOs(SearchArguments):
    """The best preorder of each instance, with the interface of preorder4mlc's class.

    Parameters
    ----------
    pairwise_probabilistic_predictions : array of shape (K, K, n, 4)
        Only the cells i < j are read.
    n_labels, n_instances : int
        K and n.
    target_metric : preorder4mlc's TargetMetric, "Hamming" or "Subset"
    height : None or 2

    Examples
    --------
    >>> proba = np.zeros((2, 2, 1, 4))
    >>> proba[0, 1, 0] = [0.7, 0.1, 0.1, 0.1]
    >>> labels, orders, columns, _ = Search_BOPreOs(proba, 2, 1, "Hamming", None).PRE_ORDER()
    >>> labels, orders, columns["0_1_0"]
    ([[1, 0]], [array([1., 0., 0., 0.])], 0)
    """

    def PRE_ORDER(self) -> Result:
        """Labels by the paper's rule, one-hot orders, their columns, and labels with abstention."""
        return run_search("preorder", self)


class Search_BOParOs(SearchArguments):
    """The best partial order of each instance: as `Search_BOPreOs`, but with 3 states a pair."""

    def PARTIAL_ORDER(self) -> Result:
        """Labels by the paper's rule, one-hot orders, their columns, and labels with abstention."""
        return run_search("partial", self)


def run_search(order: str, search: SearchArguments) -> Result:
    """Solve what `search` describes; it may also be an object of preorder4mlc's own classes."""
    variant = Variant(order, _read_target(search.target_metric), _read_height(search.height))
    square = _select_cells(search, variant)
    # Not `solve`: the original takes any numbers, and its own rows can dip below zero.
    orders = solve_scores(
        to_scores(to_pairs(square), variant.target),
        height=variant.height,
        time_limit=read_time_limit(),
        n_jobs=read_n_jobs(),
    )
    names = [
        f"{i}_{j}_{state}"
        for i, j in combinations(range(len(square)), 2)
        for state in range(variant.n_states)
    ]
    one_hot = np.eye(variant.n_states).take(orders.states, axis=0)
    return (
        orders.to_labels("paper").tolist(),
        list(one_hot.reshape(len(orders), len(names))),
        {name: column for column, name in enumerate(names)},
        orders.to_partial_labels().tolist(),
    )


def to_scores(proba: NDArray[np.float64], target: str) -> NDArray[np.float64]:
    """Overwrite probabilities with the scores that the original gives them."""
    if target == "subset":
        np.log(proba.clip(1e-12, 1, out=proba), out=proba)
    return proba


def _read_target(target_metric: Any) -> str:
    name = target_metric.value if isinstance(target_metric, Enum) else target_metric
    if not isinstance(name, str) or name.lower() not in TARGETS:
        raise ValueError(f"target_metric must be 'Hamming' or 'Subset'; got {target_metric!r}")
    return name.lower()


def _read_height(height: Any) -> Any:
    """The original takes any false value for no limit, and 2.0 (as pandas stores it) for 2."""
    return 2 if height == 2 else height or None


def _select_cells(search: SearchArguments, variant: Variant) -> NDArray[np.floating]:
    """The leading `n_labels` labels and `n_instances` instances, which the original reads."""
    square = check_square(search.pairwise_probabilistic_predictions)
    if square.shape[3] != variant.n_states:
        raise ValueError(
            f"{SEARCHES[variant.order][0]} needs {variant.n_states} states a pair; "
            f"got an array of shape {square.shape}"
        )
    for name, least, most in ("n_labels", 1, len(square)), ("n_instances", 0, square.shape[2]):
        count = getattr(search, name)
        if not isinstance(count, Integral) or not least <= int(count) <= most:
            raise ValueError(
                f"{name} must be an integer from {least} to {most} for an array of shape "
                f"{square.shape}; got {count!r}"
            )
    return square[: search.n_labels, : search.n_labels, : search.n_instances]
