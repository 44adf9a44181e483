"""From pair probabilities or scores to optimal orders."""

from .api import solve, solve_instances, solve_scores
from .budget import Budget, TimeLimitWarning
from .instances import Instances
from .program import build_program
from .rankings import solve_rankings
from .votes import consensus

__all__ = [
    "Budget",
    "Instances",
    "TimeLimitWarning",
    "build_program",
    "consensus",
    "solve",
    "solve_instances",
    "solve_rankings",
    "solve_scores",
]
