"""From pair probabilities or scores to optimal orders."""

from .api import TimeLimitWarning, solve
from .program import build_program

__all__ = ["TimeLimitWarning", "build_program", "solve"]
