"""The parameters that all forests share, read as scikit-learn reads them."""

import math
from collections.abc import Callable
from copy import copy, deepcopy
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.utils import check_random_state

from .base import Learner

_FEATURE_RULES = {"sqrt": np.sqrt, "log2": np.log2}


def is_count(value: Any, least: int = 1) -> bool:
    return isinstance(value, Integral) and int(value) >= least


def is_share(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, Integral) and 0 < float(value) <= 1


def _is_feature_count(value: Any) -> bool:
    if isinstance(value, str):
        return value in _FEATURE_RULES
    return value is None or is_count(value) or is_share(value)


_COUNT_OR_SHARE = "a positive integer or a share between 0 and 1"
# Each parameter's test, and what passes it.
VALID: dict[str, tuple[Callable[[Any], bool], str]] = {
    "n_estimators": (is_count, "a positive integer"),
    "max_features": (_is_feature_count, f"'sqrt', 'log2', None, {_COUNT_OR_SHARE}"),
    "max_depth": (lambda value: value is None or is_count(value), "None or a positive integer"),
    "min_samples_leaf": (
        lambda value: is_count(value) or (is_share(value) and value < 1),
        _COUNT_OR_SHARE,
    ),
    "bootstrap": (lambda value: isinstance(value, bool | np.bool_), "True or False"),
}


class Limits(NamedTuple):
    """The parameters of a tree, as counts."""

    max_features: int
    max_depth: int
    min_samples_leaf: int
    min_samples_split: int

    @classmethod
    def of(cls, prototype: BaseEstimator, n_rows: int, n_features: int) -> "Limits":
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
            count_rows(getattr(prototype, "min_samples_split", 2)),
        )


def draw_seeds(prototype: BaseEstimator) -> NDArray[np.uint32]:
    """The seed of each tree. A `RandomState` that the prototype holds is left as it was."""
    generator = check_random_state(deepcopy(prototype.random_state))
    return generator.randint(2**31 - 1, size=int(prototype.n_estimators)).astype(np.uint32)


def with_bootstrap(forest: Learner) -> Any:
    """The same learner with a bootstrap sample for each tree, so that rows are out of bag."""
    bagged = copy(forest)
    if not forest.prototype.bootstrap:
        bagged.prototype = clone(forest.prototype).set_params(bootstrap=True)
    return bagged
