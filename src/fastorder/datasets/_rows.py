"""The rows of text files.

Arrow parses them block by block, and rounds numbers correctly. It neither reads loosely typed rows
nor tells where a fault is, so a block that it refuses is narrowed down and read cell by cell.
"""

from abc import ABC, abstractmethod
from array import array
from collections.abc import Iterable, Iterator
from operator import call
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv
from scipy import sparse

from ._table import Columns, Table, check_names
from ._text import LIMITS, Lines, check_limit
from ._words import Parser

_NUMBER, _TEXT, _BIT = pa.float64(), pa.string(), pa.bool_()
# Arrow's own allocator spends more time in the kernel on blocks that come and go.
_POOL = pa.system_memory_pool()
_BITS = {"true_values": ["1"], "false_values": ["0"]}


def parse_block(
    block: str,
    types: dict[int, Any],
    width: int,
    separator: str,
    quote: str = "",
    nulls: Iterable[str] = (),
    mark: str = ".",
) -> list[Any]:
    """The columns that have `types`, or a ValueError."""
    content, named = block.encode(), {str(column): kind for column, kind in types.items()}
    names = list(map(str, range(width)))
    spellings = {"null_values": list(nulls), "decimal_point": mark, **_BITS}
    table = csv.read_csv(
        pa.BufferReader(content),
        csv.ReadOptions(use_threads=False, block_size=len(content) + 1, column_names=names),
        csv.ParseOptions(delimiter=separator, quote_char=quote or False),
        csv.ConvertOptions(column_types=named, include_columns=list(named), **spellings),
        _POOL,
    )
    return [column.chunk(0) for column in table.columns]


def check_distinct(columns: list[int]) -> list[int]:
    if len(set(columns)) < len(columns):
        raise ValueError(f"index {np.bincount(columns).argmax()} occurs twice")
    return columns


def stack_rows(rows: Iterable[tuple[Any, list[float]]], width: int) -> sparse.csr_array:
    """A matrix from each row's columns and values."""
    values, columns, starts = array("d"), array("i"), array("i", [0])
    for row in rows:
        columns.extend(row[0])
        values.extend(row[1])
        starts.append(len(columns))
    parts = tuple(map(np.asarray, (values, columns, starts)))
    return sparse.csr_array(parts, shape=(len(starts) - 1, width))


class TextTable(Table, ABC):
    """A table whose rows are the lines that follow in `source`."""

    def __init__(self, names: list[str], source: Lines) -> None:
        super().__init__(check_names(names), lines=array("i"))
        self.source = source

    @abstractmethod
    def split_rows(self) -> Iterator[tuple[int, list[str]]]:
        """Move on through `source`, and give each row's line and its cell in each column."""

    @abstractmethod
    def split_block(self, block: str, types: dict[int, Any]) -> list[Any]:
        """`parse_block`, if each line is a row and Arrow reads it as `split_rows` does."""

    def add_row(self, line: int, columns: Any, parsers: Any, cells: list[str]) -> list[float]:
        """Note the line of a row, and give its values."""
        self.lines.append(line)
        try:
            return list(map(call, map(parsers.__getitem__, columns), cells))
        except ValueError:
            pairs = zip(columns, cells, strict=True)
            return [self.parse(line, column, parsers[column], cell) for column, cell in pairs]

    def read_dense(self, groups: list[Columns], parsers: dict[int, Parser]) -> list[Any]:
        columns, bounds = np.concatenate(groups).tolist(), np.cumsum(list(map(len, groups)))
        # Pages that no row reaches take no memory.
        capacity = min(self.source.bound, LIMITS["cells"] // len(columns))
        matrices = [np.empty((capacity, len(group))) for group in groups]
        for values in self._read_blocks(columns, parsers):
            check_limit("cells", (stop := len(self.lines)) * len(columns))
            for matrix, part in zip(matrices, np.split(values, bounds[:-1], axis=1), strict=True):
                matrix[stop - len(part) : stop] = part
        return [matrix[: len(self.lines)] for matrix in matrices]

    def _read_blocks(self, columns: list[int], parsers: dict[int, Parser]) -> Iterator[np.ndarray]:
        # Each column has a fixed cost in each block.
        largest = min(2**21 + 2**10 * len(self.names), 2**24)
        size = smallest = largest // 128
        types = {column: _NUMBER if column in self.numeric else _TEXT for column in columns}
        while block := self.source.peek(size):
            try:
                values = self._read_block(block, types, parsers)
            except ValueError:
                types = {column: _TEXT if kind is _BIT else kind for column, kind in types.items()}
                if size == smallest:
                    yield self._read_cells(block.count("\n"), columns, parsers)
                size = max(size // 8, smallest)
            else:
                size = min(size * 8, largest)
                yield values

    def _read_block(self, block: str, types: dict[int, Any], parsers: dict[int, Parser]) -> Any:
        """Text goes through its parser, each word once. Once it is just 0 and 1, it needs none."""
        cells = self.split_block(block, types)
        for position, (column, kind) in enumerate(types.items()):
            if kind is _TEXT:
                coded = cells[position].dictionary_encode()
                meanings = {w: parsers[column](w.strip()) for w in coded.dictionary.to_pylist()}
                cells[position] = pa.array(list(meanings.values()), _NUMBER).take(coded.indices)
                types[column] = _BIT if meanings == {"0": 0, "1": 1} else _TEXT
            elif kind is _BIT:
                if cells[position].null_count:
                    raise ValueError("a value is missing")
                cells[position] = cells[position].cast(pa.uint8())
        first, n_rows = self.source.number + 1, len(cells[0])
        self.lines.frombytes(np.arange(first, first + n_rows, dtype="i").tobytes())
        self.source.skip(block, n_rows)
        batch = pa.record_batch(cells, [""] * len(cells))
        return batch.to_tensor(null_to_nan=True, memory_pool=_POOL).to_numpy()

    def _read_cells(self, n_lines: int, columns: list[int], parsers: dict[int, Parser]) -> Any:
        rows, last = [], self.source.number + n_lines
        for line, cells in self.split_rows():
            rows.append(self.add_row(line, columns, parsers, [cells[c] for c in columns]))
            if self.source.number >= last:
                break
        return np.array(rows, float).reshape(-1, len(columns))
