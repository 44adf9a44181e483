"""Held-out scores, the noise model and odds ratios, around any learner."""

from .fitting import fit_corrected, fit_held_out, must_calibrate
from .held_out import HeldOut
from .model import CorrectedModel, read_any_model
from .noise import Noise, list_given, read_noise

__all__ = [
    "CorrectedModel",
    "HeldOut",
    "Noise",
    "fit_corrected",
    "fit_held_out",
    "list_given",
    "must_calibrate",
    "read_any_model",
    "read_noise",
]
