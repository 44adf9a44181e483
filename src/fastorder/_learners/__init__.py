"""Learn: the models that estimate the probabilities of pair states and of labels."""

from .base import Holdout, Learner, Mixtures, Model, PairLearner, Scored, Scorer, Targets, Weights
from .joint_forest.neighbours import Neighbours
from .reading import read_scorer

__all__ = [
    "Holdout",
    "Learner",
    "Mixtures",
    "Model",
    "Neighbours",
    "PairLearner",
    "Scored",
    "Scorer",
    "Targets",
    "Weights",
    "read_scorer",
]
