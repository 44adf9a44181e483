"""Parquet and JSON Lines, whose typed columns Arrow reads."""

import io
import json
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute, parquet, types
from pyarrow import json as arrow_json

from .._utils.names import quote
from ._infer import InferringTable
from ._table import Columns, Lists, check_names
from ._text import Lines, check_limit
from ._words import QUOTED, Parser, Words, find_first

# Arrow turns columns into rows fastest while both fit the processor's cache.
_CELLS_IN_CACHE = 2**17
# It decodes lists faster in batches, which spare it from growing its buffers.
_CELLS_IN_BATCH = 2**20
# Cells that may unpack to any size are read in smaller batches, and counted as they come.
_PACKED_CELLS_IN_BATCH = 2**9


def _is_list(kind: Any) -> bool:
    return types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind)


def _is_number(kind: Any) -> bool:
    tests = types.is_floating, types.is_integer, types.is_boolean, types.is_decimal, types.is_null
    return any(test(kind) for test in tests)


def _as_slice(places: np.ndarray) -> Any:
    """A slice if the places follow each other: NumPy copies through one much faster."""
    is_run = len(places) and (np.diff(places) == 1).all()
    return slice(places[0], places[-1] + 1) if is_run else places


def _encode(cells: Any) -> tuple[list[str | None], np.ndarray]:
    """The distinct values as text, with None last, and each cell's position among them."""
    if types.is_nested(cells.type):
        raise ValueError(f"it holds {cells.type}, not numbers or text; drop it (--drop)")
    if types.is_float16(cells.type) or types.is_null(cells.type):
        cells = cells.cast(pa.float64())
    coded = cells.dictionary_encode().combine_chunks()
    words = coded.dictionary
    if types.is_floating(words.type) and (abs(np.array(words)) > 2**53).any():
        raise ValueError("its numbers have too many digits to be kept; write them in quotes")
    codes = coded.indices.cast(pa.int64()).fill_null(len(words))
    return [*words.cast(pa.large_string()).to_pylist(), None], np.array(codes)


@contextmanager
def _blame(what: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError, pa.ArrowException) as error:
        raise ValueError(f"{what}: {error}") from None


