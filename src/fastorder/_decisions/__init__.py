"""Decide: from probabilities and orders to labels."""

from .chunk import Chunk, Search
from .predictor import Predictor
from .rules import RULES, Decision, abstention

__all__ = ["RULES", "Chunk", "Decision", "Predictor", "Search", "abstention"]
