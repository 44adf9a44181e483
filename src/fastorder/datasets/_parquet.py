"""Parquet. A small file can unpack to any size, so the limits are checked before it is read."""

import io
import os
import re
from collections import Counter
from typing import IO, TypeAlias

import numpy as np
import pyarrow as pa
from pyarrow import parquet, types

from ._cells import blame_arrow, holds_numbers, to_arrow
from ._table import Table, check_names
from ._text import check_limit

_Source: TypeAlias = pa.NativeFile | pa.Buffer

# Arrow decodes lists faster in batches, which spare it from growing its buffers.
_CELLS_IN_BATCH = 2**20
# Cells that may unpack to any size are read in smaller batches, and counted as they come.
_PACKED_CELLS_IN_BATCH = 2**9
_UNREADABLE = "cannot read the Parquet file"


def _describe_chunks(
    source: _Source, metadata: parquet.FileMetaData, names: list[str]
) -> list[parquet.ColumnChunkMetaData]:
    """What the file says about the lists and texts in each group of rows. `names` has them all."""
    # Arrow ends the process if it is asked directly for a damaged description. When it plans to
    # read these columns, it checks the same descriptions and raises an error.
    file = parquet.ParquetFile(source, metadata=metadata, pre_buffer=True)
    if names:
        next(file.iter_batches(1, columns=names), None)
    leaves = [
        position
        for position, leaf in enumerate(map(file.schema.column, range(metadata.num_columns)))
        if leaf.max_repetition_level or leaf.physical_type == "BYTE_ARRAY"
    ]
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    return [group.column(leaf) for group in groups for leaf in leaves]


class _ParquetFile:
    """Reads one column at a time, so that those that are dropped cost nothing."""

    def __init__(self, source: _Source, metadata: parquet.FileMetaData, schema: pa.Schema) -> None:
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        check_limit("bytes", sum(group.total_byte_size for group in groups))
        others = [field.name for field in schema if not holds_numbers(field.type)]
        chunks = _describe_chunks(source, metadata, others)
        self._n_rows = metadata.num_rows
        self._n_values: Counter[str] = Counter()
        self._packed = {field.name for field in schema if types.is_fixed_size_binary(field.type)}
        self._n_unpacked = 0
        for chunk in chunks:
            name = re.sub(r"\.list\.\w+$", "", chunk.path_in_schema)
            self._n_values[name] += chunk.num_values
            if "DELTA_BYTE_ARRAY" in chunk.encodings:
                self._packed.add(name)
        # The file stores a text that repeats only once, and so must we to stay within the limit.
        # Arrow cannot do so for the DELTA encodings.
        texts = {chunk.path_in_schema for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"}
        texts -= {chunk.path_in_schema for chunk in chunks if "DELTA" in "".join(chunk.encodings)}
        self._file = parquet.ParquetFile(
            source,
            metadata=metadata,
            read_dictionary=list(texts),
            # A piece at a time: a column of vectors may be most of the file.
            pre_buffer=False,
            buffer_size=2**20,
        )

    def read(self, name: str) -> pa.ChunkedArray:
        n_cells = max(self._n_values[name], self._n_rows)
        check_limit("cells", n_cells)
        cells_in_batch = _PACKED_CELLS_IN_BATCH if name in self._packed else _CELLS_IN_BATCH
        step = max(cells_in_batch * self._n_rows // n_cells, 1)
        chunks = []
        with blame_arrow(_UNREADABLE):
            # Arrow cannot give lists of such texts in a batch that spans two groups of rows.
            for group in range(self._file.num_row_groups):
                for batch in self._file.iter_batches(step, [group], [name], use_threads=False):
                    chunks.append(batch[name])
                    if name in self._packed:
                        self._n_unpacked += chunks[-1].nbytes
                        check_limit("bytes", self._n_unpacked)
            cells = pa.chunked_array(chunks)
            cells.validate(full=True)
            if len(cells) != self._n_rows:
                raise ValueError(f"it announces {self._n_rows:,} rows, but has {len(cells):,}")
        return cells


def _find_index(schema: pa.Schema) -> tuple[set[str], dict[str, tuple[int, int]]]:
    """The stored columns of pandas' index, and the start and step of a named one that counts."""
    stored = {name for name in schema.names if re.fullmatch("__index_level_[0-9]+__", name)}
    ranges = {}
    for level in (schema.pandas_metadata or {}).get("index_columns", []):
        match level:
            case str():
                stored.add(level)
            case {"kind": "range", "name": str(name), "start": int(start), "step": int(step)}:
                if name not in schema.names:
                    ranges[name] = start, step
    return stored, ranges


def read_parquet(stream: IO[bytes]) -> Table:
    with blame_arrow("this is not a whole Parquet file"):
        # Arrow would copy all that it reads through a Python stream.
        if isinstance(stream, io.BufferedReader):
            source = pa.OSFile(os.fsencode(stream.name))
        else:
            source = pa.py_buffer(stream.read())
        metadata = parquet.read_metadata(source)
        schema = metadata.schema.to_arrow_schema()
        index, ranges = _find_index(schema)

    def read_stored(column: int) -> pa.ChunkedArray:
        name = table.names[column]
        if name in ranges:
            start, step = ranges[name]
            return pa.chunked_array([to_arrow(start + step * np.arange(table.n_rows))])
        return file.read(name)

    table = Table.from_schema(schema, metadata.num_rows, read_stored)
    table.names = check_names([*table.names, *ranges])
    table.index = [
        column for column, name in enumerate(table.names) if name in index or name in ranges
    ]
    with blame_arrow(_UNREADABLE):
        file = _ParquetFile(source, metadata, schema)
    return table
