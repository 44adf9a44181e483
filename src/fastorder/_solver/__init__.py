"""From pair probabilities or scores to optimal orders."""

from .api import solve, solve_instances, solve_scores
from .budget import Budget, TimeLimitWarning
from .instances import Instances
from .program import build_program

__all__ = [
    "Budget",
    "Instances",
    "TimeLimitWarning",
    "build_program",
    "solve",
    "solve_instances",
    "solve_scores",
]
