"""From what a user passes to `fit` or `audit`, to the plan and the tables that it takes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import check_consistent_length

from .._hierarchy import Hierarchy
from .._labels import UNKNOWN
from .._learners import Weights
from .._plan import Plan, make_plan
from .._texts import Vocabulary
from .inputs import check_groups, check_labels, check_weights
from .tags import list_tag_names, read_tags, tabulate_tags
from .texts import read_features


@dataclass(frozen=True, eq=False, repr=False)
class Training:
    """The tables hold the `rows` that have a weight, of all `n_rows`.

    `attributes` are those that the estimator gets once its fit has succeeded.
    """

    plan: Plan
    X: Any
    Y: Any
    weights: Weights
    groups: NDArray[np.intp] | None
    rows: NDArray[np.intp]
    n_rows: int
    vocabulary: Vocabulary | None
    attributes: dict[str, Any]


def read_training(
    X: Any, y: Any, sample_weight: Any, groups: Any, hierarchy: Any, **arguments: Any
) -> Training:
    """The `arguments` are those of `make_plan`."""
    tags = read_tags(y)
    if tags is None:
        names = find_label_names(y)
        Y = check_labels(y, warn=True, unknown=True)
    else:
        names = list_tag_names(tags, hierarchy)
        Y = check_labels(tabulate_tags(tags, names))
    if hierarchy is not None:
        hierarchy = Hierarchy.read(hierarchy, Y.shape[1], names)
        implied = hierarchy.add_ancestors(Y == 1, UNKNOWN).astype(np.uint8)
        Y = (implied + (Y - Y.multiply(implied))).tocsc()
        Y.eliminate_zeros()
        Y.sort_indices()

    plan = make_plan(Y=Y, hierarchy=hierarchy, **arguments)
    plan.learner.check_tables(X, y)
    fresh = BaseEstimator()
    X, vocabulary = read_features(fresh, X, plan.learner.dtype)
    if names is not None:
        fresh.label_names_in_ = np.array(names, object)

    check_consistent_length(X, Y)
    n_rows = X.shape[0]
    groups = check_groups(groups, n_rows)
    rows, Y, weights = check_weights(np.arange(n_rows), Y, sample_weight)
    if len(rows) < n_rows:
        X = X[rows]
        groups = None if groups is None else groups[rows]
    return Training(plan, X, Y, weights, groups, rows, n_rows, vocabulary, vars(fresh))


def find_label_names(y: Any) -> list[str] | None:
    names = list(getattr(y, "columns", []))
    return names if names and all(isinstance(name, str) for name in names) else None
