"""Learn: the models that estimate the probabilities of pair states and of labels."""

from .base import Learner, Model
from .joint_forest.neighbours import Neighbours
from .registry import LEARNERS, PER, make_learner, read_model
from .scores.frozen import GivenRows

__all__ = [
    "LEARNERS",
    "PER",
    "GivenRows",
    "Learner",
    "Model",
    "Neighbours",
    "make_learner",
    "read_model",
]
