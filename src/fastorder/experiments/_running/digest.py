"""A digest of what an estimator's parameters do not show: the user's code, and frozen weights."""

import dis
import hashlib
import inspect
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator


def digest(estimator: object) -> str:
    """The same text in every process, and "" if the estimator is all in its parameters."""
    return _Walk().digest(estimator, is_hidden=False).hex()[:16]


class _Walk:
    """A pickle will not do. It holds a function by its name, and equal models differ in it."""

    def __init__(self) -> None:
        # Each value is kept, so that its id is not given to another.
        self._seen: dict[tuple[int, bool], tuple[object, bytes]] = {}

    def digest(self, value: Any, is_hidden: bool) -> bytes:
        """Empty, unless the value is hidden or holds something that is."""
        if isinstance(value, str | bytes | int | float | complex | None):
            content = value if isinstance(value, bytes) else ascii(value).encode()
            return hashlib.sha256(content).digest() if is_hidden else b""
        is_hidden = is_hidden or _is_frozen(value) or _is_users_code(value)
        key = id(value), is_hidden
        if key not in self._seen:
            self._seen[key] = value, b""  # which ends a cycle
            parts = [self.digest(part, is_hidden) for part in _list_parts(value)]
            if isinstance(value, set | frozenset | dict):
                parts.sort()
            if any(parts):
                self._seen[key] = value, hashlib.sha256(b"".join(parts)).digest()
        return self._seen[key][1]


def _is_frozen(value: object) -> bool:
    """Whether it has a way of cloning that may keep its weights, as `FrozenEstimator` has."""
    usual = BaseEstimator.__sklearn_clone__
    kind = type(value)
    return hasattr(kind, "fit") and getattr(kind, "__sklearn_clone__", usual) is not usual


def _is_users_code(value: object) -> bool:
    return isinstance(value, FunctionType | type) and _is_users_module(value.__module__ or "")


def _is_users_module(module: str) -> bool:
    """Whether it is from outside Python, its installed packages and ours."""
    if module.partition(".")[0] in (*sys.stdlib_module_names, "fastorder"):
        return False
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return not {"site-packages", "dist-packages"}.intersection(Path(file).parts)


def _list_parts(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(value, list | tuple | set | frozenset):
        return list(value)
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if _is_users_code(value):
        return _list_class(value) if isinstance(value, type) else _list_function(value)
    if isinstance(value, FunctionType | type) or inspect.ismodule(value):
        return [value.__name__]
    if isinstance(value, np.ndarray):
        if value.dtype.names:  # the bytes between its fields are arbitrary
            return [value[name] for name in value.dtype.names]
        content = value.tolist() if value.dtype.hasobject else value.tobytes()
        return [value.shape, value.dtype.str, content]
    try:
        recipe = value.__reduce_ex__(4)
    except Exception:  # whatever cannot be pickled, such as a lock or an open file
        return [type(value)]
    if isinstance(recipe, str):  # pickled by its name, as a cached function is
        return [recipe, getattr(value, "__wrapped__", None)]
    return [list(part) if isinstance(part, Iterator) else part for part in recipe]


def _list_function(function: FunctionType) -> list[Any]:
    """Its code, its defaults, and the values that it reads from around it."""
    parts = [function.__code__, function.__defaults__, function.__kwdefaults__]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # a variable that has no value yet
            parts.append(cell.cell_contents)
    value = None
    for instruction in _list_instructions(function.__code__):
        if instruction.opname == "LOAD_GLOBAL":
            value = function.__globals__.get(instruction.argval)
        elif instruction.opname in ("LOAD_ATTR", "LOAD_METHOD") and inspect.ismodule(value):
            value = (
                vars(value).get(instruction.argval) if _is_users_module(value.__name__) else None
            )
        else:
            continue
        parts.append(value)
    return parts


def _list_instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _list_instructions(constant)


def _list_class(kind: type) -> list[Any]:
    parts: list[Any] = [kind.__bases__]
    for name, member in sorted(vars(kind).items()):
        if isinstance(member, staticmethod | classmethod):
            parts += [name, member.__func__]
        elif isinstance(member, property):
            parts += [name, member.fget]
        elif isinstance(member, FunctionType) or not name.startswith("__"):
            parts += [name, member]
    return parts
