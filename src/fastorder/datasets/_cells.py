"""From Arrow's arrays of cells to words and numbers.

Arrow imports pandas when it converts Python's or NumPy's values, which takes longer than reading a
small file. The functions here go through buffers and tensors instead.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import compute, types

from .._utils.names import quote
from ._words import MISSING, parse_number

# Makes the error for a cell, given its position and the cause.
Fault: TypeAlias = Callable[[int, str], ValueError]


@contextmanager
def blame_arrow(what: str) -> Iterator[None]:
    """Arrow raises many types of error for a damaged file."""
    try:
        yield
    except (ValueError, OSError, KeyError, RecursionError, pa.ArrowException) as error:
        raise ValueError(f"{what}: {error}") from None


def to_numpy(cells: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Numbers or booleans, with NaN for a null."""
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.combine_chunks()
    if types.is_boolean(cells.type) and not cells.null_count:
        return np.from_dlpack(cells.cast(pa.uint8())).view(bool)
    is_plain = types.is_integer(cells.type) or types.is_floating(cells.type)
    if is_plain and not cells.null_count:
        return np.from_dlpack(cells)
    batch = pa.record_batch([cells.cast(pa.float64(), safe=False)], [""])
    return batch.to_tensor(null_to_nan=True).to_numpy().ravel()


def to_arrow(numbers: np.ndarray) -> pa.Array:
    buffer = pa.py_buffer(np.ascontiguousarray(numbers))
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), [None, buffer])


def from_buffer(content: bytes, ends: np.ndarray) -> pa.Array:
    """The cells of UTF-8 text that end at these positions."""
    offsets = np.append(0, ends).astype(np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(content)]
    return pa.Array.from_buffers(pa.string(), len(ends), buffers)


def from_strings(strings: list[str]) -> pa.Array:
    encoded = [string.encode() for string in strings]
    return from_buffer(b"".join(encoded), np.cumsum(list(map(len, encoded))))


def split_lines(content: bytes) -> pa.Array:
    """The lines of UTF-8 text, each of which ends with a line feed, without outer spaces."""
    ends = np.flatnonzero(np.frombuffer(content, np.uint8) == ord("\n")) + 1
    return compute.ascii_trim_whitespace(from_buffer(content, ends))


def is_list(kind: pa.DataType) -> bool:
    return types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind)


def holds_numbers(kind: pa.DataType) -> bool:
    tests = types.is_floating, types.is_integer, types.is_boolean, types.is_decimal, types.is_null
    return any(test(kind) for test in tests)


def get_bytes(cells: pa.Array) -> bytes:
    """The text of all cells, to see quickly that a character does not occur."""
    data = cells.buffers()[2]
    return b"" if data is None else data.to_pybytes()


_MISSING_CELLS = from_strings([*MISSING, *map(str.upper, MISSING)])


def cast_numbers(cells: pa.Array) -> NDArray[np.float64] | None:
    """The numbers in cells of text, with NaN for a missing one, or None if there is other text."""
    content = get_bytes(cells)
    if b" " in content:
        cells = compute.ascii_trim_whitespace(cells)
    has_empty = compute.min(compute.binary_length(cells)).as_py() == 0
    # With one digit in each cell, as labels have, the bytes are the numbers.
    if len(content) == len(cells) and not (has_empty or cells.null_count) and content.isdigit():
        return np.subtract(np.frombuffer(content, np.uint8), ord("0"), dtype=np.float64)
    if has_empty or b"?" in content or b"N" in content or b"n" in content:
        is_missing = compute.is_in(cells, _MISSING_CELLS)
        cells = compute.if_else(is_missing, pa.nulls(len(cells), cells.type), cells)
    try:
        # Arrow makes a message for each cell that it refuses, so a few cells are tried first.
        cells[:20].cast(pa.float64())
        return to_numpy(cells.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None


@dataclass
class Words:
    """Cells as positions in a list of words, in which None stands for a null."""

    words: list[str | None]
    codes: NDArray[np.intp]

    @classmethod
    def encode(cls, cells: pa.Array | pa.ChunkedArray) -> "Words":
        if types.is_nested(cells.type) or isinstance(cells.type, pa.FixedShapeTensorType):
            raise ValueError(f"it holds {cells.type}, not numbers or text; drop it (--drop)")
        try:
            if types.is_float16(cells.type) or types.is_null(cells.type):
                cells = cells.cast(pa.float64())
            coded = cells.dictionary_encode()
            if isinstance(coded, pa.ChunkedArray):
                coded = coded.combine_chunks()
            words = coded.dictionary.cast(pa.large_string()).to_pylist()
        except pa.ArrowException as error:
            raise ValueError(f"it cannot be read as text ({error}); drop it (--drop)") from None
        if types.is_floating(cells.type) and (abs(to_numpy(coded.dictionary)) > 2**53).any():
            raise ValueError("its numbers have too many digits to be kept; write them in quotes")
        codes = np.nan_to_num(to_numpy(coded.indices), nan=len(words)).astype(np.intp)
        return cls([*(word and word.strip() for word in words), None], codes)

    def find_first(self) -> dict[int, int]:
        """The first cell of each code that occurs, in the order of the cells."""
        first = np.full(len(self.words), len(self.codes))
        np.minimum.at(first, self.codes, np.arange(len(self.codes)))
        used = np.argsort(first)[: np.count_nonzero(first < len(self.codes))]
        return dict(zip(used.tolist(), first[used].tolist(), strict=True))

    def convert(self, parser: Callable[[str], float], fault: Fault) -> NDArray[np.float64]:
        """What `parser` makes of each cell, and NaN for a null. It sees each word once."""
        values = np.full(len(self.words), np.nan)
        for code, cell in self.find_first().items():
            word = self.words[code]
            if word is not None:
                try:
                    values[code] = parser(word)
                except ValueError as error:
                    raise fault(cell, str(error)) from None
        return values[self.codes]

    def to_list(self) -> list[str]:
        return [self.words[code] or "" for code in self.codes.tolist()]


def require_number(word: str) -> float:
    value = parse_number(word)
    if value is None:
        raise ValueError(f"{quote(word)} is not a number")
    return value


def parse_indices(cells: pa.Array, limit: int, noun: str, fault: Fault) -> NDArray[np.int32]:
    """The indices of a sparse file, which are whole numbers below `limit`."""
    is_whole = to_numpy(compute.ascii_is_decimal(cells))
    if not is_whole.all():
        cell = int(is_whole.argmin())
        word = quote(cells[cell].as_py())
        raise fault(cell, f"{word} is not the index of a {noun}: 0, 1, 2 and so on")
    indices = to_numpy(cells.cast(pa.float64()))
    if indices.max(initial=-1) >= limit:
        cell = int((indices >= limit).argmax())
        word = quote(cells[cell].as_py())
        raise fault(cell, f"{noun} index {word} is out of range: it must be below {limit:,}")
    return indices.astype(np.int32)
