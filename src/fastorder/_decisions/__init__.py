"""Decide: from probabilities and orders to labels."""

from .chunk import Chunk
from .fitted import Fitted
from .options import make_search, read_fit_options, read_fitted
from .predictor import Predictor
from .rules import RULES, Decision, abstention
from .search import Search

__all__ = [
    "RULES",
    "Chunk",
    "Decision",
    "Fitted",
    "Predictor",
    "Search",
    "abstention",
    "make_search",
    "read_fit_options",
    "read_fitted",
]
