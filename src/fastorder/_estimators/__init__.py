"""The scikit-learn estimators, with their input checks."""

from .audit import audit
from .classifier import OrderClassifier
from .ordering import load
from .ranker import OrderRanker

__all__ = ["OrderClassifier", "OrderRanker", "audit", "load"]
