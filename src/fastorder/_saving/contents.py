"""What a saved model holds, and the checks on it that a checksum cannot make."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .._learners import LEARNERS, Fitted
from .._learners.arrays import require
from .._learners.base import Stored
from .._variants import MAX_PAIR_LABELS, N_STATES, ORDER_RULES, check_label_limit, check_option
from . import container
from .container import Path

OPTIONAL_ATTRIBUTES = ("feature_names_in_", "label_names_in_", "metadata_")
# Version 0.1 lacks these parameters, so its files and pickles stand for their default, None.
LATER_PARAMS = ("total_time_limit", "noise")

_Estimator = TypeVar("_Estimator")


class Contents(NamedTuple):
    """An estimator's parameters, its public attributes, and what it has learnt."""

    params: dict[str, Any]
    attributes: dict[str, Any]
    fitted: Fitted


def save_model(contents: Contents, path: Path) -> None:
    params, attributes, fitted = dict(contents.params), contents.attributes, contents.fitted
    if not isinstance(params["estimator"], str):
        raise ValueError(
            f"save supports the named learners ({', '.join(map(repr, LEARNERS))}), whose "
            "parameters go in estimator_params; for any other estimator use joblib.dump"
        )
    check_option("estimator", params["estimator"], LEARNERS)

    kinds, arrays = fitted.model.to_arrays()
    arrays = {"constants": fitted.constants, **arrays}
    if (reward := params.pop("reward")) is not None:
        arrays["reward"] = np.asarray(reward, np.float64)
    if isinstance(params["random_state"], np.random.RandomState):
        params["random_state"] = None
    for name in ("time_limit", "total_time_limit"):
        if params[name] == math.inf:
            params[name] = None
    params = {k: v for k, v in params.items() if v is not None or k not in LATER_PARAMS}
    fits_version_one = (
        params.keys().isdisjoint(LATER_PARAMS)
        and params["rule"] in ORDER_RULES
        and fitted.n_labels <= MAX_PAIR_LABELS
    )

    header = {
        "params": {name: _plain(value, name) for name, value in params.items()},
        "n_features": attributes["n_features_in_"],
        "models": kinds,
        **{name: _plain(attributes.get(name), name) for name in OPTIONAL_ATTRIBUTES},
    }
    _read_attributes(header, fitted.n_labels)
    container.write(path, header, arrays, version=1 if fits_version_one else container.VERSION)


def load_model(path: Path, build: Callable[[Contents], _Estimator]) -> _Estimator:
    """Read a file, and blame it for any error of `build` too."""
    try:
        header, arrays = container.read(path)
        params = dict(**header["params"], reward=arrays.get("reward"))
        order, constants = params["order"], arrays["constants"]
        check_option("estimator", params["estimator"], LEARNERS)
        check_option("order", order, N_STATES)
        require(type(header["n_features"]) is int, "n_features must be an integer")
        check_label_limit(n_labels := len(constants))
        stored = Stored(header["models"], arrays, header["n_features"], n_labels, N_STATES[order])
        fitted = Fitted.from_arrays(order, stored, params.get("noise"))
        return build(Contents(params, _read_attributes(header, n_labels), fitted))
    except ValueError as error:
        raise ValueError(f"cannot load {path}: {error}") from error
    except (KeyError, TypeError, OverflowError, RecursionError) as error:
        raise ValueError(f"cannot load {path}: its contents are malformed ({error!r})") from error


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
