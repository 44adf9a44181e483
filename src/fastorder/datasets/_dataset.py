"""The result of reading a data file."""

from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from ._table import Matrix


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """The content of a multi-label data file.

    Attributes
    ----------
    X : float64 array of shape (n, n_features), or a CSR array if the file is sparse
        One column for each feature, in the file's order. A missing value is NaN.
    Y : int32 array of shape (n, K), or a CSR array under `sparse_labels`
        1 where a row has a label, else 0. scikit-learn's `LabelBinarizer` counts the labels in
        this dtype, and is silently wrong with a narrower one. Under ``missing="unknown"``, Y is
        float64, with NaN for an unknown cell.
    feature_names, label_names : list of str
    categories : dict of str to list of str
        The values of each nominal feature. X holds a value's position in its list.
    texts : list of str or None
        The cells of the column `text`, with "" for an empty one. X may then have no columns.
    groups : list of str or None
        The cells of the column `groups`.
    """

    X: Matrix
    Y: Any
    feature_names: list[str]
    label_names: list[str]
    categories: dict[str, list[str]] = field(default_factory=dict)
    texts: list[str] | None = None
    groups: list[str] | None = None
    # The column that a command copies to its output: text, or the file's type of whole numbers.
    identifiers: pa.Array | None = None

    def __repr__(self) -> str:
        n, n_features = self.X.shape
        return f"Dataset(n={n}, n_features={n_features}, n_labels={len(self.label_names)})"
