"""The scikit-learn estimators, with their input checks."""

from .audit import audit
from .classifier import OrderClassifier
from .ordering import load

__all__ = ["OrderClassifier", "audit", "load"]
