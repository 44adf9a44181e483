"""The paper's comparison of methods under label noise, on your own data and estimators."""

from ._running.run import evaluate

__all__ = ["evaluate"]
