"""From what a user passes to `fit` or `audit`, to the plan and the tables that it takes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import check_consistent_length

from .._features import read_features
from .._hierarchy import Hierarchy, list_implied_tags
from .._learners import Weights
from .._plan import Plan, make_plan
from .._texts import Vocabulary
from .._utils.aliases import FeatureMatrix, LabelMatrix, LabelsLike, MatrixLike
from .._utils.arrays import require
from .._utils.tables import NamedTable, get_names
from .._utils.tags import collect_names, read_tags, tabulate_tags
from .inputs import check_groups, check_labels, check_weights, imply_ancestors


@dataclass(frozen=True, eq=False, repr=False)
class Training:
    """The tables hold the `rows` that have a weight, of all `n_rows`.

    `attributes` are those that the estimator gets once its fit has succeeded.
    """

    plan: Plan
    X: FeatureMatrix
    Y: LabelMatrix
    weights: Weights
    groups: NDArray[np.intp] | None
    rows: NDArray[np.intp]
    n_rows: int
    vocabulary: Vocabulary | None
    attributes: dict[str, Any]


def read_training(
    X: MatrixLike,
    y: LabelsLike,
    sample_weight: ArrayLike | None,
    groups: ArrayLike | None,
    parents: Mapping[Any, Any] | None,
    *,
    signs: bool = False,
    **arguments: Any,
) -> Training:
    """`parents` is the user's `hierarchy`, and `signs` allows labels of -1 and +1.

    The `arguments` are those of `make_plan`.
    """
    tags = read_tags(y, may_be_empty=True)
    if tags is None:
        names = get_names(y)
        Y = check_labels(y, unknown=True, signs=signs)
    else:
        named = collect_names(tags)
        require(named, "no row of Y has a tag, so there is nothing to learn")
        names = sorted(named if parents is None else list_implied_tags(parents, named))
        Y = check_labels(tabulate_tags(tags, names))
    hierarchy = None
    if parents is not None:
        hierarchy = Hierarchy.read(parents, Y.shape[1], names)
        Y = imply_ancestors(Y, hierarchy)

    plan = make_plan(Y=Y, hierarchy=hierarchy, **arguments)
    plan.learner.check_tables(X, Y if names is None else NamedTable(Y, names))
    fresh = BaseEstimator()
    features, vocabulary = read_features(fresh, X, plan.learner.dtype)
    if names is not None:
        fresh.label_names_in_ = np.array(names, object)

    check_consistent_length(features, Y)
    n_rows = features.shape[0]
    numbers = check_groups(groups, n_rows)
    rows, Y, weights = check_weights(np.arange(n_rows), Y, sample_weight)
    if len(rows) < n_rows:
        features = features[rows]
        numbers = None if numbers is None else numbers[rows]
    return Training(plan, features, Y, weights, numbers, rows, n_rows, vocabulary, vars(fresh))
