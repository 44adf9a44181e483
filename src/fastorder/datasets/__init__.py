"""Reading multi-label data files."""

from ._load import Dataset, load

__all__ = ["Dataset", "load"]
