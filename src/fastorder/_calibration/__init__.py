"""Calibration, and the correction for flipped training labels, around any learner."""

from .fitting import check_noise, fit_corrected
from .held_out import fit_held_out
from .model import CorrectedModel

__all__ = ["CorrectedModel", "check_noise", "fit_corrected", "fit_held_out"]
