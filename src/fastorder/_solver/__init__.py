"""From pair probabilities or scores to optimal orders."""

from .api import solve, solve_instances, solve_scores
from .budget import Budget, TimeLimitWarning
from .instances import Instances
from .program import build_program
from .task import Task, solve_task, warn_unproven

__all__ = [
    "Budget",
    "Instances",
    "Task",
    "TimeLimitWarning",
    "build_program",
    "solve",
    "solve_instances",
    "solve_scores",
    "solve_task",
    "warn_unproven",
]
