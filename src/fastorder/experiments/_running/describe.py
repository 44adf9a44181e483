"""Estimators and parameters as text that stays the same from one process to the next."""

import inspect
import pickle
import re
from collections.abc import Mapping
from typing import Any

import joblib
import numpy as np


def describe_params(params: Mapping[str, Any]) -> str:
    return ", ".join(sorted(f"{name}={describe(value)}" for name, value in params.items()))


def describe(value: Any) -> str:
    """Like `repr`, which will not do: it shortens long values and shows addresses."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str | int | float | None):
        return repr(value)
    if inspect.isclass(value) or inspect.isfunction(value) or isinstance(value, np.ufunc):
        return value.__name__
    if hasattr(value, "get_params"):
        return f"{type(value).__name__}({describe_params(_chosen_params(value))})"
    if isinstance(value, Mapping):
        items = sorted(f"{describe(key)}: {describe(item)}" for key, item in value.items())
        return f"{{{', '.join(items)}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(describe, value))}]"
    try:
        return f"{type(value).__name__}<{joblib.hash(value)}>"
    except (pickle.PicklingError, AttributeError, TypeError):
        return re.sub(r" at 0x\w+", "", repr(value))


def _chosen_params(estimator: Any) -> dict[str, Any]:
    """Those that are not at their default, to which a library's next version may add."""
    declared = inspect.signature(type(estimator).__init__).parameters
    return {
        name: value
        for name, value in estimator.get_params(deep=False).items()
        if name not in declared or describe(value) != describe(declared[name].default)
    }
