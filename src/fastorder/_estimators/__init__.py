"""The scikit-learn estimators, with their input checks."""

from .classifier import OrderClassifier
from .ordering import load

__all__ = ["OrderClassifier", "load"]
