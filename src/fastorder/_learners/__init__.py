"""Learn: the models that estimate the probabilities of pair states and of labels."""

from typing import Any

from .base import Holdout, Learner, Mixtures, Model, PairLearner, Scored, Scorer, Weights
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
    "Weights",
    "read_scorer",
]


def __getattr__(name: str) -> Any:
    # The registry imports scikit-learn, which a saved model does not need.
    if name in ("LEARNERS", "make_learner"):
        from . import registry

        return getattr(registry, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
