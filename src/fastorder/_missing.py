"""The ways in which users mark a cell of a table as missing."""

import sys
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._utils.tables import NamedTable, stack_vectors


def missing_as_nan(table: Any) -> NDArray[Any]:
    """A dense table as an array, with NaN for masked cells, None and `pandas.NA`."""
    array = np.asarray(table)
    if np.ma.is_masked(table):
        array = np.where(
            table.mask, np.nan, array if array.dtype.kind in "biuf" else array.astype(object)
        )
    if array.dtype == object:
        # Whoever has a pandas.NA has imported pandas, which is slow to import.
        absent = getattr(sys.modules.get("pandas"), "NA", None)
        cells = [np.nan if cell is None or cell is absent else cell for cell in array.flat]
        if all(isinstance(cell, Real | np.bool_) for cell in cells):
            return np.array(cells).reshape(array.shape)
        return np.fromiter(cells, object).reshape(array.shape)
    return array


def read_label_table(table: Any, name: str) -> Any:
    """A user's table of labels, without its names: sparse if it was, or else as above."""
    table = stack_vectors(table, name)
    if isinstance(table, NamedTable):
        table = table.values
    if hasattr(table, "tocsr"):  # scipy.sparse is slow to import
        return table
    array = missing_as_nan(table)
    if hasattr(table, "sparse") and (array != array).any() and not (array == 0).any():
        raise ValueError(
            f"{name} is a sparse DataFrame with NaN, which means unknown, but without any 0. "
            "pandas' from_spmatrix writes NaN for 0: pass the sparse matrix itself, or fillna(0)"
        )
    return array
