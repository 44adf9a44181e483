"""The types that many modules share."""

from collections.abc import Collection, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

Floats: TypeAlias = NDArray[np.float64]
Seed: TypeAlias = int | np.random.RandomState | None

# X and Y as users give them. Data frames and lists of texts count as array-like.
MatrixLike: TypeAlias = ArrayLike | sparse.sparray | sparse.spmatrix
LabelsLike: TypeAlias = MatrixLike | Sequence[Collection[str]]

# X as `check_features` gives it, and Y as `_labels.py` describes it.
FeatureMatrix: TypeAlias = NDArray[np.floating] | sparse.csr_matrix | sparse.csr_array
LabelMatrix: TypeAlias = sparse.csc_array
# A row for each instance and a column for each label, in the form that is fastest to make.
DenseOrSparse: TypeAlias = NDArray[Any] | sparse.csr_array
# What X must be converted to: one type, several of which the first is the default, or None.
FeatureTypes: TypeAlias = type[np.floating] | tuple[type[np.floating], ...] | None
