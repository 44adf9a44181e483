"""Held-out scores, the noise model and odds ratios, around any learner."""

from .fitting import Calibrator
from .groups import find_groups
from .held_out import HeldOut
from .model import CalibratedModel, read_model
from .noise import Noise, list_given, read_noise

__all__ = [
    "CalibratedModel",
    "Calibrator",
    "HeldOut",
    "Noise",
    "find_groups",
    "list_given",
    "read_model",
    "read_noise",
]
