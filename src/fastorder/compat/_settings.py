"""The environment variables through which preorder4mlc is configured."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

SOLVER = "PREORDER_SOLVER"
TIME_LIMITS = {"glpk": "GLPK_TIME_LIMIT", "highs": "HIGHS_TIME_LIMIT"}


@contextmanager
def environment(values: Mapping[str, str | None]) -> Iterator[None]:
    """Set variables for the length of a block; None unsets one."""
    before = {name: os.environ.get(name) for name in values}
    try:
        _assign(values)
        yield
    finally:
        _assign(before)


def _assign(values: Mapping[str, str | None]) -> None:
    for name, value in values.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
