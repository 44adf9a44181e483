"""Writing a command's table of results: as CSV, or as its file's suffix asks."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import compute
from scipy import sparse

from .._utils.files import atomic_write, write_csv
from .._utils.names import quote
from .._utils.threads import cut
from ..datasets._cells import from_strings, to_arrow
from ._options import check_output
from ._streams import check_stdout, open_output

TEXT, WHOLE, REAL = pa.string(), pa.int64(), pa.float64()
# The name and the Arrow type of each column.
Header = list[tuple[str, pa.DataType]]

_CELLS_IN_GROUP = 2**22
# The text of so many numbers stays in the cache.
_CELLS_IN_TEXT = 2**14
# Text gives a probability without the noise of its last digits.
DIGITS = 10
_TYPED_SUFFIXES = (".parquet", ".jsonl", ".ndjson")
# Programs would open CSV under such a name as something else, and fail.
_OTHER_SUFFIXES = (
    *(".xlsx", ".xls", ".ods", ".json", ".xml", ".html", ".arff", ".svm"),
    *(".npy", ".npz", ".feather", ".arrow", ".pq", ".pkl", ".h5"),
    *(".gz", ".bz2", ".xz", ".zst", ".zip"),
)


def _get_suffix(path: Path | None) -> str:
    return path.suffix.lower() if path else ""


def _get_separator(path: Path | None) -> str:
    return "\t" if _get_suffix(path) == ".tsv" else ","


def is_typed(path: Path | None) -> bool:
    """Whether the format keeps numbers and lists as such. CSV has only text."""
    return _get_suffix(path) in _TYPED_SUFFIXES


def check_table(path: Path | None, force: bool, *inputs: Path | None) -> None:
    """Refuse, before any long work, a table that could not be written."""
    if path:
        check_output(path, force, *inputs)
    else:
        check_stdout()
    if _get_suffix(path) in _OTHER_SUFFIXES:
        raise ValueError(f"cannot write {path}: the formats are .csv, .tsv, .parquet and .jsonl")


def write_table(path: Path | None, header: Header, rows: Iterable[Sequence[Any]]) -> None:
    names = [name for name, _ in header]
    rows = _start(rows)
    if not is_typed(path):
        with open_output(path) as stream:
            write_csv(stream, chain([names], rows), _get_separator(path))
    elif path and _get_suffix(path) == ".parquet":
        groups = iter(lambda: list(islice(rows, _CELLS_IN_GROUP // len(names) + 1)), [])
        _write_parquet(path, header, (list(zip(*group, strict=True)) for group in groups))
    else:
        _check_names(path, names)
        with open_output(path) as stream:
            for row in rows:
                record = dict(zip(names, row, strict=True))
                stream.write(json.dumps(record, ensure_ascii=False) + "\n")


def write_numbers(
    path: Path | None, header: Header, identifiers: pa.Array | None, blocks: Iterable[Any]
) -> None:
    """What `write_table` writes for dense or sparse blocks of rows, without a step for each cell.

    Any `identifiers` are the first column.
    """
    n_cells = _CELLS_IN_GROUP if is_typed(path) else _CELLS_IN_TEXT
    groups = _start(_regroup(identifiers, blocks, n_cells))
    if not is_typed(path):
        separator = _get_separator(path)
        with open_output(path) as stream:
            write_csv(stream, [[name for name, _ in header]], separator)
            for cells, numbers in groups:
                stream.write(_format_lines(cells, numbers, separator))
    elif path and _get_suffix(path) == ".parquet":
        columns = (
            [*([] if cells is None else [cells]), *map(to_arrow, numbers.T)]
            for cells, numbers in groups
        )
        _write_parquet(path, header, columns)
    else:
        rows = (add_identifiers(cells, numbers.tolist()) for cells, numbers in groups)
        write_table(path, header, chain.from_iterable(rows))


def add_identifiers(identifiers: pa.Array | None, rows: Iterable[list[Any]]) -> Iterable[list[Any]]:
    if identifiers is None:
        return rows
    return ([cell, *row] for cell, row in zip(identifiers.to_pylist(), rows, strict=True))


def _start(parts: Iterable[Any]) -> Iterator[Any]:
    """An error in making the first part comes before any output."""
    parts = iter(parts)
    return chain(list(islice(parts, 1)), parts)


def _regroup(
    identifiers: pa.Array | None, blocks: Iterable[Any], n_cells: int
) -> Iterator[tuple[pa.Array | None, NDArray[Any]]]:
    """Dense groups of rows with about `n_cells`, each with its identifiers."""
    n_done = 0
    for block in blocks:
        for rows in cut(block.shape[0], n_cells // block.shape[1] + 1):
            numbers = block[rows].toarray() if sparse.issparse(block) else block[rows]
            yield None if identifiers is None else identifiers.slice(n_done, len(numbers)), numbers
            n_done += len(numbers)


def _format_lines(identifiers: pa.Array | None, numbers: NDArray[Any], separator: str) -> str:
    if numbers.dtype.kind == "f":
        # Arrow writes the shortest digits that give the same number back.
        scales = 10.0 ** (DIGITS - 1 - np.floor(np.log10(np.maximum(abs(numbers), 1e-290))))
        numbers = np.rint(numbers * scales) / scales
    cells = to_arrow(numbers.ravel()).cast(TEXT)
    starts = to_arrow(np.arange(0, numbers.size + 1, numbers.shape[1], dtype=np.int32))
    rows = pa.ListArray.from_arrays(starts, cells)
    lines = compute.binary_join(rows, from_strings([separator])[0]).to_pylist()
    if identifiers is not None:
        # Arrow would quote every text, and guard against no formula.
        firsts: list[str] = []
        collector: Any = SimpleNamespace(write=firsts.append)
        write_csv(collector, ([cell, ""] for cell in identifiers.to_pylist()), separator)
        lines = [first[:-1] + line for first, line in zip(firsts, lines, strict=True)]
    return "\n".join(lines) + "\n"


def _write_parquet(path: Path, header: Header, groups: Iterable[list[Any]]) -> None:
    """Each group is a list of columns."""
    from pyarrow import parquet  # slow to import

    _check_names(path, [name for name, _ in header])
    schema = pa.schema(header)
    with atomic_write(path) as stream, parquet.ParquetWriter(stream, schema) as writer:
        for columns in groups:
            writer.write_table(pa.table(columns, schema=schema))


def _check_names(path: Path | None, names: list[str]) -> None:
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise ValueError(f"cannot write {path}: two columns would be named {quote(name)}")
