from ._estimators import OrderClassifier  # noqa: F401 - pickles of 0.1 and 0.2 name this module
