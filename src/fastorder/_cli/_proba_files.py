"""Reading pair probabilities from .npy and .npz files."""

import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

_SIGNATURES = (b"\x93NUMPY", b"PK")
_DAMAGE = (ValueError, EOFError, OverflowError, RuntimeError, SyntaxError, TokenError, TypeError)


def read_proba(path: Path) -> NDArray[Any]:
    """Map a .npy file, or read the array `proba` of a .npz file. Nothing is unpickled."""
    with path.open("rb") as stream:
        if not stream.read(6).startswith(_SIGNATURES):
            raise ValueError(f"{path} is not a NumPy .npy or .npz file")
    try:
        stored = np.load(path, mmap_mode="r")
        if isinstance(stored, np.ndarray):
            return stored
        with stored:
            if "proba" not in stored:
                raise ValueError(f"it has no array named proba, only {list(stored)}")
            return np.asarray(stored["proba"])
    except (*_DAMAGE, MemoryError, OSError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"cannot read {path}: {error}") from error
