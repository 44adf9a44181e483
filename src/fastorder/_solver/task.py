"""Earlier names, until their callers have switched."""

from typing import Any

from .._orders import Orders
from .api import solve_instances
from .budget import Budget, read_time_limit
from .instances import Instances as Task

__all__ = ["Task", "read_time_limit", "solve_task", "warn_unproven"]


def solve_task(task: Task, time_limit: float | None = 30.0, n_jobs: int | None = -1) -> Orders:
    return solve_instances(task, Budget(time_limit, None, len(task)), n_jobs=n_jobs)


def warn_unproven(optimal: Any, time_limit: float | None) -> None:
    Budget(time_limit, None, 0).warn_unproven(optimal)
