"""The parameters of a `RandomForestClassifier` that our own growers follow."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier

from ..tree_settings import VALID, is_count, is_share

_DEFAULTS = RandomForestClassifier().get_params(deep=False)
_MAX_WEIGHT = 2**30


def _is_seed(value: Any) -> bool:
    is_number = is_count(value, 0) and value < 2**32
    return is_number or isinstance(value, np.random.RandomState | None)


# What is valid for each parameter. Any other value is left to scikit-learn, to use or refuse.
_COVERED = {
    **{name: is_valid for name, (is_valid, _) in VALID.items()},
    "min_samples_split": lambda value: is_count(value, 2) or is_share(value),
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
