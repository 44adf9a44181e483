"""Arrays at addresses that the kernels may read.

Dask, and pickles with out-of-band buffers, rebuild an array at any byte of a message.
"""

import dataclasses
import math
from typing import Any

import numpy as np
from scipy import sparse


def align(value: Any) -> Any:
    """The value itself, or a copy in which every array is aligned for its type.

    It looks into tuples, lists, dicts, compressed sparse matrices and dataclasses.
    """
    if isinstance(value, np.ndarray):
        is_aligned = value.flags.aligned
        if value.dtype.names:  # NumPy takes a record array for aligned anywhere
            is_aligned = is_aligned and value.ctypes.data % math.gcd(value.itemsize, 8) == 0
        return value if is_aligned else value.copy("K")
    if isinstance(value, tuple | list):
        # `classes_` lists one array up to a million times.
        items = {id(item): item for item in value}
        aligned_items = {key: align(item) for key, item in items.items()}
        if all(aligned_items[key] is item for key, item in items.items()):
            return value
        return getattr(value, "_make", type(value))([aligned_items[id(item)] for item in value])
    if isinstance(value, dict):
        parts = list(value.values())
        aligned = align(parts)
        return value if aligned is parts else dict(zip(value, aligned, strict=True))
    if sparse.issparse(value) and value.format in ("csr", "csc"):
        arrays = value.data, value.indices, value.indptr
        moved = align(arrays)
        return value if moved is arrays else type(value)(moved, value.shape)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        moved = align(fields)
        return value if moved is fields else dataclasses.replace(value, **moved)
    return value
