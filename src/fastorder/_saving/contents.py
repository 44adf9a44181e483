"""What a saved model holds, and the checks on it that a checksum cannot make."""

import math
from typing import Any

import numpy as np

from .._learners import LEARNERS
from .._learners.arrays import require
from .._learners.fitted import Fitted
from .._learners.joint import JointForest
from .._learners.models import BoostedModels, ForestModels
from .._learners.trees import Forests
from .._variants import N_STATES, check_option
from . import container
from .container import Arrays, Path

_KINDS: dict[str, Any] = {"forests": ForestModels, "boosted": BoostedModels, "joint": JointForest}
_FOREST_ARRAYS = ("splits", "roots", "values", "starts")
_JOINT_ARRAYS = ("member_starts", "members", "shares", "label_starts", "labels")


def save_model(model: Any, path: Path) -> None:
    """Write a fitted `OrderClassifier` whose options are valid."""
    fitted, params = model._fitted, model.get_params(deep=False)
    kinds = {kind: name for name, kind in _KINDS.items()}
    groups = {name: vars(fitted)[name] for name in ("pairs", "labels")}
    groups = {name: models for name, models in groups.items() if models is not None}
    if not isinstance(model.estimator, str) or any(type(m) not in kinds for m in groups.values()):
        raise ValueError(
            f"save supports the named learners ({', '.join(map(repr, LEARNERS))}), whose "
            "parameters go in estimator_params; for any other estimator use joblib.dump"
        )

    check_option("estimator", model.estimator, LEARNERS)
    fitted.check_label_models()

    arrays = {"constants": fitted.constants}
    for group, models in groups.items():
        arrays |= {f"{group}/{name}": getattr(models.forests, name) for name in _FOREST_ARRAYS}
        if isinstance(models, JointForest):
            arrays |= {f"{group}/{name}": getattr(models, name) for name in _JOINT_ARRAYS}
    if (reward := params.pop("reward")) is not None:
        arrays["reward"] = np.asarray(reward, np.float64)
    if isinstance(params["random_state"], np.random.RandomState):
        params["random_state"] = None
    if params["time_limit"] == math.inf:
        params["time_limit"] = None

    header = {
        "params": {name: _plain(value, name) for name, value in params.items()},
        "n_features": model.n_features_in_,
        "models": {group: kinds[type(models)] for group, models in groups.items()},
    }
    for name in ("feature_names_in_", "label_names_in_", "metadata_"):
        header[name] = _plain(getattr(model, name, None), name)
    _read_attributes(header, fitted.n_labels)
    container.write(path, header, arrays)


def load_model(kind: type, path: Path) -> Any:
    """Read a file into a new estimator of the class `kind`."""
    try:
        header, arrays = container.read(path)
        model = kind(**header["params"], reward=arrays.get("reward"))
        check_option("estimator", model.estimator, LEARNERS)
        check_option("order", model.order, N_STATES)
        require(type(header["n_features"]) is int, "n_features must be an integer")
        n_labels = len(arrays["constants"])
        pairs, labels = (
            _read_models(header, arrays, group, n_labels, n_states)
            for group, n_states in (("pairs", N_STATES[model.order]), ("labels", 2))
        )
        fitted = Fitted(model.order, arrays["constants"], pairs, labels)
        fitted.check_label_models()
        model._adopt(fitted, _read_attributes(header, n_labels))
        model._check_options(n_labels)
    except ValueError as error:
        raise ValueError(f"cannot load {path}: {error}") from error
    except (KeyError, TypeError, OverflowError, RecursionError) as error:
        raise ValueError(f"cannot load {path}: its contents are malformed ({error!r})") from error
    return model


def _read_models(header: Any, arrays: Arrays, group: str, n_labels: int, n_states: int) -> Any:
    if group not in header["models"]:
        return None
    kind = _KINDS[header["models"][group]]
    splits, roots, values, starts = (arrays[f"{group}/{name}"] for name in _FOREST_ARRAYS)
    forests = Forests(splits, roots, values, starts, header["n_features"])
    if kind is JointForest:
        own = {name: arrays[f"{group}/{name}"] for name in _JOINT_ARRAYS}
        return JointForest(forests, **own, n_labels=n_labels, n_states=n_states)
    return kind(forests, n_states)


def _read_attributes(header: Any, n_labels: int) -> dict[str, Any]:
    """The estimator's public attributes."""
    attributes = {"n_features_in_": header["n_features"]}
    for name, count in (("feature_names_in_", header["n_features"]), ("label_names_in_", n_labels)):
        if (names := header[name]) is not None:
            is_text = isinstance(names, list) and all(isinstance(text, str) for text in names)
            require(is_text and len(names) == count, f"{name} must be {count} strings")
            attributes[name] = np.array(names, object)
    if header["metadata_"] is not None:
        require(isinstance(header["metadata_"], dict), "metadata_ must be a dict")
        attributes["metadata_"] = header["metadata_"]
    return attributes


def _plain(value: Any, name: str) -> Any:
    """`value` in JSON's types, unless JSON would change its meaning."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [_plain(item, name) for item in value]
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {key: _plain(item, name) for key, item in value.items()}
    if isinstance(value, str | int | None) or (isinstance(value, float) and math.isfinite(value)):
        return value
    raise ValueError(f"{name} holds {value!r}, which JSON cannot: change it, or use joblib.dump")
