"""The models that estimate the probabilities of pair states and of labels."""

from .binary import make_classifier
from .learner import LEARNERS, Learner

__all__ = ["LEARNERS", "Learner", "make_classifier"]
