"""Reading multi-label data files: ARFF, CSV, svmlight, Parquet, JSON Lines and NumPy's."""

from ._dataset import Dataset
from ._fetch import fetch
from ._load import load, load_column, load_features

__all__ = ["Dataset", "fetch", "load", "load_column", "load_features"]
