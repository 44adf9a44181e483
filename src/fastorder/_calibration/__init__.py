"""Held-out scores, the noise model and odds ratios, around any learner."""

from .model import CalibratedModel, read_model
from .noise import Noise, list_given, read_noise

__all__ = [
    "CalibratedModel",
    "Noise",
    "list_given",
    "read_model",
    "read_noise",
]
