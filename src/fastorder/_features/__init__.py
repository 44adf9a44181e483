"""From X in any form, tables or texts, to the array or CSR matrix that the learners read."""

from .tables import check_features, check_indices
from .texts import read_features, read_new_features

__all__ = ["check_features", "check_indices", "read_features", "read_new_features"]
