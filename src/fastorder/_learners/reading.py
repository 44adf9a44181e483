"""From the kinds of a stored model's groups to the model.

A class is imported only when it is needed, so that a saved model opens without scikit-learn.
"""

from importlib import import_module

from .._saving import Stored
from .._utils.arrays import require
from .base import Scorer

# The module and the class that read each kind.
_READERS = {
    "forests": ("pairwise.model", "SeparateModels"),
    "boosted": ("pairwise.model", "SeparateModels"),
    "estimators": ("pairwise.model", "SeparateModels"),
    "joint": ("joint_forest.model", "JointForest"),
    "joint-unknown": ("joint_forest.model", "JointForest"),
    "joint-ranks": ("joint_forest.rank_model", "RankForest"),
    "linear": ("linear.model", "LinearModel"),
    "bounded-linear": ("linear.model", "LinearModel"),
    "kernel": ("linear.model", "KernelModel"),
    "probabilities": ("scores.precomputed", "GivenScores"),
    "scores": ("scores.precomputed", "GivenScores"),
    "classifiers": ("scores.classifiers", "ClassifierScores"),
    "frozen": ("scores.frozen", "FrozenScores"),
}


def read_scorer(stored: Stored) -> Scorer:
    require(stored.kinds, "models are missing")
    first_kind = next(iter(stored.kinds.values()))
    module, name = _READERS[first_kind]
    reader: type[Scorer] = getattr(import_module(f".{module}", __package__), name)
    return reader.from_arrays(stored)
