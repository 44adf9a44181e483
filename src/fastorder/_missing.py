"""The ways in which users mark a cell of a table as missing."""

import sys
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray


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
