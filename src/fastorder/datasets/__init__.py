"""Reading multi-label data files: ARFF, CSV, svmlight, Parquet, JSON Lines and NumPy's."""

from ._load import load, load_column, load_features
from ._request import Dataset

__all__ = ["Dataset", "load", "load_column", "load_features"]
