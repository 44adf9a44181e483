"""From pair probabilities or scores to optimal orders."""

from .api import TimeLimitWarning, solve, solve_instances, solve_scores, warn_unproven
from .instances import Instances
from .program import build_program

Task, solve_task = Instances, solve_instances

__all__ = [
    "Instances",
    "TimeLimitWarning",
    "build_program",
    "solve",
    "solve_instances",
    "solve_scores",
    "warn_unproven",
]
