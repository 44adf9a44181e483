"""From pair probabilities or scores to optimal orders."""

from .api import TimeLimitWarning, solve, solve_scores, solve_task, warn_unproven
from .program import build_program
from .task import Task

__all__ = [
    "Task",
    "TimeLimitWarning",
    "build_program",
    "solve",
    "solve_scores",
    "solve_task",
    "warn_unproven",
]
