"""Learn: the models that estimate the probabilities of pair states and of labels."""

from .base import Learner, Model
from .fitted import Fitted
from .neighbours import Neighbours
from .registry import LEARNERS, make_learner

__all__ = ["LEARNERS", "Fitted", "Learner", "Model", "Neighbours", "make_learner"]
