"""What a saved model holds, and the checks on it that a checksum cannot make."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .._hierarchy import read_parents
from .._utils.arrays import require
from .._utils.names import pack_names, unpack_names
from .._variants import check_label_limit
from . import container
from .container import Path
from .stored import Groups

_NAMES = ("feature_names_in_", "label_names_in_")
OPTIONAL_ATTRIBUTES = (*_NAMES, "metadata_")
# What the classifier's parameters mean where a file or a pickle from before them has none.
LATER_PARAMS: dict[str, Any] = {
    "per": "pair",
    "reward": None,
    "calibrate": "auto",
    "noise": None,
    "allow_empty": True,
    "hierarchy": None,
    "total_time_limit": None,
}

_Estimator = TypeVar("_Estimator")


class Contents(NamedTuple):
    """An estimator's class, parameters and public attributes, and what it has learnt."""

    name: str
    params: dict[str, Any]
    attributes: dict[str, Any]
    groups: Groups


def save_model(contents: Contents, path: Path) -> None:
    name, params, attributes, (kinds, arrays) = contents
    params = dict(params)
    reward = params.pop("reward", None)
    if reward is not None:
        arrays = arrays | {"reward": np.asarray(reward, np.float64)}
    if params.get("hierarchy") is not None:
        # JSON's keys cannot be positions.
        params["hierarchy"] = list(read_parents(params["hierarchy"]).items())
    if isinstance(params["random_state"], np.random.RandomState):
        params["random_state"] = None
    for limit in ("time_limit", "total_time_limit"):
        if params[limit] == math.inf:
            params[limit] = None

    header = {
        "class": name,
        "params": {name: _plain(value, name) for name, value in params.items()},
        "n_features": attributes.get("n_features_in_", 0),  # texts have none
        "models": kinds,
        **{name: _plain(attributes.get(name), name) for name in OPTIONAL_ATTRIBUTES},
    }
    _read_attributes(header, len(arrays["constants"]))
    header |= {name: pack_names(header[name]) for name in _NAMES}
    container.write(path, header, arrays)


def load_model(path: Path, build: Callable[[Contents], _Estimator]) -> _Estimator:
    """Read a file, and blame it for any error of `build` too."""
    try:
        header, arrays = container.read(path)
        name = header.get("class", "OrderClassifier")  # versions 1 to 3 leave that one out
        params = dict(**header["params"])
        if name == "OrderClassifier":
            params = LATER_PARAMS | params
        params.setdefault("total_time_limit", None)
        if "reward" in arrays:
            params["reward"] = arrays["reward"]
        if isinstance(params.get("noise"), list):
            params["noise"] = tuple(params["noise"])
        if params.get("hierarchy") is not None:
            params["hierarchy"] = read_parents(dict(params["hierarchy"]))
        require(type(header["n_features"]) is int, "n_features must be an integer")
        require(isinstance(header["models"], dict), "models are missing")
        n_labels = len(arrays["constants"])
        check_label_limit(n_labels)
        attributes = _read_attributes(header, n_labels)
        return build(Contents(name, params, attributes, (header["models"], arrays)))
    except ValueError as error:
        raise ValueError(f"cannot load {path}: {error}") from error
    except (KeyError, TypeError, OverflowError, RecursionError) as error:
        raise ValueError(f"cannot load {path}: its contents are malformed ({error!r})") from error


def _read_attributes(header: Any, n_labels: int) -> dict[str, Any]:
    """The estimator's public attributes."""
    attributes = {"n_features_in_": header["n_features"]} if header["n_features"] else {}
    for name, count in zip(_NAMES, (header["n_features"], n_labels), strict=True):
        names = unpack_names(header[name], count)
        if names is not None:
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
