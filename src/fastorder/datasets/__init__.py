"""Reading multi-label data files: ARFF, CSV, svmlight and .npz."""

from ._load import Dataset, load, load_column, load_features

__all__ = ["Dataset", "load", "load_column", "load_features"]
