"""Decide: from probabilities and orders to labels."""

from .chunk import Chunk
from .fitted import Fitted
from .predictor import Predictor
from .rules import RULES, Decision, abstention
from .search import RankSearch, Search

__all__ = [
    "RULES",
    "Chunk",
    "Decision",
    "Fitted",
    "Predictor",
    "RankSearch",
    "Search",
    "abstention",
]
