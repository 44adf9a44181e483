"""Parquet. A small file can unpack to any size, so the limits are checked before it is read."""

import io
import os
import re
from collections import Counter
from typing import Any

import pyarrow as pa
from pyarrow import parquet, types

from ._arrow import CELLS_IN_BATCH, ArrowTable, blame, holds_numbers
from ._text import check_limit

# Cells that may unpack to any size are read in smaller batches, and counted as they come.
_PACKED_CELLS_IN_BATCH = 2**9
_UNREADABLE = "cannot read the Parquet file"


def _describe_chunks(source: Any, metadata: Any, names: list[str]) -> list[Any]:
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


class ParquetTable(ArrowTable):
    def __init__(self, stream: Any) -> None:
        with blame("this is not a whole Parquet file"):
            # Arrow would copy all that it reads through a Python stream.
            path = os.fsencode(stream.name) if isinstance(stream, io.BufferedReader) else None
            source = pa.OSFile(path) if path else pa.py_buffer(stream.read())
            metadata = parquet.read_metadata(source)
            schema = metadata.schema.to_arrow_schema()
            index = (schema.pandas_metadata or {}).get("index_columns", [])
        super().__init__(schema, metadata.num_rows)
        self.index = [column for column, name in enumerate(self.names) if name in index]
        with blame(_UNREADABLE):
            groups = map(metadata.row_group, range(metadata.num_row_groups))
            check_limit("bytes", sum(group.total_byte_size for group in groups))
            others = [field.name for field in schema if not holds_numbers(field.type)]
            chunks = _describe_chunks(source, metadata, others)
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
        with blame(_UNREADABLE):
            self._file = parquet.ParquetFile(
                source,
                metadata=metadata,
                read_dictionary=list(texts),
                # A piece at a time: a column of vectors may be most of the file.
                pre_buffer=False,
                buffer_size=2**20,
            )

    def read_stored(self, columns: list[int]) -> Any:
        names, n_rows, batches = [self.names[column] for column in columns], len(self.lines), []
        check_limit("cells", n_cells := sum(max(self._n_values[name], n_rows) for name in names))
        packed = self._packed.intersection(names)
        step = max((_PACKED_CELLS_IN_BATCH if packed else CELLS_IN_BATCH) * n_rows // n_cells, 1)
        with blame(_UNREADABLE):
            # Arrow cannot give lists of such texts in a batch that spans two groups of rows.
            for group in range(self._file.num_row_groups):
                for batch in self._file.iter_batches(step, [group], names):
                    self._n_unpacked += sum(batch[name].nbytes for name in packed)
                    check_limit("bytes", self._n_unpacked)
                    batches.append(batch)
            table = pa.Table.from_batches(batches).select(names)
            table.validate(full=True)
            if len(table) != n_rows:
                raise ValueError(f"it announces {n_rows:,} rows, but has {len(table):,}")
        return table
