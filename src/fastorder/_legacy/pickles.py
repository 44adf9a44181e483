"""Pickles of 0.1 and 0.2 name private classes, in modules that are gone.

Stand-ins for those modules are entered in `sys.modules`. A pickle names its estimator first, whose
import brings this module in. The stand-ins' classes only collect their attributes, and
`upgrade_state` turns these into the arrays that a file of that release would hold.
"""

import sys
from itertools import combinations
from types import ModuleType
from typing import Any

import numpy as np

from .._saving import Groups, join_parts, make_group

_CLASSES = {
    "binary": ["BinaryClassifier"],
    "correction.calibration": ["Calibration"],
    "correction.model": ["CorrectedModel"],
    "fitted": ["Fitted"],
    "joint": ["JointForest"],
    "models": ["BoostedModels", "EstimatorModels", "ForestModels"],
    "separate": ["SeparateModels"],
    "trees": ["Forests"],
}
_KINDS = {"ForestModels": "forests", "BoostedModels": "boosted", "EstimatorModels": "estimators"}
_TREE_ARRAYS = "splits", "roots", "values", "starts"
_JOINT_ARRAYS = "member_starts", "members", "shares", "label_starts", "labels"
# The state of two labels that never differed, in calibrated label ranking.
_NO_PREFERENCE = 2


class _Record:
    """An object of an old class."""


for _module, _names in _CLASSES.items():
    _stand_in = ModuleType(f"fastorder._learners.{_module}")
    for _name in _names:
        setattr(_stand_in, _name, type(_name, (_Record,), {"__module__": _stand_in.__name__}))
    sys.modules[_stand_in.__name__] = _stand_in


def upgrade_state(state: dict[str, Any]) -> dict[str, Any]:
    """The state of an estimator as today's `__getstate__` gives it, whichever release's it is."""
    state = dict(state)
    fitted: Any = state.get("_fitted")
    model: Any = state.get("_model")
    if isinstance(fitted, _Record):
        fields = vars(fitted)
        kinds, arrays = _store(fields.get("model", fitted))
        groups = kinds, {"constants": fields["constants"], **arrays}
        state["_fitted"] = groups, state["n_features_in_"], fields["order"], fields.get("noise")
    elif isinstance(model, _Record):
        state["_model"] = _store(model)
    elif hasattr(model, "estimators_"):  # 0.1 kept scikit-learn's MultiOutputClassifier
        state["_model"] = _gather(model.estimators_, state.pop("_pairs", None))
    elif hasattr(model, "predict_orders"):  # or an OrderClassifier
        state["_model"] = model.__getstate__()["_fitted"][0]
    elif "_chain" in state:  # 0.1 kept scikit-learn's ClassifierChain
        state["_links"] = [_gather([link]) for link in state.pop("_chain").estimators_]
    elif "_links" in state:
        links = state["_links"]
        state["_links"] = [_store(link) if isinstance(link, _Record) else link for link in links]
    return state


def _store(model: Any, group: str = "") -> Groups:
    name = type(model).__name__
    if name == "CorrectedModel":
        arrays = vars(model.calibration) | {"rate": np.array([model.calibration.rate], float)}
        parts = {f"scorer{number}": _store(part) for number, part in enumerate(model.scorers)}
        if model.pairs is not model.scorers[-1]:
            parts["correlations"] = _store(model.pairs)
        return join_parts(make_group("correction", "corrected", arrays), **parts)
    if name == "JointForest":
        arrays = _select(model.forests, _TREE_ARRAYS) | _select(model, _JOINT_ARRAYS)
        return make_group("pairs" if model.n_labels > 1 else "labels", "joint", arrays)
    if name == "EstimatorModels":
        members = [member for member, _ in model.members]
        first = next((member for member in members if member is not None), None)
        if isinstance(first, _Record):
            return _join(group, members, first, model.n_states)
        return make_group(group, _KINDS[name], {"members": np.fromiter(model.members, object)})
    if name in _KINDS:
        return make_group(group, _KINDS[name], _select(model.forests, _TREE_ARRAYS))
    groups = {"pairs": model.pairs, "labels": model.labels}
    stored = [_store(models, group) for group, models in groups.items() if models is not None]
    return join_parts(*stored)


def _select(record: Any, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(record, name) for name in names}


def _gather(labels: list[Any], preferences: dict[tuple[int, int], Any] | None = None) -> Groups:
    """The groups of 0.1's `BinaryClassifier`s: one for each label, and for CLR for some pairs."""
    groups = [_join("labels", labels, labels[0], 2)]
    if preferences is not None and len(labels) > 1:
        pairs = [preferences.get(pair) for pair in combinations(range(len(labels)), 2)]
        groups.insert(0, _join("pairs", pairs, labels[0], 3))
    return join_parts(*groups)


def _join(group: str, classifiers: list[Any], example: Any, n_states: int) -> Groups:
    """One group of binary classifiers like the `example`. None has no preference."""
    name = type(example.models_).__name__
    if name == "EstimatorModels":
        members = [
            classifier.models_.members[0] if classifier else (None, _NO_PREFERENCE)
            for classifier in classifiers
        ]
        return make_group(group, _KINDS[name], {"members": np.fromiter(members, object)})

    no_splits = example.models_.forests.splits[:0]
    forests = []  # each as its splits, roots and values

    def add_constant(values: Any) -> None:
        forests.append((no_splits, np.array([~0], np.int32), np.array([values], float)))

    is_boosted = name == "BoostedModels"
    for classifier in classifiers:
        if classifier:
            old = classifier.models_.forests
            values = old.values if is_boosted else np.pad(old.values, [(0, 0), (0, n_states - 2)])
            cuts = map(np.split, (old.splits, old.roots, values), old.starts[1:-1].T)
            forests.extend(zip(*cuts, strict=True))
        if is_boosted:  # a forest for each state's score, of which softmax makes -1e30 exactly 0
            for score in [-1e30] * (n_states - 2) if classifier else [-1e30, -1e30, 0]:
                add_constant([score])
        elif not classifier:
            add_constant(np.arange(n_states) == _NO_PREFERENCE)
    sizes = [[len(array) for array in forest] for forest in forests]
    starts = np.cumsum([[0, 0, 0], *sizes], axis=0, dtype=np.int64)
    parts = [*map(np.concatenate, zip(*forests, strict=True)), starts]
    return make_group(group, _KINDS[name], dict(zip(_TREE_ARRAYS, parts, strict=True)))
