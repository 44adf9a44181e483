"""The parameters of a `RandomForestClassifier` that our own growers follow."""

import math
from copy import deepcopy
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier
from sklearn.utils import check_random_state

_DEFAULTS = RandomForestClassifier().get_params(deep=False)
_FEATURE_RULES = {"sqrt": np.sqrt, "log2": np.log2}
_MAX_WEIGHT = 2**30


def _is_count(value: Any, least: int) -> bool:
    return isinstance(value, Integral) and int(value) >= least


def _is_share(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, Integral) and 0 < float(value) <= 1


def _is_seed(value: Any) -> bool:
    is_number = _is_count(value, 0) and value < 2**32
    return is_number or isinstance(value, np.random.RandomState | None)


# What is valid for each parameter. Any other value is left to scikit-learn, to use or refuse.
_COVERED = {
    "n_estimators": lambda value: _is_count(value, 1),
    "max_features": lambda value: (
        value in _FEATURE_RULES
        if isinstance(value, str)
        else value is None or _is_count(value, 1) or _is_share(value)
    ),
    "max_depth": lambda value: value is None or _is_count(value, 1),
    "min_samples_leaf": lambda value: _is_count(value, 1) or (_is_share(value) and value < 1),
    "min_samples_split": lambda value: _is_count(value, 2) or _is_share(value),
    "bootstrap": lambda value: isinstance(value, bool | np.bool_),
    "random_state": _is_seed,
    "n_jobs": lambda value: value is None or (isinstance(value, Integral) and value != 0),
}


def is_covered(prototype: Any, weights: NDArray[np.float64] | None = None) -> bool:
    """Whether our growers give this forest's very trees."""
    for name, default in _DEFAULTS.items():
        value = getattr(prototype, name)
        if name in _COVERED:
            if not _COVERED[name](value):
                return False
        elif type(value) is not type(default) or value != default:
            return False
    # Without bootstrap the weights are summed, and sums of fractions are rounded in the order in
    # which scikit-learn's unstable sort happens to leave the rows.
    return (
        weights is None
        or prototype.bootstrap
        or bool((weights == np.round(weights)).all() and weights.sum() < _MAX_WEIGHT)
    )


class Limits(NamedTuple):
    """The parameters of a tree, as counts."""

    max_features: int
    max_depth: int
    min_samples_leaf: int
    min_samples_split: int

    @classmethod
    def of(cls, prototype: Any, n_rows: int, n_features: int) -> "Limits":
        def count_rows(value: Any) -> int:
            return int(value) if isinstance(value, Integral) else math.ceil(value * n_rows)

        features = prototype.max_features or n_features
        if isinstance(features, str):
            features = _FEATURE_RULES[features](n_features)
        elif not isinstance(features, Integral):
            features = features * n_features
        return cls(
            max(1, int(features)),
            int(prototype.max_depth or n_rows),
            count_rows(prototype.min_samples_leaf),
            count_rows(prototype.min_samples_split),
        )


@dataclass(frozen=True, eq=False)
class Sampling:
    """How the trees weigh their rows: by fixed `weights`, or else by a bootstrap sample each."""

    weights: NDArray[np.int32] | None
    cdf: NDArray[np.float64] | None  # of the draws; None if all rows are alike

    @classmethod
    def of(cls, prototype: Any, n_rows: int, weights: NDArray[np.float64] | None) -> "Sampling":
        if not prototype.bootstrap:
            return cls((np.ones(n_rows) if weights is None else weights).astype(np.int32), None)
        if weights is None:
            return cls(None, None)
        cdf = np.cumsum(weights / weights.sum())
        return cls(None, cdf / cdf[-1])


def draw_seeds(prototype: Any) -> NDArray[np.uint32]:
    """The seed of each tree. A `RandomState` that the prototype holds is left as it was."""
    generator = check_random_state(deepcopy(prototype.random_state))
    return generator.randint(2**31 - 1, size=int(prototype.n_estimators)).astype(np.uint32)
