"""The rows of text files.

Arrow parses them block by block, and rounds numbers correctly. It neither reads loosely typed rows
nor tells where a fault is, so a block that it refuses is narrowed down and read cell by cell.
"""

from abc import ABC, abstractmethod
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from operator import call
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv
from scipy import sparse

from ._table import Columns, Table, check_names
from ._text import Lines, check_limit
from ._words import Parser


def parse_block(
    block: str, types: dict[int, Any], width: int, dialect: csv.ParseOptions, **spellings: Any
) -> list[Any]:
    """The columns that have `types`, or a ValueError."""
    content, named = block.encode(), {str(column): kind for column, kind in types.items()}
    names = list(map(str, range(width)))
    table = csv.read_csv(
        pa.BufferReader(content),
        csv.ReadOptions(use_threads=False, block_size=len(content) + 1, column_names=names),
        dialect,
        csv.ConvertOptions(column_types=named, include_columns=list(named), **spellings),
    )
    return table.to_batches()[0].columns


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

    def parse_row(self, line: int, columns: Any, parsers: Any, cells: list[str]) -> list[float]:
        try:
            return list(map(call, map(parsers.__getitem__, columns), cells))
        except ValueError:
            pairs = zip(columns, cells, strict=True)
            return [self.parse(line, column, parsers[column], cell) for column, cell in pairs]

    def read_dense(self, groups: list[Columns], parsers: dict[int, Parser]) -> list[Any]:
        columns = np.concatenate(groups).tolist()
        bounds, buffers = np.cumsum(list(map(len, groups))), [bytearray() for _ in groups]
        for values in self._read_blocks(columns, parsers):
            check_limit("cells", len(self.lines) * len(columns))
            for buffer, part in zip(buffers, np.split(values, bounds[:-1], axis=1), strict=True):
                buffer += part.tobytes()
        return [
            np.frombuffer(buffer).reshape(len(self.lines), len(group))
            for buffer, group in zip(buffers, groups, strict=True)
        ]

    def _read_blocks(self, columns: list[int], parsers: dict[int, Parser]) -> Iterator[np.ndarray]:
        # Each column has a fixed cost in each block.
        largest = int(np.clip(2**12 * len(self.names), 2**20, 2**23))
        size = smallest = largest // 64
        while block := self.source.peek(size):
            try:
                values = self._read_block(block, columns, parsers)
            except ValueError:
                if size == smallest:
                    yield self._read_cells(block.count("\n"), columns, parsers)
                size = max(size // 8, smallest)
            else:
                first = self.source.number + 1
                self.lines.frombytes(np.arange(first, first + len(values), dtype="i").tobytes())
                self.source.skip(block, len(values))
                size = min(size * 8, largest)
                yield values

    def _read_cells(self, n_lines: int, columns: list[int], parsers: dict[int, Parser]) -> Any:
        rows, last = [], self.source.number + n_lines
        for line, cells in self.split_rows():
            self.lines.append(line)
            rows.append(self.parse_row(line, columns, parsers, [cells[c] for c in columns]))
            if self.source.number >= last:
                break
        return np.array(rows, float).reshape(-1, len(columns))

    def _read_block(self, block: str, columns: list[int], parsers: dict[int, Parser]) -> Any:
        types = {c: pa.float64() if c in self.numeric else pa.string() for c in columns}
        cells, shared = self.split_block(block, types), defaultdict(list)
        for position, column in enumerate(columns):
            if column not in self.numeric:
                shared[parsers[column]].append(position)
        # Columns that share a parser go through it together, each distinct cell once.
        for parser, positions in shared.items():
            coded = pa.concat_arrays([cells[p] for p in positions]).dictionary_encode()
            meanings = np.array([parser(word.strip()) for word in coded.dictionary.to_pylist()])
            parts = meanings.astype(float).take(coded.indices).reshape(len(positions), -1)
            for position, part in zip(positions, parts, strict=True):
                cells[position] = pa.array(part)
        return pa.record_batch(cells, [""] * len(cells)).to_tensor(null_to_nan=True).to_numpy()


class SparseRows:
    """Collects a CSR matrix row by row."""

    def __init__(self) -> None:
        self._values, self._columns, self._starts = array("d"), array("i"), array("i", [0])

    def append(self, columns: Sequence[int], values: Iterable[float]) -> None:
        self._columns.extend(columns)
        self._values.extend(values)
        self._starts.append(len(self._columns))

    def build(self, width: int) -> sparse.csr_array:
        check_limit("cells", len(self._values))
        parts = tuple(map(np.asarray, (self._values, self._columns, self._starts)))
        return sparse.csr_array(parts, shape=(len(self._starts) - 1, width))


def check_distinct(columns: list[int]) -> list[int]:
    if len(set(columns)) < len(columns):
        raise ValueError(f"index {np.bincount(columns).argmax()} occurs twice")
    return columns
