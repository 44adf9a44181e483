"""What an estimator's parameters say about its fitted model and its search.

These take the parameters by name, so that a saved model can predict without its estimator.
"""

from collections.abc import Mapping
from typing import Any

from .._calibration import read_noise
from .._saving import Contents
from .._variants import Variant, count_pairs
from .fitted import Fitted
from .search import RankSearch, Search


def read_fit_options(params: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of `Fitted` that follow from the parameters."""
    if "ties" in params:
        return {"order": "preorder", "noise": None}
    noise = read_noise(params["noise"])
    return {"order": params["order"], "noise": noise, "allow_empty": params["allow_empty"]}


def make_search(params: Mapping[str, Any]) -> Search:
    limits = params["time_limit"], params["n_jobs"], params["total_time_limit"]
    if "ties" in params:
        return RankSearch(Variant(), None, *limits, ties=params["ties"])
    variant = Variant(params["order"], params["target"], params["height"])
    return Search(variant, params["reward"], *limits)


def read_fitted(contents: Contents) -> Fitted:
    """The fitted model of a file, whose search must suit it."""
    n_features = contents.attributes.get("n_features_in_", 0)
    fitted = Fitted.from_arrays(contents.groups, n_features, **read_fit_options(contents.params))
    make_search(contents.params).check(count_pairs(fitted.n_labels))
    return fitted
