"""NumPy's .npy files and .npz archives. Nothing in them is ever unpickled."""

import io
import zipfile
from collections.abc import Mapping
from typing import IO, Any, TypeAlias

import numpy as np
from scipy import sparse

from .._utils.names import list_names, number_names, quote
from ._table import Table, check_names
from ._text import check_limit

_Archive: TypeAlias = Mapping[str, np.ndarray]

_LAYOUTS = {"csr": sparse.csr_array, "csc": sparse.csc_array}


def _read(archive: _Archive, name: str, kinds: str, noun: str) -> Any:
    """An array by its name in any letter case: numbers as they are, and text as a list."""
    key = min((key for key in archive if key.lower() == name.lower()), default=None)
    if key is None:
        raise ValueError(f"there is no array {name}; there are {list_names([*archive])}")
    try:
        array = archive[name if name in archive else key]
        if array.dtype.kind not in kinds:
            raise ValueError(f"it has dtype {array.dtype}, but must hold {noun}")
        check_limit("columns" if kinds == "SU" else "cells", array.size)
        if array.dtype.kind == "S":
            array = np.strings.decode(array, "utf-8")
        return array.ravel().tolist() if kinds == "SU" else array
    except Exception as error:  # damaged bytes raise a dozen types in zipfile and NumPy
        raise ValueError(f"cannot read array {name}: {error}") from error


def _read_table(archive: _Archive, name: str, names_key: str) -> Table:
    keys = set(map(str.lower, archive))
    prefix = f"{name}_" if f"{name.lower()}_data" in keys else ""
    is_sparse = prefix or (name.lower() not in keys and "format" in keys)
    values = _read(archive, f"{prefix}data" if is_sparse else name, "biuf", "numbers")
    shape = (
        _read(archive, f"{prefix}shape", "iu", "integers").ravel() if is_sparse else values.shape
    )
    if len(shape) != 2 or min(shape) < 0:
        raise ValueError(f"{name} must have rows and columns, but has shape {shape}")
    check_limit("rows", shape[0])
    check_limit("columns", shape[1])
    if is_sparse:
        has_format = f"{prefix.lower()}format" in keys
        layout = "".join(_read(archive, f"{prefix}format", "SU", "text")) if has_format else "csr"
        if layout not in _LAYOUTS:
            raise ValueError(f"{name} has the sparse format {quote(layout)}; save it as CSR or CSC")
        indices, starts = (
            _read(archive, prefix + p, "iu", "integers") for p in ("indices", "indptr")
        )
        try:
            matrix = _LAYOUTS[layout]((values.astype(float), indices, starts), shape=tuple(shape))
            # SciPy's full check passes anything if the last pointer is 0, and trims surplus data.
            if (starts[1:] < starts[:-1]).any() or starts[-1] != values.size:
                raise ValueError("indptr must rise to the number of values")
            matrix.check_format(full_check=True)
        except ValueError as error:
            raise ValueError(
                f"the parts of the sparse {name} do not fit together: {error}"
            ) from None
        values = matrix.tocoo().tocsr()
    if names_key not in keys:
        return Table(number_names(name.lower(), shape[1]), int(shape[0]), values, is_numbered=True)
    names = _read(archive, names_key, "SU", "text")
    if len(names) != shape[1]:
        raise ValueError(f"{names_key} has {len(names)} names, but {name} has {shape[1]} columns")
    return Table(check_names(names), int(shape[0]), values)


def _read_labels(archive: _Archive) -> Table:
    return _read_table(archive, "Y", "label_names").as_labels()


def read_npy(stream: IO[bytes], of_labels: bool) -> Table:
    try:
        array = np.lib.format.read_array(stream, allow_pickle=False)
    except Exception as error:  # as in `_read`
        raise ValueError(f"cannot read the .npy array: {error}") from error
    return _read_labels({"Y": array}) if of_labels else _read_table({"X": array}, "X", "")


def read_npz(content: bytes, of_labels: bool) -> Table:
    try:
        archive: Any = np.lib.npyio.NpzFile(io.BytesIO(content), allow_pickle=False)
    except (zipfile.BadZipFile, NotImplementedError) as error:
        raise ValueError(f"this is not a whole .npz archive ({error})") from error
    # zipfile does not bound what the other methods of compression expand to.
    if any(entry.compress_type > zipfile.ZIP_DEFLATED for entry in archive.zip.infolist()):
        raise ValueError("the archive is compressed in a way that NumPy does not write")
    check_limit("bytes", sum(entry.file_size for entry in archive.zip.infolist()))
    if of_labels:
        return _read_labels(archive)
    table = _read_table(archive, "X", "feature_names")
    if {"y", "y_data"} & set(map(str.lower, archive)):
        table.labels = _read_table(archive, "Y", "label_names")
        if table.n_rows != table.labels.n_rows:
            raise ValueError(f"X has {table.n_rows:,} rows, but Y has {table.labels.n_rows:,}")
    return table
