"""A file of a JSON header and named arrays, with a checksum over every byte."""

import hashlib
import json
import math
import os
import struct
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._ext.trees.split import SPLIT32, SPLIT64
from .._utils.arrays import require
from .._utils.files import atomic_write
from .stored import Arrays

VERSION = 4

_MAGIC = b"\x89fastorder\r\n"
# The magic, the version, and the bytes of the file and of its header.
_PREFIX = struct.Struct("<12sIQQ")
_DIGEST_BYTES = hashlib.sha256().digest_size
_ALIGNMENT = 8
_DTYPES: dict[str, np.dtype] = {
    **{name: np.dtype(name) for name in ("int8", "int16", "int32", "int64", "float64")},
    "split32": SPLIT32,
    "split64": SPLIT64,
}

Path = str | os.PathLike[str]


def write(path: Path, header: Mapping[str, Any], arrays: Arrays) -> None:
    names = {dtype: name for name, dtype in _DTYPES.items()}
    table = [[name, names[array.dtype], array.shape] for name, array in arrays.items()]
    text = json.dumps({**header, "arrays": table}, allow_nan=False).encode()
    text += b" " * (-len(text) % _ALIGNMENT)
    parts: list[Any] = [text]
    for array in arrays.values():
        little = array.astype(array.dtype.newbyteorder("<"), copy=False)
        parts += [little.ravel().view(np.uint8), bytes(-array.nbytes % _ALIGNMENT)]
    size = _PREFIX.size + sum(map(len, parts)) + _DIGEST_BYTES
    digest = hashlib.sha256()
    with atomic_write(path) as stream:
        for part in (_PREFIX.pack(_MAGIC, VERSION, size, len(text)), *parts):
            digest.update(part)
            stream.write(part)
        stream.write(digest.digest())


def is_saved_model(path: Path) -> bool:
    """Whether a file starts as a saved model does. A pipe is not read, and so is none."""
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as stream:
        return stream.read(len(_MAGIC)) == _MAGIC


def read(path: Path) -> tuple[dict[str, Any], Arrays]:
    """The header and the arrays, which share one buffer of the file's own size."""
    with open(os.fspath(path), "rb") as stream:
        prefix = stream.read(_PREFIX.size)
        require(prefix, "the file is empty")
        require(
            _MAGIC.startswith(prefix[: len(_MAGIC)]),
            "it is not a file that OrderClassifier.save wrote, or its start was altered",
        )
        require(len(prefix) == _PREFIX.size, "the file is truncated")
        _, version, size, header_size = _PREFIX.unpack(prefix)
        require(
            version <= VERSION,
            f"its format, version {version}, is newer than version {VERSION}: upgrade fastorder",
        )
        actual = stream.seek(0, os.SEEK_END)
        require(
            actual == size,
            f"the file is {'truncated' if actual < size else 'altered'}: "
            f"it has {actual} bytes and should have {size}",
        )
        content = np.empty(size, np.uint8)
        stream.seek(0)
        stream.readinto(content.data)
    body, digest = content[:-_DIGEST_BYTES], content[-_DIGEST_BYTES:]
    require(
        hashlib.sha256(body.data).digest() == digest.tobytes(),
        "the file was altered or damaged: its checksum does not match",
    )
    require(version >= 1, f"there is no format version {version}")
    return _parse(body[_PREFIX.size :], header_size)


def _parse(body: NDArray[np.uint8], header_size: int) -> tuple[dict[str, Any], Arrays]:
    require(header_size <= len(body) and header_size % _ALIGNMENT == 0, "wrong header size")
    header = json.loads(body[:header_size].tobytes().decode())
    require(isinstance(header, dict), "the header must be a JSON object")
    arrays, position = {}, header_size
    for name, kind, shape in header.pop("arrays"):
        require(isinstance(name, str), "an array has no name")
        require(kind in _DTYPES, f"array {name} has the unknown type {kind!r}")
        require(all(type(n) is int and n >= 0 for n in shape), f"array {name} has a wrong shape")
        dtype = _DTYPES[kind]
        end = position + math.prod(shape) * dtype.itemsize
        require(end <= len(body), f"array {name} runs past the end of the file")
        little = body[position:end].view(dtype.newbyteorder("<"))
        arrays[name] = little.astype(dtype, copy=False).reshape(shape)
        position = end + -end % _ALIGNMENT
    require(position == len(body), "the arrays do not fill the file")
    return header, arrays
