"""Learn: the models that estimate the probabilities of pair states and of labels."""

from .base import Holdout, Learner, Mixtures, Model, PairLearner, Scored, Scorer, Weights
from .joint_forest.neighbours import Neighbours
from .reading import read_scorer
from .registry import LEARNERS, make_learner
from .scores.frozen import GivenRows

__all__ = [
    "LEARNERS",
    "GivenRows",
    "Holdout",
    "Learner",
    "Mixtures",
    "Model",
    "Neighbours",
    "PairLearner",
    "Scored",
    "Scorer",
    "Weights",
    "make_learner",
    "read_scorer",
]
