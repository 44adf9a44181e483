"""NumPy's .npz archives. Nothing in them is ever unpickled."""

import io
import math
import zipfile

import numpy as np
from numpy.lib import format as npy
from scipy import sparse

from .._variants import check_pair_limit
from ._limits import check_limit
from ._table import Matrix, Table, number_names
from ._words import list_names, quote

_SPARSE_PARTS = ("data", "indices", "indptr", "shape")
_LAYOUTS = {"csr": sparse.csr_array, "csc": sparse.csc_array}


class _Archive:
    """Reads arrays by name, in any letter case, after checking what their headers claim."""

    def __init__(self, content: bytes) -> None:
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(content))
        except (zipfile.BadZipFile, NotImplementedError) as error:
            raise ValueError(f"this is not a whole .npz archive ({error})") from error
        entries = self._zip.infolist()
        # zipfile does not bound what the other methods of compression expand to.
        if any(e.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for e in entries):
            raise ValueError("the archive is compressed in a way that NumPy does not write")
        check_limit("bytes", sum(entry.file_size for entry in entries))
        self.entries = {entry.filename.removesuffix(".npy").lower(): entry for entry in entries}
        if len(self.entries) < len(entries):
            raise ValueError("two arrays have names that differ only in letter case")

    def __contains__(self, name: str) -> bool:
        return name.lower() in self.entries

    def read(self, name: str, kinds: str, noun: str) -> np.ndarray:
        if name not in self:
            raise ValueError(f"there is no array {name}; there are {list_names([*self.entries])}")
        entry = self.entries[name.lower()]
        try:
            with self._zip.open(entry) as stream:
                is_old = npy.read_magic(stream) == (1, 0)
                read_header = npy.read_array_header_1_0 if is_old else npy.read_array_header_2_0
                shape, _, dtype = read_header(stream)
                if dtype.kind not in kinds:
                    raise ValueError(f"it has dtype {dtype}, but must hold {noun}")
                if math.prod(shape) * max(dtype.itemsize, 1) > entry.file_size:
                    raise ValueError(f"its header claims shape {shape}, more than it holds")
                stream.seek(0)
                return npy.read_array(stream, allow_pickle=False)
        except MemoryError:
            raise
        except Exception as error:  # damaged bytes raise a dozen types in zipfile and NumPy
            raise ValueError(f"cannot read array {name}: {error}") from error

    def read_text(self, name: str) -> list[str]:
        words = self.read(name, "SU", "text: save it with dtype=str").ravel()
        check_limit("columns", len(words))
        encoding = "utf-8"
        if words.dtype.kind == "U":
            # NumPy raises SystemError on a code point that does not exist; a codec names it.
            words = words.astype(words.dtype.newbyteorder("<"))
            encoding = "utf-32-le"
        return [
            word.decode(encoding).rstrip("\0") for word in words.view(f"V{words.itemsize}").tolist()
        ]


def _check_shape(name: str, shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or min(shape) < 0:
        raise ValueError(f"{name} must have rows and columns, but has shape {shape}")
    check_limit("rows", shape[0])
    check_limit("columns", shape[1])
    if name == "Y":
        check_pair_limit(shape[1])


def _read_sparse(archive: _Archive, name: str, prefix: str) -> sparse.csr_array:
    layout = "csr"
    if f"{prefix}format" in archive:
        layout = "".join(archive.read_text(f"{prefix}format"))
    if layout not in _LAYOUTS:
        raise ValueError(f"{name} is sparse in the format {quote(layout)}; save it as CSR or CSC")
    data = archive.read(f"{prefix}data", "biuf", "numbers")
    indices, starts, shape = (
        archive.read(prefix + part, "iu", "integers") for part in _SPARSE_PARTS[1:]
    )
    _check_shape(name, tuple(shape.ravel()[:3].tolist()))
    check_limit("cells", data.size)
    try:
        matrix = _LAYOUTS[layout]((data.astype(float), indices, starts), shape=tuple(shape.ravel()))
        # SciPy's own full check passes anything if the last pointer is 0, and trims surplus data.
        if (starts[1:] < starts[:-1]).any() or starts[-1] != data.size:
            raise ValueError("indptr must rise to the number of values")
        matrix.check_format(full_check=True)
    except ValueError as error:
        raise ValueError(f"the parts of the sparse {name} do not fit together: {error}") from error
    matrix.sum_duplicates()
    return matrix.tocsr()


def _read_matrix(archive: _Archive, name: str) -> Matrix:
    if f"{name}_data" in archive:
        return _read_sparse(archive, name, f"{name}_")
    if name == "X" and name not in archive and "format" in archive:
        return _read_sparse(archive, name, "")
    values = archive.read(name, "biuf", "numbers")
    _check_shape(name, values.shape)
    check_limit("cells", values.size)
    return values.astype(float)


def _read_table(archive: _Archive, name: str, names_key: str) -> Table:
    values = _read_matrix(archive, name)
    width = values.shape[1]
    if names_key not in archive:
        return Table(number_names(name.lower(), range(width)), values)
    names = archive.read_text(names_key)
    if len(names) != width:
        raise ValueError(f"{names_key} has {len(names)} names, but {name} has {width} columns")
    return Table(names, values)


def read_npz(content: bytes) -> Table:
    archive = _Archive(content)
    table = _read_table(archive, "X", "feature_names")
    if "Y" in archive or "Y_data" in archive:
        table.labels = _read_table(archive, "Y", "label_names")
        n_rows, n_labelled = table.values.shape[0], table.labels.values.shape[0]
        if n_rows != n_labelled:
            raise ValueError(f"X has {n_rows:,} rows, but Y has {n_labelled:,}")
    return table
