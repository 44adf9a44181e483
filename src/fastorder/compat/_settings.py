"""The environment variables through which preorder4mlc is configured."""

import math
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

SOLVER = "PREORDER_SOLVER"
TIME_LIMITS = {"glpk": "GLPK_TIME_LIMIT", "highs": "HIGHS_TIME_LIMIT"}
N_JOBS = "PREORDER_SEARCH_N_JOBS"


def read_settings() -> dict[str, str | None]:
    """Every variable that our search reads."""
    return {name: os.environ.get(name) for name in (SOLVER, N_JOBS, *TIME_LIMITS.values())}


def read_n_jobs() -> int:
    text = os.environ.get(N_JOBS) or "1"
    with suppress(ValueError):
        n_jobs = int(text)
        if n_jobs:
            return n_jobs
    raise ValueError(f"{N_JOBS} must be a nonzero integer; got {text!r}")


def read_time_limit() -> float | None:
    """Seconds per instance. If both solvers have a limit, that of the selected one counts."""
    names = [name for name in TIME_LIMITS.values() if os.environ.get(name)]
    if not names:
        return None
    selected = TIME_LIMITS.get(os.environ.get(SOLVER, "glpk").lower())
    name = selected if selected in names else names[-1]
    with suppress(ValueError):
        seconds = float(os.environ[name])
        if seconds > 0:
            return seconds if seconds < math.inf else None
    raise ValueError(f"{name} must be a positive number of seconds; got {os.environ[name]!r}")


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