class ArrowTable(InferringTable):
    """A column of vectors gets a further column for each position, once it is a feature."""

    def __init__(self, schema: Any, n_rows: int) -> None:
        check_limit("rows", n_rows)
        if not n_rows:
            raise ValueError("there are no rows of data")
        super().__init__(check_names(schema.names), lines=range(1, n_rows + 1))
        self.types, self.numeric = schema.types, set()
        self._cells: dict[int, Any] = {}
        self._positions: dict[int, range] = {}

    def read_stored(self, columns: list[int]) -> Any:
        """An Arrow table of these columns of the file."""
        raise NotImplementedError

    def _fetch(self, columns: list[int]) -> None:
        if new := sorted(set(columns) - self._cells.keys()):
            self._cells |= dict(zip(new, self.read_stored(new).columns, strict=True))

    def _holds_lists(self, column: int) -> bool:
        return column < len(self.types) and _is_list(self.types[column])

    def _count_items(self, column: int) -> np.ndarray:
        return np.array(compute.list_value_length(self._cells[column]), float)

    def spread(self, columns: Columns) -> Columns:
        for column in set(filter(self._holds_lists, columns.tolist())) - self._positions.keys():
            if not _is_number(self.types[column].value_type):
                cause = "it holds lists of text or of lists, which are no features"
                raise ValueError(f"column {quote(self.names[column])}: {cause}; drop it (--drop)")
        self._fetch([column for column in columns.tolist() if self._holds_lists(column)])
        parts = [self._place(c) if self._holds_lists(c) else [c] for c in columns.tolist()]
        return np.array([column for part in parts for column in part], np.intp)

    def _place(self, column: int) -> range:
        if column not in self._positions:
            lengths = self._count_items(column)
            width, first = int(next(filter(np.isfinite, lengths), 0)), len(self.names)
            if len(odd := np.flatnonzero(abs(lengths - width) > 0)):
                cause = f"the vector has {lengths[odd[0]]:.0f} numbers, but the first has {width}"
                raise self.fault(odd[0], column, f"{cause}; if it is no feature, drop it (--drop)")
            check_limit("cells", width * len(lengths))
            check_limit("columns", first + width)
            self.names += [f"{self.names[column]}[{i}]" for i in range(width)]
            check_names(self.names)
            self._positions[column] = range(first, first + width)
        return self._positions[column]

    def find(self, names: Sequence[str], role: str) -> Columns:
        wanted = set(names)
        for column in filter(self._holds_lists, range(len(self.types))):
            if f"{self.names[column]}[0]" in wanted:
                positions = self.get_names(self.spread(np.array([column])))
                n_wanted = sum(name.startswith(f"{self.names[column]}[") for name in wanted)
                if n_wanted != len(positions):
                    name = quote(self.names[column])
                    raise ValueError(f"column {name} has {len(positions)} numbers, not {n_wanted}")
        return super().find(names, role)

    def read(self, groups: list[Columns], parsers: dict[int, Parser], infer: bool) -> list[Any]:
        check_limit("cells", len(self.lines) * sum(map(len, groups)))
        # Labels that are stored as numbers need no parser. Codes, tags and identifiers do.
        for column in groups[1].tolist():
            is_text = isinstance(getattr(parsers[column], "__self__", None), Words)
            if not is_text and (column >= len(self.types) or _is_number(self.types[column])):
                del parsers[column]
            elif is_text and self._holds_lists(column):
                self._fetch([column])
                with _blame(f"column {quote(self.names[column])}"):
                    items = _encode(compute.list_flatten(self._cells[column]))
                self.lists = Lists(*items, self._count_items(column))
        matrices = [self._read_group(group, parsers, infer) for group in groups]
        self.check_decimal_mark()
        return matrices

    def _read_group(self, columns: Columns, parsers: dict[int, Parser], infer: bool) -> Any:
        matrix = np.empty((len(self.lines), len(columns)))
        stored = np.flatnonzero(columns < len(self.types))
        # Reading few columns at a time lets Arrow use the same memory again.
        width = max(_CELLS_IN_BATCH // len(matrix), 8)
        for places in (stored[first : first + width] for first in range(0, len(stored), width)):
            self._fetch(some := columns[places].tolist())
            numbers = [pa.chunked_array(self._to_numbers(c, parsers.get(c), infer)) for c in some]
            step, start = max(_CELLS_IN_CACHE // len(some), 2**10), 0
            for batch in pa.table(numbers, [""] * len(some)).to_batches(step):
                rows = slice(start, start := start + len(batch))
                matrix[rows, _as_slice(places)] = batch.to_tensor(null_to_nan=True).to_numpy()
        for column, positions in self._positions.items():
            inside = np.flatnonzero((positions.start <= columns) & (columns < positions.stop))
            targets, picks = _as_slice(inside), _as_slice(columns[inside] - positions.start)
            start = 0
            for chunk in self._cells[column].chunks if len(inside) else ():
                vectors = np.asarray(chunk.flatten()).reshape(-1, len(positions))
                if chunk.null_count:
                    gaps = np.flatnonzero(chunk.is_null()) - np.arange(chunk.null_count)
                    vectors = np.insert(vectors.astype(float), gaps, np.nan, axis=0)
                matrix[start : (start := start + len(chunk)), targets] = vectors[:, picks]
        return matrix

    def _to_numbers(self, column: int, parser: Parser | None, infer: bool) -> list[Any]:
        cells = self._cells.pop(column)
        if parser is None and _is_number(cells.type):
            return cells.cast(pa.float64(), safe=False).chunks
        if self.lists and _is_list(cells.type):
            return [np.zeros(len(cells))]
        with _blame(f"column {quote(self.names[column])}"):
            words, codes = _encode(cells)
        rows, values = find_first(codes, len(words)), np.full(len(words), np.nan)
        used = [code for code in np.argsort(rows).tolist() if rows[code] < len(codes)]
        if parser is None and infer:
            merged = Words()
            values[used] = [merged.encode((words[code] or "").strip()) for code in used]
            codes = values[codes].astype(np.intp)
            return [np.take(self.interpret(column, list(merged), codes), codes)]
        parser = parser or self.make_number_parser(column, None)
        for code in used:
            if (word := words[code]) is not None:
                values[code] = self.parse(rows[code] + 1, column, parser, word.strip())
        return [values[codes]]


class ParquetTable(ArrowTable):
    def __init__(self, stream: Any) -> None:
        with _blame("this is not a whole Parquet file"):
            # Arrow would copy all that it reads through a Python stream.
            path = os.fsencode(stream.name) if isinstance(stream, io.BufferedReader) else None
            source = pa.OSFile(path) if path else pa.py_buffer(stream.read())
            metadata = parquet.read_metadata(source)
            schema = metadata.schema.to_arrow_schema()
            index = (schema.pandas_metadata or {}).get("index_columns", [])
            groups = map(metadata.row_group, range(metadata.num_row_groups))
            leaves = [group.column(leaf) for group in groups for leaf in range(group.num_columns)]
        super().__init__(schema, metadata.num_rows)
        self.index = [column for column, name in enumerate(self.names) if name in index]
        check_limit("bytes", sum(leaf.total_uncompressed_size for leaf in leaves))
        self._n_values: Counter[str] = Counter()
        self._packed, self._n_unpacked = set(), 0
        for leaf in leaves:
            name = re.sub(r"\.list\.\w+$", "", leaf.path_in_schema)
            self._n_values[name] += leaf.num_values
            if "DELTA_BYTE_ARRAY" in leaf.encodings:
                self._packed.add(name)
        # The file stores a text that repeats only once, and so must we to stay within the limit.
        # Arrow cannot do so for the DELTA encodings.
        texts = {leaf.path_in_schema for leaf in leaves if leaf.physical_type == "BYTE_ARRAY"}
        texts -= {leaf.path_in_schema for leaf in leaves if "DELTA" in "".join(leaf.encodings)}
        self._file = parquet.ParquetFile(source, metadata=metadata, read_dictionary=list(texts))

    def read_stored(self, columns: list[int]) -> Any:
        names, batches = [self.names[column] for column in columns], []
        check_limit("cells", n_cells := sum(self._n_values[name] for name in names))
        packed = self._packed.intersection(names)
        packed |= {self.names[c] for c in columns if types.is_fixed_size_binary(self.types[c])}
        size = _PACKED_CELLS_IN_BATCH if packed else _CELLS_IN_BATCH
        step = max(size * len(self.lines) // max(n_cells, 1), 1)
        with _blame("cannot read the Parquet file"):
            # Arrow cannot give lists of such texts in a batch that spans two groups of rows.
            for group in range(self._file.num_row_groups):
                for batch in self._file.iter_batches(step, [group], names):
                    self._n_unpacked += sum(batch[name].nbytes for name in packed)
                    check_limit("bytes", self._n_unpacked)
                    batches.append(batch)
            return pa.Table.from_batches(batches).select(names)


def _as_text(kind: Any) -> Any:
    """The type with text in place of timestamps, which Arrow finds in any text that fits."""
    if types.is_list(kind):
        return pa.list_(_as_text(kind.value_type))
    if types.is_struct(kind):
        return pa.struct([field.with_type(_as_text(field.type)) for field in kind])
    return pa.string() if types.is_timestamp(kind) else kind


def _refuse(constant: str) -> None:
    raise ValueError(f"JSON has no {constant}; write a number, or null")


def _parse_json(block: str, first: int) -> Any:
    if "NaN" in block:  # Python writes it, but it is no JSON
        block = re.sub(f"({QUOTED})|NaN", lambda found: found[1] or "null", block)
    content = block.encode()
    whole = arrow_json.ReadOptions(use_threads=False, block_size=len(content) + 1)
    try:
        table = arrow_json.read_json(pa.BufferReader(content), whole)
    except pa.ArrowException as error:
        for number, line in enumerate(block.split("\n"), first):
            with _blame(f"line {number} is not one JSON object"):
                if line.strip() and not isinstance(json.loads(line, parse_constant=_refuse), dict):
                    raise ValueError(quote(line)) from None
        advice = "; give a key one type in all rows, or null" * ("changed from" in str(error))
        raise ValueError(f"{error} (row 0 is line {first}){advice}") from None
    schema = pa.schema(_as_text(pa.struct(table.schema)))
    if schema == table.schema:
        return table
    return arrow_json.read_json(pa.BufferReader(content), whole, arrow_json.ParseOptions(schema))


class JsonTable(ArrowTable):
    def __init__(self, source: Lines) -> None:
        self._blocks, schema, n_rows = [], pa.schema([]), 0
        # Rows with keys of their own fill rows times keys cells, so a block must be short.
        while block := source.peek(2**18):
            self._blocks.append(table := _parse_json(block, source.number + 1))
            source.skip(block, block.count("\n"))
            with _blame(f"a column changes its type before line {source.number + 1}"):
                schema = pa.unify_schemas([schema, table.schema], promote_options="permissive")
            check_limit("cells", (n_rows := n_rows + len(table)) * len(schema))
        super().__init__(schema, n_rows)

    def read_stored(self, columns: list[int]) -> Any:
        names = [self.names[column] for column in columns]
        parts = [part.drop_columns(set(part.schema.names) - set(names)) for part in self._blocks]
        with _blame("the rows do not fit together"):
            return pa.concat_tables(parts, promote_options="permissive").select(names)
