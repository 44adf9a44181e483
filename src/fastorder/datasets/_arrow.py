"""From the typed columns that Arrow reads, lists among them, to features and labels."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute, types

from .._utils.names import quote
from ._infer import InferringTable
from ._table import Columns, Lists, check_names
from ._text import check_limit
from ._words import Parser, Words, find_first

# Arrow decodes lists faster in batches, which spare it from growing its buffers.
CELLS_IN_BATCH = 2**20


def _is_list(kind: Any) -> bool:
    return types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind)


def holds_numbers(kind: Any) -> bool:
    tests = types.is_floating, types.is_integer, types.is_boolean, types.is_decimal, types.is_null
    return any(test(kind) for test in tests)


def _as_slice(places: np.ndarray) -> Any:
    """A slice if the places follow each other: NumPy copies through one much faster."""
    is_run = len(places) and (np.diff(places) == 1).all()
    return slice(places[0], places[-1] + 1) if is_run else places


def _encode(cells: Any) -> tuple[list[str | None], np.ndarray]:
    """The distinct values as text, with None last, and each cell's position among them."""
    if types.is_nested(cells.type) or isinstance(cells.type, pa.FixedShapeTensorType):
        advice = "name it alone as `labels` (--labels), or " * _is_list(cells.type)
        raise ValueError(f"it holds {cells.type}, not numbers or text; {advice}drop it (--drop)")
    if types.is_float16(cells.type) or types.is_null(cells.type):
        cells = cells.cast(pa.float64())
    coded = cells.dictionary_encode().combine_chunks()
    words = coded.dictionary
    if types.is_floating(words.type) and (abs(np.array(words)) > 2**53).any():
        raise ValueError("its numbers have too many digits to be kept; write them in quotes")
    codes = coded.indices.cast(pa.int64()).fill_null(len(words))
    return [*words.cast(pa.large_string()).to_pylist(), None], np.array(codes)


@contextmanager
def blame(what: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError, KeyError, RecursionError, pa.ArrowException) as error:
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
            if not holds_numbers(self.types[column].value_type):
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
            if not is_text and (column >= len(self.types) or holds_numbers(self.types[column])):
                del parsers[column]
            elif is_text and self._holds_lists(column):
                self._fetch([column])
                with blame(f"column {quote(self.names[column])}"):
                    items = _encode(compute.list_flatten(self._cells[column]))
                self.lists = Lists(*items, self._count_items(column))
        matrices = [self._read_group(group, parsers, infer) for group in groups]
        self.check_decimal_mark()
        return matrices

    def _read_group(self, columns: Columns, parsers: dict[int, Parser], infer: bool) -> Any:
        stored = np.flatnonzero(columns < len(self.types))
        # The matrix lies in memory as most of its cells do in the file: by column, or by row.
        order: Any = "F" if 2 * len(stored) > len(columns) else "C"
        matrix = np.empty((len(self.lines), len(columns)), order=order)
        # Reading few columns at a time lets Arrow use the same memory again.
        width = max(CELLS_IN_BATCH // len(matrix), 8)
        for places in (stored[first : first + width] for first in range(0, len(stored), width)):
            self._fetch(some := columns[places].tolist())
            for place, column in zip(places, some, strict=True):
                matrix[:, place] = self._to_numbers(column, parsers.get(column), infer)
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

    def _to_numbers(self, column: int, parser: Parser | None, infer: bool) -> Any:
        cells = self._cells.pop(column)
        if parser is None and holds_numbers(cells.type):
            return cells.cast(pa.float64(), safe=False).to_numpy()
        if self.lists and _is_list(cells.type):
            return 0
        with blame(f"column {quote(self.names[column])}"):
            words, codes = _encode(cells)
        rows, values = find_first(codes, len(words)), np.full(len(words), np.nan)
        used = [code for code in np.argsort(rows).tolist() if rows[code] < len(codes)]
        if parser is None and infer:
            merged = Words()
            values[used] = [merged.encode((words[code] or "").strip()) for code in used]
            codes = values[codes].astype(np.intp)
            return np.take(self.interpret(column, list(merged), codes), codes)
        parser = parser or self.make_number_parser(column, None)
        for code in used:
            if (word := words[code]) is not None:
                values[code] = self.parse(rows[code] + 1, column, parser, word.strip())
        return values[codes]
