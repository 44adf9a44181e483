"""Calibration, and the correction for flipped training labels, around any learner."""

from .held_out import fit_held_out

__all__ = ["fit_held_out"]
