"""The parameters of a `RandomForestClassifier` that our own growers follow."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestClassifier

from ..tree_settings import VALID, is_count, is_share

_DEFAULTS = RandomForestClassifier().get_params(deep=False)
# The growers count a tree's weight in 30 bits.
_MAX_WEIGHT = 2**30
_BALANCED = "balanced", "balanced_subsample"

_is_flag = VALID["bootstrap"][0]


def _is_seed(value: Any) -> bool:
    is_number = is_count(value, 0) and value < 2**32
    return is_number or isinstance(value, np.random.RandomState | None)


def _is_amount(value: Any) -> bool:
    return isinstance(value, Real) and 0 <= float(value) < math.inf


# What is valid for each parameter that may differ from its default.
_FOLLOWED: dict[str, Callable[[Any], bool]] = {
    **{name: is_valid for name, (is_valid, _) in VALID.items()},
    "min_samples_split": lambda value: is_count(value, 2) or is_share(value),
    "min_impurity_decrease": _is_amount,
    "max_samples": lambda value: value is None or (_is_amount(value) and value > 0),
    "class_weight": lambda value: (
        value in _BALANCED if isinstance(value, str) else isinstance(value, dict | None)
    ),
    "random_state": _is_seed,
    # These change no tree of a forest that is fitted once.
    "n_jobs": lambda value: value is None or (isinstance(value, Integral) and value != 0),
    "verbose": lambda value: is_count(value, 0) or _is_flag(value),
    "oob_score": lambda value: callable(value) or _is_flag(value),
    "warm_start": _is_flag,
}


def is_valid(prototype: BaseEstimator) -> bool:
    """False for values that are left to scikit-learn to refuse."""
    return all(test(getattr(prototype, name)) for name, test in _FOLLOWED.items()) and bool(
        prototype.bootstrap or (prototype.max_samples is None and not prototype.oob_score)
    )


def find_obstacles(
    prototype: BaseEstimator, n_rows: int, weights: NDArray[np.float64] | None
) -> list[str]:
    """What keeps our growers from a valid forest's very trees, in words for the user."""
    obstacles = []
    for name, default in _DEFAULTS.items():
        value = getattr(prototype, name)
        is_default = isinstance(value, str | Real | None) and value == default
        if not (is_default or name in _FOLLOWED):
            obstacles.append(f"{name}={value!r}")

    # Weights that are not drawn from are summed. Sums of fractions are rounded in the order in
    # which scikit-learn's unstable sort happens to leave the rows, and that decides ties.
    by_state = prototype.class_weight
    factors = list(by_state.values()) if isinstance(by_state, dict) else []
    if not all(map(_is_amount, factors)):
        return [*obstacles, f"class_weight={by_state!r}"]
    if prototype.bootstrap:
        if by_state == "balanced_subsample":
            obstacles.append("class_weight='balanced_subsample' (unlike 'balanced')")
    elif by_state in _BALANCED or any(factor % 1 for factor in factors):
        obstacles.append(f"class_weight={by_state!r} with bootstrap=False")
    elif weights is not None and (weights % 1).any():
        obstacles.append("a fractional sample_weight with bootstrap=False")
    if bound_weight(prototype, n_rows, weights) >= _MAX_WEIGHT:
        cause = "max_samples" if prototype.bootstrap else "bootstrap=False"
        obstacles.append(f"{cause} with a total weight of 2**30 or more")
    return obstacles


def is_covered(prototype: BaseEstimator) -> bool:
    """Whether our growers give all that this forest's own `fit` would, whatever its classes."""
    return (
        is_valid(prototype)
        and not (prototype.oob_score or prototype.warm_start or prototype.verbose)
        and prototype.class_weight is prototype.max_samples is None
        and not find_obstacles(prototype, 1, None)
    )


def bound_weight(
    prototype: BaseEstimator, n_rows: int, weights: NDArray[np.float64] | None
) -> float:
    """The most that the rows of one tree can weigh together."""
    total = n_rows if weights is None else weights.sum()
    if isinstance(prototype.class_weight, dict):
        total *= max([1, *map(float, prototype.class_weight.values())])
    return _count_draws(prototype, n_rows, total) if prototype.bootstrap else total


def _count_draws(prototype: BaseEstimator, n_rows: int, total_weight: float) -> int:
    size = n_rows if prototype.max_samples is None else prototype.max_samples
    return int(size) if isinstance(size, Integral) else max(int(size * total_weight), 1)


@dataclass(frozen=True, eq=False)
class Sampling:
    """How the trees weigh their rows: by fixed `weights`, or else by a bootstrap sample each."""

    weights: NDArray[np.int32] | None = None
    n_draws: int = 0
    cdf: NDArray[np.float64] | None = None  # of the draws; None if all rows are alike

    @classmethod
    def of(
        cls, prototype: BaseEstimator, states: NDArray[Any], weights: NDArray[np.float64] | None
    ) -> Self:
        n_rows = len(states)
        if prototype.class_weight is not None and states.min() < states.max():
            factors = _weigh_states(prototype.class_weight, states, weights)[states]
            weights = factors if weights is None else weights * factors
        if not prototype.bootstrap:
            return cls((np.ones(n_rows) if weights is None else weights).astype(np.int32))
        if weights is None:
            return cls(None, _count_draws(prototype, n_rows, n_rows))
        cdf = np.cumsum(weights / weights.sum())
        return cls(None, _count_draws(prototype, n_rows, weights.sum()), cdf / cdf[-1])


def _weigh_states(
    class_weight: Any, states: NDArray[Any], weights: NDArray[np.float64] | None
) -> NDArray[np.float64]:
    totals = np.bincount(states, weights)
    present, factors = np.flatnonzero(totals), np.zeros(len(totals))
    if isinstance(class_weight, dict):
        factors[present] = [class_weight.get(state, 1) for state in present]
    else:
        factors[present] = totals[present].sum() / (len(present) * totals[present])
    if not factors.any():
        raise ValueError(
            f"class_weight gives no weight to the states {present.tolist()}, which are all that "
            "one of the models has"
        )
    return factors
